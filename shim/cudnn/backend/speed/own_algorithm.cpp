#include "shim/cudnn/hub/own_algorithm.h"

#include <algorithm>
#include <limits>

#include "shim/core/front/host.h"
#include "shim/cudnn/backend/algorithm_traits.h"
#include "shim/cudnn/backend/speed/own_choice.h"
#include "shim/cudnn/backend/speed/runner.h"
#include "shim/cudnn/backend/substitutions.h"
#include "shim/gpu/driver.h"
#include "shim/gpu/timing.h"
#include "support/bounded_cache.h"
#include "support/once.h"

namespace cudnn_shim::cudnn {
namespace {

// In two dimensions, a smaller layer gains too little for the seconds that compiling takes.
constexpr double kLeastMultiplicationsOffered = 5e8;
constexpr size_t kMostQuestions = 4096;
// The workspace is promised with room to align it.
constexpr size_t kSlack = 256;
// TensorFlow never asks. It tries each algorithm in turn, and times them itself.
constexpr int kAlgorithmsThatMakeAQuestion = 2;
// It is a deterministic matrix product in each direction.
constexpr ConvolutionAlgo kPlainAlgorithm = 1;

constinit std::atomic<bool> is_number_in_use{false};

struct Question {
  explicit Question(const ConvolutionKey& /*key*/) {}

  std::atomic<bool> was_asked{false};
  std::atomic<bool> was_listed{false};
  std::atomic<size_t> least_limit{SIZE_MAX};
};

// Hosts keep an answer for their other GPUs, and for smaller batches.
std::shared_ptr<Question> question_about(ConvolutionKey key) {
  struct Questions : BoundedCache<ConvolutionKey, Question, ConvolutionHash> {
    Questions() : BoundedCache(kMostQuestions) {}
  };
  static constinit ProcessWide<Questions> questions("questions about algorithms");
  key.device = key.x.dims[0] = key.y.dims[0] = 0;
  return questions.get(&is_number_in_use)[key];
}

size_t workspace_of(const kernels::Kernels& kernels) {
  return kernels.plan().workspace_bytes + kSlack;
}

void run_in_workspace(const kernels::Kernels& kernels, const ConvolutionKey& key, Stream stream,
                      Operands operands) {
  operands.workspace =
      reinterpret_cast<void*>(aligned_size(reinterpret_cast<std::uintptr_t>(operands.workspace)));
  run_own(kernels, key, stream, operands);
}

// Anything else is left for the backend to judge.
bool are_usual(const Operands& operands, const ConvolutionKey& key) {
  const auto& [first, second, result, workspace, workspace_bytes, alpha, beta, epilogue] = operands;
  return first != nullptr && second != nullptr && result != nullptr && workspace != nullptr &&
         alpha != nullptr && beta != nullptr && *static_cast<const float*>(alpha) != 0 &&
         (epilogue == nullptr || activation_of(*epilogue, key));
}

}  // namespace

void OwnAlgorithm::note_number_in_use() { is_number_in_use = true; }

// FAST chooses for itself, whichever number the host names.
bool OwnAlgorithm::may_be_offered() const {
  const ConvolutionKey& key = convolution_.key();
  return settings().kernels == KernelSetting::kTimed && !settings().fast &&
         key.x.type == DataType::kFloat &&
         multiplications_in(key.y, key.w) >=
             (key.x.rank == 4 ? kLeastMultiplicationsOffered : kLeastMultiplicationsOfOwn);
}

std::vector<AlgoPerf> OwnAlgorithm::rivals_within(size_t limit) const {
  std::vector<AlgoPerf> rivals = convolution_.ranked_algorithms();
  std::erase_if(rivals, [&](const AlgoPerf& rival) {
    return !succeeded(rival) || rival.memory > limit || !host_had_(convolution_.key(), rival.algo);
  });
  return rivals;
}

OwnAlgorithm::KernelsPointer OwnAlgorithm::kernels_within(size_t limit) const {
  // The backend's answer proves that the descriptors fit each other.
  size_t unused = 0;
  if (limit <= kSlack || convolution_.workspace_size(0, unused) != Status::kSuccess) return nullptr;
  const bool may_split_ahead = !question_about(convolution_.key())->was_listed;
  const kernels::Arithmetic arithmetic =
      arithmetic_beside(convolution_.key(), rivals_within(limit));
  // Limits that differ at each call, such as the free memory, mostly share this one.
  KernelsPointer best =
      convolution_.runner().quicker_kernels({SIZE_MAX, may_split_ahead}, arithmetic);
  if (best != nullptr && workspace_of(*best) <= limit) return best;
  return limit == SIZE_MAX
             ? nullptr
             : convolution_.runner().quicker_kernels({limit - kSlack, may_split_ahead}, arithmetic);
}

OwnAlgorithm::KernelsPointer OwnAlgorithm::kernels_if_asked(size_t limit) const {
  if (!may_be_offered()) return nullptr;
  const std::shared_ptr<Question> question = question_about(convolution_.key());
  if (convolution_.count_of_algorithms_sized(number_) >= kAlgorithmsThatMakeAQuestion)
    question->was_asked = true;
  if (!question->was_asked) return nullptr;
  KernelsPointer kernels = kernels_within(std::min<size_t>(limit, question->least_limit));
  if (kernels != nullptr) note_number_in_use();
  return kernels;
}

void OwnAlgorithm::promise(size_t limit) const {
  if (!may_be_offered()) return;
  const std::shared_ptr<Question> question = question_about(convolution_.key());
  question->was_asked = true;
  for (size_t least = question->least_limit; limit < least;)
    question->least_limit.compare_exchange_weak(least, limit);
}

void OwnAlgorithm::promise_little() const {
  if (may_be_offered()) question_about(convolution_.key())->was_listed = true;
}

AlgoPerf OwnAlgorithm::result_for(const kernels::Kernels& kernels) const {
  return {number_,
          Status::kSuccess,
          -1,
          workspace_of(kernels),
          Determinism::kDeterministic,
          MathType::kFma,
          {}};
}

void OwnAlgorithm::replace(std::vector<AlgoPerf>& results, const AlgoPerf& own,
                           const std::function<bool(const AlgoPerf&)>& is_quicker) const {
  std::erase_if(results, [this](const AlgoPerf& result) { return result.algo == number_; });
  results.insert(std::stable_partition(results.begin(), results.end(), is_quicker), own);
}

bool OwnAlgorithm::add_by_heuristics(std::vector<AlgoPerf>& results, size_t limit) const {
  promise(SIZE_MAX);
  const KernelsPointer kernels = kernels_if_asked(limit);
  if (kernels == nullptr) return false;
  const std::vector<AlgoPerf> rivals = rivals_within(limit);
  replace(results, result_for(*kernels), [&](const AlgoPerf& rival) {
    const bool is_preferred = !rivals.empty() && rivals.front().algo == rival.algo;
    return is_quicker_transform(convolution_.key(), rival, is_preferred, kernels->plan());
  });
  return true;
}

std::optional<float> OwnAlgorithm::milliseconds_of(const kernels::Kernels& kernels,
                                                   const Operands* operands) const try {
  const Convolution& convolution = convolution_.get();
  Stream stream = stream_of(convolution.handle);
  std::optional<StreamScratch> memory;
  Operands trial = operands != nullptr ? *operands : Operands{};
  if (operands == nullptr) {
    // Inputs that are only read can share their memory.
    const size_t room = aligned_size(
        std::max({bytes_of(convolution.x), bytes_of(convolution.w), bytes_of(convolution.y)}));
    memory.emplace(stream, 2 * room + workspace_of(kernels));
    memory->fill_words(0, room / 4, 0);
    trial = {memory->at(0), memory->at(0), memory->at(room), memory->at(2 * room),
             workspace_of(kernels)};
  }
  const float factors[] = {1, 0};
  trial.alpha = &factors[0];
  trial.beta = &factors[1];
  const auto run = [&] {
    run_in_workspace(kernels, convolution_.key(), stream, trial);
    return true;
  };
  return Stopwatch(stream).time(run, std::numeric_limits<float>::infinity());
} catch (const Failure& failure) {
  if (failure.fault != Fault::kOutOfMemory) throw;
  return std::nullopt;
}

void OwnAlgorithm::add_by_timing(std::vector<AlgoPerf>& results, const Operands* operands) const {
  const size_t limit = operands == nullptr              ? SIZE_MAX
                       : operands->workspace == nullptr ? 0
                                                        : operands->workspace_bytes;
  promise(SIZE_MAX);
  const KernelsPointer kernels = kernels_if_asked(limit);
  const auto is_own_number = [this](const AlgoPerf& each) {
    return each.algo == number_ && succeeded(each);
  };
  if (kernels != nullptr || std::ranges::any_of(results, is_own_number)) promise(limit);
  if (kernels == nullptr) return;
  AlgoPerf own = result_for(*kernels);
  own.time = milliseconds_of(*kernels, operands).value_or(-1);
  if (own.time < 0) own.status = Status::kAllocFailed;
  replace(results, own, [&own](const AlgoPerf& rival) {
    return succeeded(rival) && (rival.time < own.time || !succeeded(own));
  });
}

// A number that has stood for our kernels must not fail on a convolution that they do not serve.
ConvolutionAlgo OwnAlgorithm::backends_number() const {
  size_t unused = 0;
  return is_number_in_use && convolution_.workspace_size(number_, unused) == Status::kNotSupported
             ? kPlainAlgorithm
             : number_;
}

Status OwnAlgorithm::workspace_size(size_t& bytes) const {
  const KernelsPointer kernels = kernels_if_asked(SIZE_MAX);
  if (kernels == nullptr) return convolution_.workspace_size(backends_number(), bytes);
  bytes = workspace_of(*kernels);
  return Status::kSuccess;
}

Status OwnAlgorithm::convolve(const Operands& operands) const {
  const ConvolutionKey& key = convolution_.key();
  KernelsPointer kernels = kernels_if_asked(SIZE_MAX);
  if (kernels != nullptr && workspace_of(*kernels) > operands.workspace_bytes)
    kernels = kernels_within(operands.workspace_bytes);
  if (kernels == nullptr || !are_usual(operands, key))
    return convolution_.convolve(backends_number(), operands);
  run_in_workspace(*kernels, key, stream_of(convolution_.get().handle), operands);
  substitutions::count(key.direction, substitutions::kAnyAlgorithm, substitutions::kByOwnKernels);
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cudnn
