#include "shim/cudnn/backend/speed/tuning.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "shim/cudnn/backend/algorithm_traits.h"
#include "shim/cudnn/backend/speed/own_choice.h"
#include "shim/gpu/timing.h"
#include "shim/kernels/contest.h"
#include "support/log.h"

namespace cudnn_shim::cudnn {
namespace {

constexpr size_t kMostPlansOfEachHeuristic = 24;

std::string question_for(ConvolutionKey key, const Demands& demands) {
  key.device = 0;
  std::string text = concat(demands.alignment, " ", static_cast<int>(demands.blend), " ",
                            demands.must_be_deterministic, " ", demands.workspace_bytes);
  for (const int number : std::bit_cast<std::array<int, sizeof(key) / sizeof(int)>>(key))
    text += concat(" ", number);
  return text;
}

class Tuner {
 public:
  Tuner(const Convolution& convolution, const ConvolutionKey& key, const Demands& demands,
        const Operands& operands, const ScratchPool& pool)
      : convolution_(convolution),
        key_(key),
        demands_(demands),
        operands_(operands),
        pool_(pool),
        stream_(stream_of(convolution.handle)),
        result_bytes_(
            key.direction == Direction::kBackwardFilter
                ? bytes_of(convolution.w)
                : bytes_of(key.direction == Direction::kForward ? convolution.y : convolution.x)),
        is_large_(multiplications_in(key.y, key.w) >= kLeastMultiplicationsOfOwn),
        question_(question_for(key, demands)) {}

  Tuning best() const {
    const auto plan =
        is_large_ || kernels::are_forced() ? own_plan_for(key_, {pool_.bound()}) : std::nullopt;
    if (!plan) return best_of_backend();
    const bool is_certain = kernels::are_forced() || has_no_rival();
    const std::string question = is_certain ? "" : kernels::question_about(*plan, question_);
    const std::vector<int> stored = is_certain ? std::vector{1} : timings_.read(question);
    if (stored == std::vector{0}) return best_of_backend();
    const std::optional<Method> own = Method::of_own(*plan);
    if (own && stored == std::vector{1}) return {own};
    Tuning outcome = best_of_backend();
    if (!own || !outcome.winner || own->workspace_bytes + 2 * result_bytes_ >= pool_.bound())
      return outcome;

    const size_t lacking =
        2 * result_bytes_ + std::max(own->workspace_bytes, outcome.winner->workspace_bytes);
    const std::optional<bool> wins = kernels::ours_win(
        {stream_, pool_, result_bytes_, key_.settings.math != MathType::kFma,
         [&](void* result) { return run(*outcome.winner, result) == Status::kSuccess; },
         [&](void* result) { return run(*own, result) == Status::kSuccess; }});
    if (!wins) return {outcome.winner, lacking};
    if (outcome.lacking_bytes == 0) timings_.write(question, {*wins ? 1 : 0});
    if (*wins) outcome.winner = own;
    return outcome;
  }

 private:
  // Timing the backend's methods takes most of a first run. FFTs gain only on large, dense windows.
  bool has_no_rival() const {
    const auto plan = quicker_plan_for(key_, {pool_.bound()}, kernels::Arithmetic::kHalves);
    return plan && (plan->shape.w[4] <= 3 || plan->shape.strides[2] > 1);
  }

  std::optional<Status> run(const Method& method, void* result) const {
    Operands trial = operands_;
    trial.result = result;
    return method.run(convolution_, key_, trial, &pool_);
  }

  Tuning best_of_backend() const {
    Methods methods(convolution_, key_, demands_);
    // What is read is only a name. The method behind it has to meet the demands like any other.
    if (const std::vector<int> stored = timings_.read(question_); stored.size() == 3) {
      if (auto method = methods.find({stored[0], stored[1], stored[2]})) return {method};
    }

    if (is_large_) announce_tuning();
    std::vector<Method> entrants;
    for (const int heuristic : {graph::heuristic::kInstant, graph::heuristic::kFallback}) {
      for (Method& method : methods.plans(heuristic, kMostPlansOfEachHeuristic))
        entrants.push_back(std::move(method));
    }
    for (Method& method : methods.older_algorithms()) entrants.push_back(std::move(method));
    Tuning outcome = race(entrants);
    const auto& [winner, lacking_bytes] = outcome;
    if (!winner) return outcome;
    const Method::Name& name = winner->name;
    log::say(
        log::Level::kDebug, "timed ", entrants.size(), " ways to run a convolution; ",
        winner->plan != nullptr ? concat("engine ", name.engine) : concat("algorithm ", name.index),
        " won, with ", winner->workspace_bytes, " bytes of workspace");
    if (lacking_bytes == 0) timings_.write(question_, {name.heuristic, name.index, name.engine});
    return outcome;
  }

  Tuning race(const std::vector<Method>& methods) const {
    const Stopwatch stopwatch(stream_);
    const ScratchPool::Loan result(pool_, stream_, result_bytes_);
    if (result.get() == nullptr) return {std::nullopt, result_bytes_};

    Tuning outcome;
    float best = std::numeric_limits<float>::infinity();
    for (const Method& method : methods) {
      const size_t needed = result_bytes_ + method.workspace_bytes;
      if (method.workspace_bytes > operands_.workspace_bytes && needed > pool_.bound()) continue;
      const auto works = [&] {
        const std::optional<Status> status = run(method, result.get());
        if (!status) outcome.lacking_bytes = std::max(outcome.lacking_bytes, needed);
        return status == Status::kSuccess;
      };
      if (const auto time = stopwatch.time(works, best); time && *time < best) {
        best = *time;
        outcome.winner = method;
      }
    }
    return outcome;
  }

  const Convolution& convolution_;
  const ConvolutionKey& key_;
  const Demands& demands_;
  const Operands& operands_;
  const ScratchPool& pool_;
  Stream stream_;
  size_t result_bytes_;
  bool is_large_;
  std::string question_;
  Timings timings_;
};

}  // namespace

Tuning fastest_method(const Convolution& convolution, const ConvolutionKey& key,
                      const Demands& demands, const Operands& operands, const ScratchPool& pool) {
  try {
    return Tuner(convolution, key, demands, operands, pool).best();
  } catch (const Failure& failure) {
    if (failure.fault != Fault::kOutOfMemory) throw;
    return {std::nullopt, 1};
  }
}

}  // namespace cudnn_shim::cudnn
