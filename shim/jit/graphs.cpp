// The driver's calls that take kernels inside a structure.
#include <algorithm>
#include <cstring>
#include <vector>

#include "shim/jit/calls.h"

namespace cudnn_shim::jit {
namespace {

using preload::Hook;

// One device's share of a launch is described so, and so is a graph's node before CUDA 12.
struct Launch {
  KernelHandle kernel;
  std::array<std::uintptr_t, 6> rest;
};

// A library's kernel counts only if the first handle is null.
struct LongLaunch {
  Launch launch;
  KernelHandle of_library{};
  Context context = nullptr;
};

struct AnyNode {
  static constexpr int kKernel = 0;

  int type;
  std::array<int, 3> unused;
  LongLaunch kernel;
  std::array<char, 168> rest;
};

// Nothing if its kernel is not ours. It reads no further than the short form, where that may be it.
std::optional<LongLaunch> launch_for_driver(const Launch& given) {
  const KernelHandle kernel = given.kernel != KernelHandle{}
                                  ? given.kernel
                                  : reinterpret_cast<const LongLaunch&>(given).of_library;
  if (ours_behind<HeldKernel>(kernel) == nullptr) return std::nullopt;
  return LongLaunch{{for_driver(Purpose::kLaunching, kernel), given.rest}};
}

template <class... Before>
int with_node(Original<Before..., const Launch*> original, std::type_identity_t<Before>... before,
              const Launch* node) {
  const auto ready = node != nullptr ? launch_for_driver(*node) : std::nullopt;
  return original(before..., ready ? &ready->launch : node);
}

template <class... Before>
constexpr int (*kWithNode)(Original<Before..., const Launch*>, Before...,
                           const Launch*) = with_node<Before...>;

template <class Call>
int with_node_of_any_type(AnyNode* node, Call call) {
  const auto ready = node != nullptr && node->type == AnyNode::kKernel
                         ? launch_for_driver(node->kernel.launch)
                         : std::nullopt;
  if (!ready) return call(node);
  AnyNode copy = *node;
  copy.kernel = *ready;
  return call(&copy);
}

// The second version has one more argument, before the count of dependencies.
int add_node(Original<void*, void*, void*, void*, AnyNode*, AnyNode*> original, void* node,
             void* graph, void* dependencies, void* fourth, AnyNode* fifth, AnyNode* sixth) {
  const bool is_second = reinterpret_cast<std::uintptr_t>(fifth) < 1U << 22U;
  return with_node_of_any_type(is_second ? sixth : fifth, [&](AnyNode* ready) {
    return original(node, graph, dependencies, fourth, is_second ? fifth : ready, ready);
  });
}

int set_node(Original<void*, AnyNode*> original, void* node, AnyNode* given) {
  return with_node_of_any_type(given, [&](AnyNode* ready) { return original(node, ready); });
}

int set_node_of_instance(Original<void*, void*, AnyNode*> original, void* instance, void* node,
                         AnyNode* given) {
  return with_node_of_any_type(given,
                               [&](AnyNode* ready) { return original(instance, node, ready); });
}

int launch_on_many(Original<const Launch*, unsigned, unsigned> original, const Launch* given,
                   unsigned count, unsigned flags) {
  if (given == nullptr) return original(given, count, flags);
  std::vector<Launch> launches(given, given + count);
  for (Launch& each : launches) each.kernel = for_driver(Purpose::kLaunching, each.kernel);
  return original(launches.data(), count, flags);
}

// The runtime looks the node's kernel up among the handles that it was given. Only the call for the
// long form overwrites our mark.
int describe_node(Original<void*, LongLaunch*> original, void* node, LongLaunch* given) {
  constexpr KernelHandle kMark{1};
  if (given == nullptr) return original(node, given);
  LongLaunch found{.launch = {}, .of_library = kMark};
  check_driver(original(node, &found));
  const bool is_long = found.of_library != kMark;
  const auto* kernel = HeldModule::kernel_behind(reinterpret_cast<void*>(found.launch.kernel));
  if (kernel != nullptr && !kernel->module.gives_real_handles) {
    found.launch.kernel = found.of_library = handle_of<KernelHandle>(kernel);
  }
  std::memcpy(static_cast<void*>(given), &found, is_long ? sizeof(LongLaunch) : sizeof(Launch));
  return driver_result::kSuccess;
}

constexpr preload::HookRow kGraphRows[] = {
    {"cuLaunchCooperativeKernelMultiDevice", Hook<launch_on_many>::around},
    {"cuGraphAddKernelNode", Hook<kWithNode<void*, void*, const void*, size_t>>::around},
    {"cuGraphKernelNodeSetParams", Hook<kWithNode<void*>>::around},
    {"cuGraphExecKernelNodeSetParams", Hook<kWithNode<void*, void*>>::around},
    {"cuGraphKernelNodeGetParams", Hook<describe_node>::around},
    {"cuGraphAddNode", Hook<add_node>::around},
    {"cuGraphNodeSetParams", Hook<set_node>::around},
    {"cuGraphExecNodeSetParams", Hook<set_node_of_instance>::around},
};

}  // namespace

std::span<const preload::HookRow> graph_rows() { return kGraphRows; }

}  // namespace cudnn_shim::jit
