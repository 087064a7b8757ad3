#include "shim/jit/calls.h"

#include <algorithm>
#include <cstring>

#include "shim/core/failure.h"
#include "shim/inject/common.h"
#include "shim/jit/deferred_module.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::jit {
namespace {

// The driver's handles are aligned pointers, so the lowest bit can mark ours.
Word handle_of(const void* ours) { return reinterpret_cast<Word>(ours) | 1U; }

template <class T>
T* ours_behind(Word handle) {
  return (handle & 1U) != 0 ? reinterpret_cast<T*>(handle - 1) : nullptr;
}

Word drivers_function(Word handle) {
  auto* kernel = ours_behind<DeferredKernel>(handle);
  if (kernel == nullptr || kernel->function != nullptr) return loaded_function(handle);
  const PostponedCancellation postponed;
  return reinterpret_cast<Word>(kernel->module.load(*kernel));
}

template <std::size_t Position>
int with_kernel(Call& call) {
  call.words[Position] = drivers_function(call.words[Position]);
  return call.pass_on();
}

// Both a graph's node and one device's share of a launch are described so.
struct Launch {
  Word function;
  std::array<Word, 6> rest;
};

int with_launches(Call& call, std::size_t position, unsigned count) {
  const auto* given = call.pointer<const Launch>(position);
  if (given == nullptr) return call.pass_on();
  std::vector<Launch> launches(given, given + count);
  for (Launch& each : launches) each.function = drivers_function(each.function);
  call.words[position] = reinterpret_cast<Word>(launches.data());
  return call.pass_on();
}

template <std::size_t Position>
int with_node(Call& call) {
  return with_launches(call, Position, 1);
}

int launch_on_many(Call& call) {
  return with_launches(call, 0, static_cast<unsigned>(call.words[1]));
}

// The runtime looks the node's kernel up among the handles that it was given.
int describe_node(Call& call) {
  must(call.pass_on());
  Word& function = call.pointer<Launch>(1)->function;
  if (const DeferredKernel* kernel =
          DeferredModule::kernel_behind(reinterpret_cast<void*>(function)))
    function = handle_of(kernel);
  return driver_result::kSuccess;
}

int get_kernel(Call& call) {
  auto* module = ours_behind<DeferredModule>(call.words[1]);
  if (module == nullptr) return call.pass_on();
  *call.pointer<Word>(0) = handle_of(&module->kernel(call.pointer<const char>(2)));
  return driver_result::kSuccess;
}

int get_variable(Call& call) {
  auto* module = ours_behind<DeferredModule>(call.words[2]);
  if (module == nullptr) return call.pass_on();
  const PostponedCancellation postponed;
  const auto [address, size] = module->variable(call.pointer<const char>(3));
  if (call.words[0] != 0) *call.pointer<void*>(0) = address;
  if (call.words[1] != 0) *call.pointer<size_t>(1) = size;
  return driver_result::kSuccess;
}

int get_reference(Call& call) {
  if (auto* module = ours_behind<DeferredModule>(call.words[1])) {
    const PostponedCancellation postponed;
    call.words[1] =
        reinterpret_cast<Word>(module->holder_of_reference(call.pointer<const char>(2)));
  }
  return call.pass_on();
}

int unload(Call& call) {
  const std::unique_ptr<DeferredModule> module(ours_behind<DeferredModule>(call.words[0]));
  return module != nullptr ? driver_result::kSuccess : call.pass_on();
}

// All that the runtimes up to CUDA 11.1 call with such an argument.
constexpr std::pair<std::string_view, Handler> kHandlers[] = {
    {"cuModuleUnload", unload},
    {"cuModuleGetFunction", get_kernel},
    {"cuModuleGetGlobal_v2", get_variable},
    {"cuModuleGetTexRef", get_reference},
    {"cuModuleGetSurfRef", get_reference},
    {"cuLaunchKernel", launch},
    {"cuLaunchCooperativeKernel", with_kernel<0>},
    {"cuLaunchCooperativeKernelMultiDevice", launch_on_many},
    {"cuFuncGetAttribute", with_kernel<2>},
    {"cuFuncSetAttribute", with_kernel<0>},
    {"cuFuncSetCacheConfig", with_kernel<0>},
    {"cuFuncSetSharedMemConfig", with_kernel<0>},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessor", with_kernel<1>},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", with_kernel<1>},
    {"cuOccupancyAvailableDynamicSMemPerBlock", with_kernel<1>},
    {"cuGraphAddKernelNode", with_node<4>},
    {"cuGraphKernelNodeSetParams", with_node<1>},
    {"cuGraphExecKernelNodeSetParams", with_node<2>},
    {"cuGraphKernelNodeGetParams", describe_node},
};

}  // namespace

int launch(Call& call) { return with_kernel<0>(call); }

int reveal_kernel(Call& call) {
  must(call.pass_on());
  *call.pointer<Word>(0) = drivers_function(*call.pointer<Word>(0));
  return driver_result::kSuccess;
}

Word loaded_function(Word handle) {
  const auto* kernel = ours_behind<DeferredKernel>(handle);
  return kernel != nullptr ? reinterpret_cast<Word>(kernel->function.load()) : handle;
}

Handler handler_for(std::string_view name) {
  // The twins for a thread's own default stream.
  if (name.ends_with("_ptsz") || name.ends_with("_ptds")) name.remove_suffix(5);
  const auto* found = std::find_if(std::begin(kHandlers), std::end(kHandlers),
                                   [name](const auto& entry) { return entry.first == name; });
  return found != std::end(kHandlers) ? found->second : nullptr;
}

bool is_wanted() {
  try {
    return !preload::settings().compiles_eagerly;
  } catch (const Failure&) {
    return false;  // there is no core, which has been said
  }
}

int load_or_defer(Call& call) {
  const auto* wrapper = call.pointer<const std::uint32_t>(1);
  if (wrapper == nullptr ||
      std::memcmp(wrapper, &fat_binary::kWrapperMagic, sizeof(*wrapper)) != 0 || !is_wanted())
    return call.pass_on();
  auto code = EmbeddedCode::needing_compilation(wrapper, capability_of_context());
  if (!code) return call.pass_on();
  *call.pointer<Word>(0) = handle_of(new DeferredModule(std::move(*code)));
  return driver_result::kSuccess;
}

}  // namespace cudnn_shim::jit
