#include "shim/cudnn/upgrade/algorithm_choice.h"

#include <algorithm>
#include <limits>

#include "shim/cudnn/hub/hub.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {
namespace {

constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

// One entry for each algorithm, describing what the host will get if it asks for that one.
std::vector<AlgoPerf> in_hosts_terms(const HostConvolution& convolution,
                                     const std::vector<AlgoPerf>& results, size_t limit) {
  std::vector<AlgoPerf> kept;
  kept.reserve(results.size());
  for (AlgoPerf result : results) {
    if (kHostGeneration >= 8) {
      kept.emplace_back(result).memory = aligned_size(result.memory);
      continue;
    }
    const auto same_algo = [&](const AlgoPerf& other) { return other.algo == result.algo; };
    const auto as_it_will_run = [&](const AlgoPerf& other) {
      return same_algo(other) && succeeded(other) && other.math_type == convolution.used_math();
    };
    if (!host_knows(convolution.get().direction, result.algo) ||
        std::any_of(kept.begin(), kept.end(), same_algo) ||
        (!as_it_will_run(result) && std::any_of(results.begin(), results.end(), as_it_will_run))) {
      continue;
    }
    if (succeeded(result)) result.status = convolution.workspace_size(result.algo, result.memory);
    if (succeeded(result) && result.memory > limit) result.status = Status::kAllocFailed;
    kept.push_back(result);
  }
  std::stable_partition(kept.begin(), kept.end(), succeeded);
  return kept;
}

// Hosts copy the math type into their descriptor. From generation 8 it tells results apart.
std::vector<AlgoPerf> with_asked_math(const HostConvolution& convolution,
                                      std::vector<AlgoPerf> results) {
  for (AlgoPerf& result : results) {
    if (kHostGeneration < 8) result.math_type = convolution.asked_math();
  }
  return results;
}

std::vector<AlgoPerf> timed(const HostConvolution& convolution, const Operands* operands,
                            size_t limit) {
  std::vector<AlgoPerf> results =
      in_hosts_terms(convolution, hub::time_algorithms(convolution.get(), operands), limit);
  convolution.own_algorithm().add_by_timing(results, operands);
  return with_asked_math(convolution, results);
}

}  // namespace

Status choose_algorithm(const HostConvolution& convolution, Preference preference, size_t limit,
                        ConvolutionAlgo* algo) {
  require(algo != nullptr && is_at_most(preference, Preference::kWorkspaceLimit));
  if (preference == Preference::kNoWorkspace) limit = 0;
  if (preference == Preference::kFastest) limit = kNoLimit;
  const auto takes = [&](ConvolutionAlgo candidate) {
    size_t bytes = 0;
    const bool fits = host_knows(convolution.get().direction, candidate) &&
                      convolution.workspace_size(candidate, bytes) == Status::kSuccess &&
                      bytes <= limit;
    if (fits) *algo = candidate;
    return fits;
  };
  const OwnAlgorithm own = convolution.own_algorithm();
  std::vector<AlgoPerf> ranking = convolution.ranked_algorithms();
  const bool has_own = own.add_by_heuristics(ranking, limit);
  for (const AlgoPerf& result : ranking) {
    const bool is_own_number = result.algo == convolution.own_number();
    if (!succeeded(result) || !((is_own_number && has_own) || takes(result.algo))) continue;
    if (is_own_number) own.promise(limit);
    *algo = result.algo;
    return Status::kSuccess;
  }
  // It needed no workspace in any old library, and the hub finds a way to run it.
  return takes(0) ? Status::kSuccess : Status::kNotSupported;
}

ResultArray::ResultArray(int capacity, int* count, AlgoPerf* results, ShortAlgoPerf* short_results)
    : capacity_(capacity), count_(count), results_(results), short_results_(short_results) {
  require(capacity > 0 && count != nullptr && (results != nullptr || short_results != nullptr));
}

void ResultArray::fill(const std::vector<AlgoPerf>& results) const {
  *count_ = std::min(capacity_, static_cast<int>(results.size()));
  for (int i = 0; i < *count_; ++i) {
    const AlgoPerf& from = results[static_cast<size_t>(i)];
    const Status status = status_for_generation(from.status, kHostGeneration);
    if (short_results_ != nullptr) {
      short_results_[i] = {from.algo, status, from.time, from.memory};
    } else {
      results_[i] = {from.algo,        status,         from.time, from.memory,
                     from.determinism, from.math_type, {}};
    }
  }
}

Status list_by_heuristics(const HostConvolution& convolution, const ResultArray& results) {
  std::vector<AlgoPerf> ranking =
      in_hosts_terms(convolution, convolution.ranked_algorithms(), kNoLimit);
  convolution.own_algorithm().promise_little();
  convolution.own_algorithm().add_by_heuristics(ranking, kNoLimit);
  results.fill(with_asked_math(convolution, ranking));
  return Status::kSuccess;
}

Status list_by_timing(const HostConvolution& convolution, const ResultArray& results) {
  convolution.own_algorithm().promise_little();
  results.fill(timed(convolution, nullptr, kNoLimit));
  return Status::kSuccess;
}

Status list_by_timing(const HostConvolution& convolution, const Operands& operands,
                      const ResultArray& results) {
  results.fill(timed(convolution, &operands, operands.workspace_bytes));
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cudnn
