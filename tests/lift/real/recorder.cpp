// Preloaded into PyTorch or CuPy for CUDA 13, this records their launches into TEST_RECORD_FOLDER.
// The program must not pool its memory, so that each array is an allocation.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <mutex>

#include "shim/driver/definitions.h"
#include "shim/driver/hook.h"
#include "shim/driver/interposer.h"
#include "support/environment.h"
#include "support/text.h"
#include "tests/lift/real/recording.h"

namespace cudnn_shim::test {
namespace {

using preload::Hook;
using preload::Original;
using Address = std::uint64_t;

// A pointer this far outside an allocation still belongs to it.
constexpr Address kMargin = 512;
constexpr Address kArenaBytes = Address{3} << 30U;

constexpr Address kStagingBytes = Address{320} << 20U;

// Its allocations are still on their way into the staging area.
struct Staged {
  RecordedKernel kernel;
  RecordedLaunch launch;
  Address bytes;
};

struct Recorder {
  std::recursive_mutex mutex;
  Path folder = Environment::current().get("TEST_RECORD_FOLDER");
  std::size_t most_bytes = std::stoul(Environment::current().get("TEST_RECORD_BYTES"));
  int most_launches = std::stoi(Environment::current().get("TEST_RECORD_LAUNCHES"));
  // The driver's own allocator is slow when many processes use it.
  Address arena = 0;
  std::map<Address, Address> sizes;  // of the allocations, with their margins
  // Each wait for the GPU costs a millisecond when processes share it, so many launches share one.
  std::vector<Staged> staged;
  Address staged_bytes = 0;
  std::string last_compiled;
  std::map<void*, std::string> modules_of_functions;
  std::map<void*, int> launches;
};

Recorder& recorder() {
  static Recorder& only = *new Recorder;
  return only;
}

template <class... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen(kDriverSoname, RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

int allocate(Original<Address*, std::size_t> original, Address* address, std::size_t bytes) {
  const std::lock_guard lock(recorder().mutex);
  if (recorder().arena == 0) check_driver(original(&recorder().arena, kArenaBytes + kStagingBytes));
  const Address size = (bytes + 3 * kMargin - 1) / kMargin * kMargin;
  Address start = recorder().arena;
  for (const auto& [taken, taken_size] : recorder().sizes) {
    if (taken - start >= size) break;
    start = taken + taken_size;
  }
  if (start + size > recorder().arena + kArenaBytes) return driver_result::kOutOfMemory;
  recorder().sizes[start] = size;
  *address = start + kMargin;
  return driver_result::kSuccess;
}

int release(Original<Address> original, Address address) {
  const std::lock_guard lock(recorder().mutex);
  return recorder().sizes.erase(address - kMargin) != 0 ? 0 : original(address);
}

char* staging_area() { return reinterpret_cast<char*>(recorder().arena + kArenaBytes); }

Address word_at(const std::string& bytes, std::size_t at) {
  Address word = 0;
  std::memcpy(&word, &bytes[at], sizeof(word));
  return word;
}

// A launch whose memory holds further pointers is left out.
void write_staged() {
  std::string bytes(std::exchange(recorder().staged_bytes, 0), '\0');
  check_driver(bare_driver().cuCtxSynchronize());
  check_driver(bare_driver().cuMemcpyDtoH_v2(bytes.data(), staging_area(), bytes.size()));
  std::size_t at = 0;
  for (auto& [kernel, launch, size] : std::exchange(recorder().staged, {})) {
    launch.memory.append(bytes, at, size);
    bool holds_pointers = false;
    for (const std::size_t end = at + size; at < end; at += sizeof(Address))
      holds_pointers = holds_pointers || word_at(bytes, at) - recorder().arena < kArenaBytes;
    if (!holds_pointers) append_launch(recorder().folder, kernel, launch);
  }
}

// Any word that points into an allocation is taken for a pointer. A launch is left out if one leads
// to the host, or to what has been freed.
void stage(RecordedKernel kernel, RecordedLaunch launch, Stream stream) {
  std::map<Address, Address> places;
  Address bytes = 0;
  for (std::size_t at = 0; at < launch.memory.size(); at += sizeof(Address)) {
    Address word = word_at(launch.memory, at);
    if (word - recorder().arena >= kArenaBytes) {
      if (word >> 40U != 0 && word >> 47U == 0 &&
          memory_type_of(reinterpret_cast<void*>(word)) != MemoryType::kPageable)
        return;
      continue;
    }
    const auto after = recorder().sizes.upper_bound(word);
    if (after == recorder().sizes.begin()) return;
    const auto [start, size] = *std::prev(after);
    if (word - start >= size) return;
    const auto [place, is_new] = places.try_emplace(start, bytes);
    if (is_new && (bytes += size) > recorder().most_bytes) return;
    word += launch.memory.size() + place->second - start;
    std::memcpy(&launch.memory[at], &word, sizeof(word));
    launch.pointers.push_back(at);
  }
  for (const auto& [start, place] : places)
    check_driver(bare_driver().cuMemcpyDtoDAsync_v2(
        staging_area() + recorder().staged_bytes + place, reinterpret_cast<void*>(start),
        recorder().sizes[start], stream));
  recorder().staged.push_back({std::move(kernel), std::move(launch), bytes});
  recorder().staged_bytes += bytes;
  if (recorder().staged.size() >= 64 || recorder().staged_bytes > 16U << 20U) write_staged();
}

void record(void* function, const LaunchShape& shape, Stream stream, void** arguments) {
  const std::lock_guard lock(recorder().mutex);
  // Later launches get rarer, so that they come from more of the program.
  const int count = ++recorder().launches[function];
  if (arguments == nullptr || (count > recorder().most_launches && (count & (count - 1)) != 0) ||
      (count > 1 && recorder().most_launches == 1))
    return;
  const char* name = nullptr;
  const bool is_of_library = call_driver("cuFuncGetName", &name, function) != 0;
  if (is_of_library) check_driver(call_driver("cuKernelGetName", &name, function));
  RecordedLaunch launch;
  launch.shape = shape;
  for (std::size_t offset = 0, size = 0;
       call_driver(is_of_library ? "cuKernelGetParamInfo" : "cuFuncGetParamInfo", function,
                   launch.parameters.size(), &offset, &size) == 0;) {
    launch.memory.resize(offset);
    launch.memory.append(static_cast<const char*>(arguments[launch.parameters.size()]), size);
    launch.parameters.push_back(offset);
  }
  launch.memory.resize((launch.memory.size() / kMargin + 1) * kMargin);
  stage({recorder().modules_of_functions[function], name}, std::move(launch), stream);
}

int launch_grid(Original<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                         unsigned, Stream, void**, void**>
                    original,
                void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                unsigned y, unsigned z, unsigned shared_bytes, Stream stream, void** arguments,
                void** extra) {
  record(function, {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes}, stream, arguments);
  return original(function, grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, arguments,
                  extra);
}

struct Configuration {
  LaunchShape shape;
  Stream stream;
};

int launch_configured(Original<const Configuration*, void*, void**, void**> original,
                      const Configuration* given, void* function, void** arguments, void** extra) {
  record(function, given->shape, given->stream, arguments);
  return original(given, function, arguments, extra);
}

// CuPy takes a kernel from the module that it has just compiled.
int get_function(Original<void**, void*, const char*> original, void** function, void* module,
                 const char* name) {
  check_driver(original(function, module, name));
  const std::lock_guard lock(recorder().mutex);
  recorder().modules_of_functions[*function] = recorder().last_compiled;
  write_staged();
  return driver_result::kSuccess;
}

// It compiles for each source in turn, and last for this GPU. PyTorch asks for the one that it was
// shown, and is refused: its compilations would take most of the time.
int compile(Original<void*, int, const char* const*> original, void* program, int count,
            const char* const* given) {
  constexpr int kInvalidOption = 5;
  std::vector<const char*> options(given, given + count);
  const auto target = std::ranges::find(options, std::string_view("-arch=sm_90"));
  if (std::ranges::any_of(options, [](std::string_view each) { return each.ends_with("_80"); }))
    return kInvalidOption;
  if (target == options.end()) return original(program, count, given);
  const auto nvrtc = [&](const char* name, auto result) {
    void* function = preload::definition_seen_from(file_containing(original.address), name);
    reinterpret_cast<int (*)(void*, decltype(result))>(function)(program, result);
  };
  std::map<int, std::string> cubins;
  for (const int architecture : kRecordedSources) {
    const std::string option = concat("-arch=sm_", architecture);
    *target = option.c_str();
    if (const int status = original(program, count, options.data()); status != 0) return status;
    std::size_t size = 0;
    nvrtc("nvrtcGetCUBINSize", &size);
    cubins[architecture].resize(size);
    nvrtc("nvrtcGetCUBIN", cubins[architecture].data());
  }
  const std::lock_guard lock(recorder().mutex);
  recorder().last_compiled = concat(fnv_hash(cubins.rbegin()->second));
  for (const auto& [architecture, cubin] : cubins)
    std::ofstream(recorded_cubin(recorder().folder, recorder().last_compiled, architecture))
        << cubin;
  return 0;
}

constexpr preload::HookRow kRecordedCalls[] = {
    {"cuMemAlloc", Hook<allocate>::around},
    {"cuMemFree", Hook<release>::around},
    {"cuLaunchKernel", Hook<launch_grid>::around},
    {"cuLaunchKernelEx", Hook<launch_configured>::around},
    {"cuModuleGetFunction", Hook<get_function>::around},
    {"nvrtcCompileProgram", Hook<compile>::around},
};

}  // namespace

// Told 9.0, PyTorch chooses kernels whose older code only asserts.
extern "C" [[gnu::visibility("default")]] int cudaGetDeviceProperties(char* properties,
                                                                      int device) {
  constexpr std::size_t kMajor = 360;
  void* original = preload::linked_definition(__func__, __builtin_return_address(0));
  const int result = reinterpret_cast<int (*)(char*, int)>(original)(properties, device);
  properties[kMajor] = 8;
  return result;
}

}  // namespace cudnn_shim::test

extern "C" void* cudnn_shim::preload::cudnn_shim_hook_for_jit(const LookUp& look_up) noexcept {
  const HookRow* row = row_for(look_up.name, test::kRecordedCalls);
  if (row == nullptr || look_up.original == nullptr || is_ours(look_up.original) ||
      (look_up.is_through_driver && row->name == "cuModuleGetFunction"))
    return look_up.original;
  void* hook = row->around(look_up.original);
  return hook != nullptr ? hook : look_up.original;
}
