#include "shim/cudnn/backend/speed/runner.h"

#include <algorithm>
#include <bit>

#include "shim/core/front/host.h"
#include "shim/cudnn/backend/algorithm_traits.h"
#include "shim/cudnn/backend/native_convolution.h"
#include "shim/cudnn/backend/speed/own_choice.h"
#include "shim/cudnn/backend/speed/tuning.h"
#include "shim/cudnn/backend/substitutions.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {
namespace {

constexpr ConvolutionAlgo kTuned = -1;
constexpr ConvolutionAlgo kOwn = -2;
constexpr ConvolutionAlgo kOwnAndLean = -3;
constexpr ConvolutionAlgo kOwnInDouble = -4;
constexpr size_t kMostChoices = 8;
// Engines ask no more than this of tensors, and assume the second of a workspace.
constexpr std::uintptr_t kTensorAlignment = 16;
constexpr std::uintptr_t kWorkspaceAlignment = 256;
// Above this the kernel outlasts the older call's set-up, which then costs nothing, and only timing
// could tell whether a plan is as quick.
constexpr double kMostMultiplications = 1e8;

std::uintptr_t address_bits(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

double factor(const void* scalar, DataType type) {
  return type == DataType::kDouble ? *static_cast<const double*>(scalar)
                                   : *static_cast<const float*>(scalar);
}

bool is_tuned() { return settings().fast || kernels::are_forced(); }

std::optional<Status> unless_refused(std::optional<Status> status) {
  return status == Status::kNotSupported || status == Status::kBadParam ? std::nullopt : status;
}

}  // namespace

// The factors are part of a plan, so only those that hosts use at every step get one.
std::optional<Blend> Runner::blend_of(const Operands& operands) const {
  const auto& [first, second, result, workspace, workspace_bytes, alpha, beta, epilogue] = operands;
  if (!is_at_most(key_.x.type, DataType::kHalf) || first == nullptr || second == nullptr ||
      result == nullptr || alpha == nullptr || beta == nullptr || factor(alpha, key_.x.type) == 0)
    return std::nullopt;
  const double kept = factor(beta, key_.x.type);
  if (suits_plans_ && epilogue == nullptr && factor(alpha, key_.x.type) == 1 &&
      (kept == 0 || kept == 1))
    return kept == 0 ? Blend::kReplace : Blend::kAdd;
  if (!is_tuned()) return std::nullopt;
  if (epilogue == nullptr) return Blend::kAnyFactors;
  const auto activation = activation_of(*epilogue, key_);
  if (!activation) return std::nullopt;
  return activation == kernels::Activation::kNone ? Blend::kBias : Blend::kBiasAndRelu;
}

std::optional<Runner::Choice> Runner::recall(const Demands& demands, ConvolutionAlgo algo) {
  const std::lock_guard lock(mutex_);
  for (Choice& choice : choices_) {
    if (choice.algo != algo || choice.demands != demands) continue;
    ++choice.uses;
    return choice;
  }
  return std::nullopt;
}

// Of two threads that chose at once, both use the first one's method.
Runner::Choice Runner::remember(Choice choice) {
  const std::lock_guard lock(mutex_);
  for (Choice& known : choices_) {
    if (known.algo != choice.algo || known.demands != choice.demands) continue;
    if (known.lacking_bytes != 0) known = std::move(choice);
    return known;
  }
  if (choices_.size() == kMostChoices) choices_.erase(choices_.begin());
  return choices_.emplace_back(std::move(choice));
}

std::shared_ptr<const kernels::Kernels> Runner::quicker_kernels(const kernels::Room& room,
                                                                kernels::Arithmetic arithmetic) {
  const ConvolutionAlgo algo = arithmetic == kernels::Arithmetic::kDoubles ? kOwnInDouble
                               : room.may_split_ahead                      ? kOwn
                                                                           : kOwnAndLean;
  const Demands demands{0,          Blend::kAnyFactors,   1,
                        room.bytes, current_context_id(), settings().kernels};
  std::optional<Choice> choice = recall(demands, algo);
  if (!choice) {
    const std::optional<kernels::Plan> plan = quicker_plan_for(key_, room, arithmetic);
    choice = remember({demands, algo, plan ? Method::of_own(*plan) : std::nullopt});
  }
  return choice->method ? choice->method->own : nullptr;
}

// A refused algorithm would cost a search for its substitute at every call.
bool Runner::gains_from_plan(const Convolution& convolution, ConvolutionAlgo algo,
                             size_t workspace_bytes) const {
  size_t needed = 0;
  return multiplications_in(key_.y, key_.w) <= kMostMultiplications ||
         native::workspace_size(convolution, algo, needed) != Status::kSuccess ||
         needed > workspace_bytes;
}

std::optional<Status> Runner::run(const Convolution& convolution, ConvolutionAlgo algo,
                                  size_t promised, Blend blend, const Operands& given) {
  Operands operands = given;
  if (given.workspace == nullptr || address_bits(given.workspace) % kWorkspaceAlignment != 0)
    operands.workspace_bytes = 0;
  const std::uintptr_t bits = address_bits(given.first) | address_bits(given.second) |
                              address_bits(given.result) | kTensorAlignment;
  // No more than was promised, so that a shared workspace that grows changes no result's last bits.
  const Demands demands{static_cast<int>(bits & -bits),
                        blend,
                        is_deterministic(key_.direction, algo) ? 1 : 0,
                        std::min(promised, operands.workspace_bytes),
                        current_context_id(),
                        settings().kernels};
  if (is_tuned()) {
    if (const auto status = run_tuned(convolution, demands, operands)) return status;
  }
  if (blend > Blend::kAdd || (operands.workspace_bytes != given.workspace_bytes && promised > 0))
    return std::nullopt;

  std::optional<Choice> choice = recall(demands, algo);
  if (!choice) {
    std::vector<Method> plans;
    if (gains_from_plan(convolution, algo, demands.workspace_bytes))
      plans = Methods(convolution, key_, demands).plans(graph::heuristic::kInstant, 1);
    choice = remember({demands, algo, plans.empty() ? std::nullopt : std::optional(plans.front())});
  }
  if (!choice->method) return std::nullopt;
  substitutions::count(key_.direction, algo, substitutions::kByPlan);
  return unless_refused(choice->method->run(convolution, key_, operands));
}

// Timing waits for the GPU and scratch memory is taken in stream order, so neither may be captured.
std::optional<Status> Runner::run_tuned(const Convolution& convolution, Demands demands,
                                        const Operands& operands) {
  const OutsideCapture outside_capture;
  ScratchPool* pool = ScratchPool::of(key_.device);
  if (pool == nullptr) return std::nullopt;
  demands.workspace_bytes = std::max(pool->bound(), demands.workspace_bytes);
  std::optional<Choice> choice = recall(demands, kTuned);
  // A shortage may pass. Asking for memory in vain is slow, so that is done ever more rarely.
  const bool is_due = !choice || (choice->lacking_bytes != 0 && std::has_single_bit(choice->uses));
  if (is_due && !is_capturing(stream_of(convolution.handle))) {
    if (!choice) pool->keep_memory();
    if (!choice ||
        ScratchPool::Loan(*pool, stream_of(convolution.handle), choice->lacking_bytes).get() !=
            nullptr) {
      const auto [winner, lacking] = fastest_method(convolution, key_, demands, operands, *pool);
      choice = remember({demands, kTuned, winner, lacking, choice ? choice->uses : 0});
    }
  }
  if (!choice || !choice->method) return std::nullopt;
  const Method& method = *choice->method;
  if (method.workspace_bytes > operands.workspace_bytes &&
      is_capturing(stream_of(convolution.handle)))
    return std::nullopt;
  const std::optional<Status> status =
      unless_refused(method.run(convolution, key_, operands, pool));
  if (status)
    substitutions::count(
        key_.direction, substitutions::kAnyAlgorithm,
        method.own != nullptr ? substitutions::kByOwnKernels : substitutions::kByTuning);
  return status;
}

}  // namespace cudnn_shim::cudnn
