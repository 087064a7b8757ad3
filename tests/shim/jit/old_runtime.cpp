#include "tests/shim/jit/old_runtime.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim::test {
namespace {

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

std::string turing_image(const std::vector<std::string>& objects) {
  return machine_code_image(compile_for_turing(objects), 75);
}

std::vector<std::string> fat_binaries_of(const std::vector<std::string>& objects) {
  std::vector<std::string> made;
  made.reserve(objects.size());
  for (const std::string& object : objects)
    made.push_back(fat_binary(compile_for_turing ? turing_image(objects) : ptx_image(object)));
  return made;
}

}  // namespace

Path old_runtime_file(const std::string& version) {
  const Path folder = real_cudnn_folder("cublas" + version);
  return folder.empty() ? folder : folder / ("libcudart.so." + version);
}

OldRuntime::OldRuntime(const std::string& version)
    : library_(dlopen(old_runtime_file(version).c_str(), RTLD_NOW)) {
  if (library_ == nullptr) throw std::runtime_error(dlerror());
}

void* OldRuntime::allocate(size_t bytes) const {
  void* memory = nullptr;
  must("cudaMalloc", &memory, bytes);
  return memory;
}

RegisteredModule::RegisteredModule(const OldRuntime& runtime, const std::string& ptx,
                                   const std::string& other_images)
    : runtime_(runtime),
      code_(fat_binary(compile_for_turing ? turing_image({ptx}) : ptx_image(ptx) + other_images)),
      handle_(runtime.call<void*>("__cudaRegisterFatBinary", code_.wrapper())) {
  register_names({ptx});
}

RegisteredModule::RegisteredModule(const OldRuntime& runtime,
                                   const std::vector<std::string>& relocatable)
    : runtime_(runtime),
      code_(fat_binary(compile_for_turing ? turing_image(relocatable) : machine_code_image("", 35)),
            fat_binaries_of(relocatable)),
      handle_(runtime.call<void*>("__cudaRegisterFatBinary", code_.wrapper())) {
  register_names(relocatable);
}

RegisteredModule::~RegisteredModule() { runtime_.call<void>("__cudaUnregisterFatBinary", handle_); }

void RegisteredModule::register_names(const std::vector<std::string>& objects) {
  for (const std::string& line : split(join(objects, "\n"), "\n")) {
    const std::vector<std::string> words = split(line.substr(0, line.find_first_of("([=;")), " ");
    const auto has = [&words](const char* word) {
      return std::count(words.begin(), words.end(), word) > 0;
    };
    if (has(".extern") || !(has(".entry") || has(".global") || has(".const")) ||
        (words.back().starts_with('_') && !has(".entry")))
      continue;
    auto& [name, place] = *symbols_.try_emplace(words.back()).first;
    if (has(".entry")) {
      runtime_.call<void>("__cudaRegisterFunction", handle_, &place, name.c_str(), name.c_str(), -1,
                          nullptr, nullptr, nullptr, nullptr, nullptr);
    } else if (has(".texref")) {
      runtime_.call<void>("__cudaRegisterTexture", handle_, &place, name.c_str(), "::in::source", 1,
                          0, 0);
    } else if (has(".surfref")) {
      runtime_.call<void>("__cudaRegisterSurface", handle_, &place, name.c_str(), "::in::source", 1,
                          0);
    } else {
      const size_t count =
          line.find('[') != std::string::npos ? std::stoul(line.substr(line.find('[') + 1)) : 1;
      const size_t bytes = count * std::stoul(words[words.size() - 2].substr(2)) / 8;
      runtime_.call<void>("__cudaRegisterVar", handle_, &place, name.c_str(), name.c_str(), 0,
                          bytes, has(".const") ? 1 : 0, 0);
    }
  }
  if (runtime_.has("__cudaRegisterFatBinaryEnd"))
    runtime_.call<void>("__cudaRegisterFatBinaryEnd", handle_);
}

int RegisteredModule::launch(const std::string& kernel, void* output, const void* input,
                             void* stream) {
  void* arguments[] = {&output, &input};
  return runtime_.call("cudaLaunchKernel", (*this)[kernel], Extent(), Extent(), arguments,
                       size_t{0}, stream);
}

unsigned RegisteredModule::result_of(const std::string& kernel, const void* input) {
  void* output = runtime_.allocate(sizeof(unsigned));
  if (const int status = launch(kernel, output, input); status != 0)
    throw std::runtime_error(concat("launching ", kernel, " returned ", status));
  unsigned result = 0;
  runtime_.must("cudaMemcpy", &result, output, sizeof(result), 2);
  runtime_.must("cudaFree", output);
  return result;
}

}  // namespace cudnn_shim::test
