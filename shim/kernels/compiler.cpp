#include "shim/kernels/compiler.h"

#include <dlfcn.h>

#include <memory>
#include <stdexcept>

#include "support/text.h"

namespace cudnn_shim::kernels {
namespace {

constexpr std::pair<std::string_view, std::string_view> kSources[] = {
#include "generated/kernel_sources.inc"
};

template <class... Arguments>
int call(void* nvrtc, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(nvrtc, name));
  if (function == nullptr) throw std::runtime_error(dlerror());
  return function(arguments...);
}

std::string output_of(void* nvrtc, void* program, const std::string& getter) {
  std::size_t size = 0;
  call(nvrtc, (getter + "Size").c_str(), program, &size);
  std::string output(size, '\0');
  if (size > 0) call(nvrtc, getter.c_str(), program, output.data());
  return output;
}

}  // namespace

std::string source_of(const Variant& variant) {
  std::string source;
  for (const auto& [name, value] : variant.macros)
    source += concat("#define ", name, " ", value, "\n");
  const bool multiplies = !variant.macros.empty();
  for (const auto& [name, text] : kSources) {
    if (name == variant.file ||
        (multiplies && (name == "arguments" || name == "grid" || name == "tensor_cores")))
      source += text;
  }
  return source;
}

std::string architecture_of(Version capability, bool is_hopper) {
  return concat("sm_", capability.major, capability.minor, is_hopper ? "a" : "");
}

std::string compile(void* nvrtc, const std::string& source, const std::string& architecture) {
  void* program = nullptr;
  if (call(nvrtc, "nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, nullptr,
           nullptr) != 0)
    throw std::runtime_error("NVRTC did not start");
  const std::shared_ptr<void> destroy(nullptr,
                                      [&](void*) { call(nvrtc, "nvrtcDestroyProgram", &program); });
  const std::string target = "-arch=" + architecture;
  const std::array options = {"-std=c++17", "-default-device", "-w", target.c_str()};
  if (call(nvrtc, "nvrtcCompileProgram", program, int{options.size()}, options.data()) != 0)
    throw std::runtime_error(output_of(nvrtc, program, "nvrtcGetProgramLog").substr(0, 400));
  return output_of(nvrtc, program, "nvrtcGetCUBIN");
}

}  // namespace cudnn_shim::kernels
