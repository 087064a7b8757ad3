// Convolutions that a newer backend refuses although an older library ran them. Some hosts ignore
// statuses, so a refusal would leave them with garbage.
#include <algorithm>
#include <limits>

#include "shim/cudnn/backend/algorithm_traits.h"
#include "shim/cudnn/backend/native_convolution.h"
#include "shim/cudnn/backend/repacking.h"
#include "shim/cudnn/backend/substitutions.h"
#include "shim/gpu/driver.h"
#include "support/log.h"

namespace cudnn_shim::cudnn {
namespace {

// Too little workspace is reported as a bad parameter.
bool is_refusal(Status status) {
  return status == Status::kNotSupported || status == Status::kBadParam;
}

// Calls `attempt` with the convolution as asked and then with ways to run it that are at least as
// precise, until it returns true. Tensor Cores need more workspace, and half sums are less general.
template <class Attempt>
bool try_variants(const Convolution& asked, Attempt attempt) {
  if (attempt(asked)) return true;
  ConvolutionSettings settings = ConvolutionSettings::of(asked.settings);
  const auto attempt_settings = [&] {
    const OwnedConvolution descriptor = settings.describe();
    Convolution variant = asked;
    variant.settings = descriptor.get();
    return attempt(variant);
  };
  if (settings.compute_type == DataType::kHalf) {
    settings.compute_type = DataType::kFloat;
    if (attempt_settings()) return true;
  }
  if (settings.math == MathType::kFma) return false;
  settings.math = MathType::kFma;
  return attempt_settings();
}

bool any_succeeded(const std::vector<AlgoPerf>& results) {
  return std::any_of(results.begin(), results.end(), succeeded);
}

// The heuristics rank only their first choice with care, so where that is ruled out an FFT may lie
// behind products that take eight times as long. Its time goes by the size of its spectra, and it
// was the quicker wherever each byte of them saved this many multiplications.
constexpr double kMultiplicationsWorthAByte = 20;

Status rank_with_runner_up(const Convolution& convolution, std::vector<AlgoPerf>& results) {
  const Status status = native::rank_algorithms(convolution, results);
  if (results.empty() || !is_inaccurate(convolution, results.front().algo) ||
      TensorShape::of(convolution.x).type != DataType::kFloat)
    return status;
  const double multiplications =
      multiplications_in(TensorShape::of(convolution.y), FilterShape::of(convolution.w));
  std::stable_partition(results.begin(), results.end(), [&](const AlgoPerf& result) {
    return is_fft(convolution.direction, result.algo) &&
           multiplications > kMultiplicationsWorthAByte * static_cast<double>(result.memory);
  });
  return status;
}

template <class List>
std::vector<AlgoPerf> list_algorithms(const Convolution& convolution, List list) {
  std::vector<AlgoPerf> results;
  try_variants(convolution, [&](const Convolution& variant) {
    const Status status = list(variant, results);
    require(status == Status::kSuccess || status == Status::kNotSupported, status);
    for (AlgoPerf& result : results) {
      if (is_inaccurate(variant, result.algo)) result.status = Status::kNotSupported;
    }
    return any_succeeded(results);
  });
  std::stable_partition(results.begin(), results.end(), succeeded);
  return results;
}

// Lists for the repacked tensors if nothing runs on the host's.
template <class List, class ListRepacked>
std::vector<AlgoPerf> list_in_any_layout(const Convolution& convolution, List list,
                                         ListRepacked list_repacked) {
  std::vector<AlgoPerf> results = list_algorithms(convolution, list);
  if (!any_succeeded(results)) {
    if (const auto repacking = Repacking::of(convolution))
      results = list_algorithms(repacking->convolution(), list_repacked);
  }
  require(!results.empty(), Status::kNotSupported);
  return results;
}

// The backend's ranking, completed. If `refused` is deterministic, so are they all.
std::vector<ConvolutionAlgo> substitutes_for(const Convolution& convolution,
                                             ConvolutionAlgo refused) {
  std::vector<ConvolutionAlgo> order;
  const auto add = [&](ConvolutionAlgo algo) {
    const bool known = std::find(order.begin(), order.end(), algo) != order.end();
    if (!known && (algo == refused || !is_inaccurate(convolution, algo))) order.push_back(algo);
  };
  add(refused);  // a variant may run it
  std::vector<AlgoPerf> ranked;
  native::rank_algorithms(convolution, ranked);
  for (const AlgoPerf& result : ranked) {
    if (succeeded(result)) add(result.algo);
  }
  for (ConvolutionAlgo algo = 0; algo < algorithm_count(convolution.direction); ++algo) add(algo);
  if (is_deterministic(convolution.direction, refused)) {
    std::erase_if(order, [&](ConvolutionAlgo algo) {
      return !is_deterministic(convolution.direction, algo);
    });
  }
  return order;
}

// Room for the copies that a matrix product makes, but not for the spectra of an FFT: a host that
// hard-codes an algorithm has a budget for that one.
size_t modest_workspace(const Convolution& convolution) {
  return 2 * (bytes_of(convolution.x) + bytes_of(convolution.w) + bytes_of(convolution.y)) +
         (size_t{1} << 20U);
}

void report_substitution(Direction direction, ConvolutionAlgo asked, ConvolutionAlgo used) {
  substitutions::count(direction, asked, used);
  log::say(log::Level::kDebug, "convolution algorithm ", asked, " was refused as asked; ran ",
           used);
}

bool deserves_substitute(const Convolution& convolution, ConvolutionAlgo algo) {
  size_t unused = 0;
  return was_ever_supported(convolution, algo) ||
         native::workspace_size(convolution, algo, unused) == Status::kSuccess;
}

bool fits(const Convolution& convolution, ConvolutionAlgo algo, size_t limit, size_t& bytes) {
  return native::workspace_size(convolution, algo, bytes) == Status::kSuccess && bytes <= limit;
}

bool size_substitute(const Convolution& convolution, ConvolutionAlgo algo, size_t& bytes) {
  const std::vector<ConvolutionAlgo> substitutes = substitutes_for(convolution, algo);
  // Algorithm 0 has always been the one that needs no workspace.
  for (const size_t limit :
       {algo == 0 ? 0 : modest_workspace(convolution), std::numeric_limits<size_t>::max()}) {
    for (const ConvolutionAlgo substitute : substitutes) {
      if (try_variants(convolution, [&](const Convolution& variant) {
            return fits(variant, substitute, limit, bytes);
          }))
        return true;
    }
  }
  return false;
}

// A refusal if nothing runs.
Status run_within_workspace(const Convolution& convolution, ConvolutionAlgo algo,
                            const Operands& operands) {
  for (const ConvolutionAlgo substitute : substitutes_for(convolution, algo)) {
    Status status{};
    const auto runs = [&](const Convolution& variant) {
      size_t bytes = 0;
      if (!fits(variant, substitute, operands.workspace_bytes, bytes)) return false;
      status = native::convolve(variant, substitute, operands);
      return !is_refusal(status);
    };
    if (!try_variants(convolution, runs)) continue;
    report_substitution(convolution.direction, algo, substitute);
    return status;
  }
  return Status::kNotSupported;
}

// The host sized its workspace for the old library. If no substitute fits, one gets memory of ours.
Status run_substitute(const Convolution& convolution, ConvolutionAlgo algo, Operands operands) {
  const Status status = run_within_workspace(convolution, algo, operands);
  size_t bytes = 0;
  if (!is_refusal(status) || !size_substitute(convolution, algo, bytes) ||
      bytes <= operands.workspace_bytes)
    return status;
  const StreamScratch workspace(stream_of(convolution.handle), bytes);
  operands.workspace = workspace.at(0);
  operands.workspace_bytes = bytes;
  return run_within_workspace(convolution, algo, operands);
}

}  // namespace

Status hub::workspace_size(const Convolution& convolution, ConvolutionAlgo algo, size_t& bytes) {
  const Status status = native::workspace_size(convolution, algo, bytes);
  if (status != Status::kNotSupported || !was_ever_supported(convolution, algo)) return status;
  if (size_substitute(convolution, algo, bytes)) return Status::kSuccess;
  const auto repacking = Repacking::of(convolution);
  return repacking ? workspace_size(repacking->convolution(), algo, bytes) : status;
}

Status hub::convolve(const Convolution& convolution, ConvolutionAlgo algo,
                     const Operands& operands) {
  const Status as_asked = native::convolve(convolution, algo, operands);
  if (!is_refusal(as_asked) || !deserves_substitute(convolution, algo)) return as_asked;
  Operands available = operands;
  if (available.workspace == nullptr) available.workspace_bytes = 0;
  Status status = run_substitute(convolution, algo, available);
  if (is_refusal(status) && operands.epilogue == nullptr) {
    if (const auto repacking = Repacking::of(convolution)) {
      status = repacking->run_on_copies(available, [&](const Operands& copies) {
        return run_substitute(repacking->convolution(), algo, copies);
      });
    }
  }
  if (!is_refusal(status)) return status;
  if (as_asked == Status::kNotSupported) {
    static constinit log::SayOnce say;
    say(log::Level::kWarn,
        "the backend has no algorithm for a convolution, or no deterministic one where the program "
        "chose such, so its output is left unwritten. "
        "CUDNN_SHIM_LOG=trace shows the call; another cuDNN in CUDNN_SHIM_BACKEND may run it");
  }
  return as_asked;
}

std::vector<AlgoPerf> hub::rank_algorithms(const Convolution& convolution) {
  return list_in_any_layout(convolution, rank_with_runner_up, rank_with_runner_up);
}

std::vector<AlgoPerf> hub::time_algorithms(const Convolution& convolution,
                                           const Operands* operands) {
  const auto as_given = [operands](const Convolution& variant, std::vector<AlgoPerf>& results) {
    return native::time_algorithms(variant, operands, results);
  };
  // The host's buffers have another layout, and their gaps may hold other data.
  const auto repacked = [operands](const Convolution& variant, std::vector<AlgoPerf>& results) {
    const Status status = native::time_algorithms(variant, nullptr, results);
    for (AlgoPerf& result : results) {
      if (operands != nullptr && succeeded(result) && result.memory > operands->workspace_bytes)
        result.status = Status::kAllocFailed;
    }
    return status;
  };
  return list_in_any_layout(convolution, as_given, repacked);
}

}  // namespace cudnn_shim::cudnn
