// The fake driver's modules. It reads the names in plain PTX, compiles nothing and runs nothing.
//   FAKE_CUDA_COMPILE    what loading a module returns (default 0)
//   FAKE_CUDA_SECONDS    how long it takes (default 0)
//   FAKE_CUDA_HOPPER     if set, it takes text that is marked for a Hopper
#include "tests/fakes/driver_modules.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "support/file_descriptor.h"
#include "support/text.h"
#include "symbols/driver.h"

namespace cudnn_shim::fake {
namespace {

constexpr int kBadHandle = 400;
constexpr int kNotFound = driver_result::kNotFound;

struct LoadedModule {
  std::set<std::string> kernels;
  std::map<std::string, std::string> variables;
};

struct Loaded {
  std::string events;
  std::set<const void*> handles;
};

// Taken before `loaded` is called, since TSan cannot see the guard of a static in the fakes.
constinit std::mutex loaded_mutex;

// Never destroyed: runtimes unload their modules at exit.
Loaded& loaded() {
  static auto* const all = new Loaded;
  return *all;
}

template <class T>
T read_at(const char* place) {
  T value;
  std::memcpy(&value, place, sizeof(value));
  return value;
}

// ".global .align 4 .u32 name[2] = {1, 2};"
void declare(const std::string& line, LoadedModule& module) {
  const std::vector<std::string> words = split(line.substr(0, line.find_first_of("[=;")), " \t");
  const std::string& type = words.at(words.size() - 2);
  const size_t width = type.ends_with("ref") ? 0 : std::stoul(type.substr(2)) / 8;
  const size_t bracket = line.find('[');
  std::string& bytes = module.variables[words.back()];
  bytes.assign(width * (bracket == std::string::npos ? 1 : std::stoul(line.substr(bracket + 1))),
               0);
  size_t at = 0;
  for (const std::string& text :
       split(line.substr(std::min(line.find('='), line.size())), "={, };")) {
    // A function's address is one that no number has.
    const std::uint64_t value = std::isdigit(text[0]) != 0 ? std::stoull(text) : kFunctionAddress;
    std::memcpy(&bytes.at(at), &value, width);
    at += width;
  }
}

void read_ptx(const char* text, LoadedModule& module) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (const size_t at = line.find(".entry "); at != std::string::npos) {
      module.kernels.insert(split(line.substr(at + 7), " (").at(0));
    } else if (line.starts_with(".global ") || line.starts_with(".const ") ||
               line.starts_with(".visible .global ") || line.starts_with(".visible .const ")) {
      declare(line, module);
    }
  }
}

void read_image(const char* image, LoadedModule& module) {
  if (read_at<std::uint32_t>(image) == 0x466243B1) {
    read_image(read_at<const char*>(image + 8), module);
    if (read_at<std::uint32_t>(image + 4) != 2) return;
    for (const auto* object = read_at<const char* const*>(image + 16); *object != nullptr; ++object)
      read_image(*object, module);
    return;
  }
  const char* end = image + 16 + read_at<std::uint64_t>(image + 8);
  for (const char* entry = image + 16; entry < end;) {
    const char* payload = entry + read_at<std::uint32_t>(entry + 4);
    const auto size = read_at<std::uint64_t>(entry + 8);
    if (read_at<std::uint16_t>(entry) == 1) read_ptx(std::string(payload, size).c_str(), module);
    entry = payload + size;
  }
}

// Whether it has only machine code, starting with Kepler's or Turing's. Those stand for any GPU but
// this one.
bool is_dead(const char* image) {
  if (read_at<std::uint32_t>(image) == 0x466243B1)
    return read_at<std::uint32_t>(image + 4) == 1 && is_dead(read_at<const char*>(image + 8));
  const char* first = image + read_at<std::uint16_t>(image + 6);
  const char* end = first + read_at<std::uint64_t>(image + 8);
  for (const char* each = first; each < end;
       each += read_at<std::uint32_t>(each + 4) + read_at<std::uint64_t>(each + 8)) {
    if (read_at<std::uint16_t>(each) != 2) return false;
  }
  const std::uint32_t architecture = first < end ? read_at<std::uint32_t>(first + 28) : 90;
  return architecture < 50 || architecture == 75;
}

// PTX that is marked for one GPU stands for any GPU but this one. Without the mark, what needs it
// does not compile, as the tests show of the real ptxas.
int refusal_of_text(std::string_view text) {
  if (std::getenv("FAKE_CUDA_HOPPER") != nullptr) return 0;
  if (text.find(".target sm_90a") != std::string_view::npos) return driver_result::kNoCodeForGpu;
  return text.find("wgmma.") != std::string_view::npos ? driver_result::kInvalidPtx : 0;
}

int refusal_of_image(const char* image) {
  if (read_at<std::uint32_t>(image) != 0xBA55ED50) return 0;
  const std::string_view whole(image, 16 + read_at<std::uint64_t>(image + 8));
  const bool is_marked = whole.size() > 64 && (read_at<std::uint64_t>(image + 56) >> 20U & 1U) != 0;
  return is_marked ? driver_result::kNoCodeForGpu : refusal_of_text(whole);
}

// Leaves a file in the cache for each module, as a compilation does.
void note_in_cache(const void* image) {
  const char* folder = std::getenv("CUDA_CACHE_PATH");
  std::string name = concat(folder != nullptr ? folder : "/dev/null", "/XXXXXX");
  const FileDescriptor entry(mkstemp(name.data()));
  [[maybe_unused]] const ssize_t written = write(entry.get(), image, 16);
}

int note_load(void** module, void (*read)(const char*, LoadedModule&), const char* code) {
  auto* made = new LoadedModule;
  read(code, *made);
  const std::lock_guard lock(loaded_mutex);
  loaded().events += concat("load ", join({made->kernels.begin(), made->kernels.end()}, " "), "\n");
  loaded().handles.insert(*module = made);
  return 0;
}

int with_handle(const void* handle, const std::function<int()>& body) {
  const std::lock_guard lock(loaded_mutex);
  return loaded().handles.contains(handle) ? body() : kBadHandle;
}

}  // namespace

int load_module(void** module, const void* image) {
  if (std::memcmp(image, "\x50\xED\x55\xBA", 4) != 0 &&
      std::memcmp(image, "\xB1\x43\x62\x46", 4) != 0)
    return driver_result::kNotSupported;
  if (const char* result = std::getenv("FAKE_CUDA_COMPILE");
      result != nullptr && std::stoi(result) != 0)
    return std::stoi(result);
  if (is_dead(static_cast<const char*>(image))) return driver_result::kNoCodeForGpu;
  if (const int refusal = refusal_of_image(static_cast<const char*>(image))) return refusal;
  if (const char* seconds = std::getenv("FAKE_CUDA_SECONDS")) sleep(std::stoi(seconds));
  note_in_cache(image);
  return note_load(module, read_image, static_cast<const char*>(image));
}

#pragma GCC visibility push(default)
extern "C" {

// A line for each load, unload and launch since the last call.
void fake_cuda_take_events(std::string* events) {
  const std::lock_guard lock(loaded_mutex);
  *events = std::exchange(loaded().events, {});
}

// Only the runtimes' own loaders take a wrapper.
int cuModuleLoadData(void** module, const char* image) {
  return read_at<std::uint32_t>(image) == 0x466243B1 ? driver_result::kInvalidImage
                                                     : load_module(module, image);
}
int cuModuleLoadFatBinary(void** module, const char* image) {
  return cuModuleLoadData(module, image);
}

int cuModuleLoadDataEx(void** module, const char* image, unsigned /*count*/, int* /*options*/,
                       void** /*values*/) {
  if (*image != '.') return cuModuleLoadData(module, image);
  const int refusal = refusal_of_text(image);
  return refusal != 0 ? refusal : note_load(module, read_ptx, image);
}

int cuModuleUnload(LoadedModule* module) {
  return with_handle(module, [module] {
    loaded().events += "unload\n";
    for (const std::string& kernel : module->kernels) loaded().handles.erase(&kernel);
    loaded().handles.erase(module);
    delete module;
    return 0;
  });
}

int cuModuleGetFunction(const std::string** function, LoadedModule* module, const char* name) {
  return with_handle(module, [&] {
    if (!module->kernels.contains(name)) return kNotFound;
    loaded().handles.insert(*function = &*module->kernels.find(name));
    return 0;
  });
}

int cuModuleGetGlobal_v2(void** address, size_t* size, LoadedModule* module, const char* name) {
  return with_handle(module, [&] {
    if (!module->variables.contains(name)) return kNotFound;
    if (address != nullptr) *address = module->variables[name].data();
    if (size != nullptr) *size = module->variables[name].size();
    return 0;
  });
}

int cuModuleGetTexRef(void** texture, LoadedModule* module, const char* name) {
  return cuModuleGetGlobal_v2(texture, nullptr, module, name);
}

int cuModuleGetSurfRef(void** surface, LoadedModule* module, const char* name) {
  return cuModuleGetGlobal_v2(surface, nullptr, module, name);
}

int cuLaunchKernel(const std::string* function, unsigned /*grid_x*/, unsigned /*grid_y*/,
                   unsigned /*grid_z*/, unsigned /*block_x*/, unsigned /*block_y*/,
                   unsigned /*block_z*/, unsigned /*shared_bytes*/, Stream /*stream*/,
                   void** /*arguments*/, void** /*extra*/) {
  return with_handle(function, [function] {
    loaded().events += concat("launch ", *function, "\n");
    return 0;
  });
}

int cuFuncGetAttribute(int* value, int attribute, const std::string* function) {
  return with_handle(function, [&] {
    *value = attribute == 0 ? 1024 : 0;  // the most threads in a block
    return 0;
  });
}

int cuFuncSetCacheConfig(const std::string* function, int /*preference*/) {
  return with_handle(function, [] { return 0; });
}

int cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const std::string* function,
                                                         int threads, size_t /*shared_bytes*/,
                                                         unsigned /*flags*/) {
  return with_handle(function, [&] {
    *blocks = 2048 / threads;
    return 0;
  });
}
}
#pragma GCC visibility pop

}  // namespace cudnn_shim::fake
