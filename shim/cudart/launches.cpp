#include <pthread.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "shim/cudart/modules.h"
#include "shim/cudart/texture_references.h"

namespace cudnn_shim::cudart {
namespace {

// No GPU takes more.
constexpr size_t kMostArgumentBytes = 32 << 10;

struct Configuration {
  Dim3 grid, block;
  size_t shared_bytes;
  Stream stream;
  std::vector<char> arguments = {};
};

// What <<<...>>> has begun. It is a stack, since computing an argument may launch another kernel.
class PendingLaunches {
 public:
  // A thread_local object would be destroyed before the exit handlers, which may still launch.
  static PendingLaunches& of_this_thread() {
    static constinit thread_local PendingLaunches* own = nullptr;
    if (own != nullptr) return *own;
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    static constinit pthread_key_t key;
    static constinit bool has_key = false;
    pthread_once(&once, [] {
      has_key = pthread_key_create(&key, [](void*) { delete std::exchange(own, nullptr); }) == 0;
    });
    own = new PendingLaunches;
    if (has_key) pthread_setspecific(key, own);
    return *own;
  }

  // Entries are used again, so that a launch allocates nothing.
  void push(Dim3 grid, Dim3 block, size_t shared_bytes, Stream stream) {
    if (depth_ == stack_.size()) stack_.emplace_back();
    Configuration& entry = stack_[depth_++];
    entry = {grid, block, shared_bytes, stream, std::move(entry.arguments)};
    entry.arguments.clear();
  }

  Configuration& top() {
    require(depth_ > 0, Status::kMissingConfiguration);
    return stack_[depth_ - 1];
  }

  // It stays valid until the next push.
  Configuration& pop() {
    Configuration& entry = top();
    --depth_;
    return entry;
  }

 private:
  std::vector<Configuration> stack_;
  size_t depth_ = 0;
};

bool fits(Dim3 size, Dim3 largest) {
  return size.x != 0 && size.y != 0 && size.z != 0 && size.x <= largest.x && size.y <= largest.y &&
         size.z <= largest.z;
}

DriverLaunch prepared(const LaunchParameters& launch) {
  ContextState& state = current_state();
  load_all_if_eager(state);
  const LoadedSymbol kernel = loaded_symbol(state, launch.kernel, SymbolKind::kKernel);
  const Dim3 block = launch.block;
  require(fits(launch.grid, state.largest_grid) && fits(block, state.largest_block) &&
              uint64_t{block.x} * block.y * block.z <= state.most_threads,
          Status::kInvalidConfiguration);
  require(launch.shared_bytes <= UINT_MAX);
  update_textures(state, kernel.binary);
  return {kernel.handle, launch.grid,     block, static_cast<unsigned>(launch.shared_bytes),
          launch.stream, launch.arguments};
}

template <class Launcher, class... Extra>
Status launch_by(Launcher launcher, const LaunchParameters& parameters, Extra... extra) {
  const auto [function, grid, block, shared_bytes, stream, arguments] = prepared(parameters);
  return checked(launcher(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                          stream, arguments, extra...));
}

class InContextOf {
 public:
  explicit InContextOf(Stream stream) {
    Context context = nullptr;
    checked(api_.cuStreamGetCtx(stream, &context));
    checked(api_.cuCtxPushCurrent_v2(context));
  }
  InContextOf(const InContextOf&) = delete;
  InContextOf& operator=(const InContextOf&) = delete;
  ~InContextOf() {
    Context context = nullptr;
    api_.cuCtxPopCurrent_v2(&context);
  }

 private:
  const DriverApi& api_ = driver();
};

}  // namespace

Status answer::ConfigureCall(Dim3 grid, Dim3 block, size_t shared_bytes, Stream stream) {
  PendingLaunches::of_this_thread().push(grid, block, shared_bytes, stream);
  return Status::kSuccess;
}

Status answer::PopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared_bytes, Stream* stream) {
  const Configuration& pending = PendingLaunches::of_this_thread().pop();
  required(grid) = pending.grid;
  required(block) = pending.block;
  required(shared_bytes) = pending.shared_bytes;
  required(stream) = pending.stream;
  return Status::kSuccess;
}

Status answer::SetupArgument(const void* value, size_t bytes, size_t offset) {
  require(value != nullptr && bytes <= kMostArgumentBytes && offset <= kMostArgumentBytes);
  std::vector<char>& arguments = PendingLaunches::of_this_thread().top().arguments;
  if (arguments.size() < offset + bytes) arguments.resize(offset + bytes);
  std::copy_n(static_cast<const char*>(value), bytes, arguments.data() + offset);
  return Status::kSuccess;
}

Status answer::Launch(const void* kernel) {
  auto& [grid, block, shared_bytes, stream, arguments] = PendingLaunches::of_this_thread().pop();
  size_t bytes = arguments.size();
  // The driver takes packed arguments as a list of keys and values.
  void* packed[] = {reinterpret_cast<void*>(1), arguments.data(), reinterpret_cast<void*>(2),
                    &bytes, nullptr};
  return launch_by(driver().cuLaunchKernel, {kernel, grid, block, nullptr, shared_bytes, stream},
                   bytes != 0 ? packed : nullptr);
}

Status answer::LaunchKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                            size_t shared_bytes, Stream stream) {
  return launch_by(driver().cuLaunchKernel, {kernel, grid, block, arguments, shared_bytes, stream},
                   nullptr);
}

Status answer::LaunchCooperativeKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                       size_t shared_bytes, Stream stream) {
  return launch_by(driver().cuLaunchCooperativeKernel,
                   {kernel, grid, block, arguments, shared_bytes, stream});
}

Status answer::LaunchCooperativeKernelMultiDevice(LaunchParameters* launches, unsigned count,
                                                  unsigned flags) {
  require(launches != nullptr && count != 0 && count <= static_cast<unsigned>(device_count()));
  std::vector<DriverLaunch> all;
  for (const LaunchParameters& launch : std::span(launches, count)) {
    require(launch.kernel == launches[0].kernel);
    const InContextOf context(launch.stream);
    all.push_back(prepared(launch));
  }
  return checked(driver().cuLaunchCooperativeKernelMultiDevice(all.data(), count, flags));
}

// Only GPUs without doubles needed a conversion.
Status answer::keep_double(double* /*value*/) { return Status::kSuccess; }

}  // namespace cudnn_shim::cudart
