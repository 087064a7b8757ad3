#include "shim/cudnn/hub/known_convolution.h"

#include "shim/cudnn/backend/speed/runner.h"
#include "shim/gpu/driver.h"
#include "support/bounded_cache.h"
#include "support/once.h"

namespace cudnn_shim::cudnn {
namespace {

// Each pass of a layer counts. With their plans, that many take some 50 MB.
constexpr size_t kMostKnown = 2048;
constexpr ConvolutionAlgo kMostAlgorithms = 8;

// A workspace answer in one word, so that reading it takes no lock.
constexpr size_t kNotAsked = 0;
constexpr size_t kRefused = 1;
constexpr size_t kFirstSize = 2;

// Like Once, but it ends with its owner.
template <class T>
class Lazy : public Once<T> {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete this->peek(); }
};

}  // namespace

struct KnownConvolution::Memory {
  explicit Memory(const ConvolutionKey& known) : key(known) {}

  ConvolutionKey key;
  Lazy<const OwnedConvolution> settings;
  Lazy<const std::vector<AlgoPerf>> ranking;
  std::array<std::atomic<size_t>, kMostAlgorithms> workspaces{};
  Runner runner{key};
};

ConvolutionKey ConvolutionKey::of(const Convolution& convolution) {
  return {convolution.direction,          current_device(),
          TensorShape::of(convolution.x), TensorShape::of(convolution.y),
          FilterShape::of(convolution.w), ConvolutionSettings::of(convolution.settings)};
}

KnownConvolution::KnownConvolution(const Convolution& convolution, const ConvolutionKey& key,
                                   bool has_other_settings)
    : convolution_(convolution) {
  struct Cache : BoundedCache<ConvolutionKey, Memory, ConvolutionHash> {
    Cache() : BoundedCache(kMostKnown) {}
  };
  // Answers and plans belong to their backend, whichever generation asked.
  static constinit ProcessWide<Cache> cache("known convolutions");
  memory_ = cache.get(&loaded_backend())[key];
  if (has_other_settings)
    convolution_.settings = memory_->settings.get([&key] { return key.settings.describe(); }).get();
}

const ConvolutionKey& KnownConvolution::key() const { return memory_->key; }

Runner& KnownConvolution::runner() const { return memory_->runner; }

int KnownConvolution::count_of_algorithms_sized(ConvolutionAlgo except) const {
  int count = 0;
  for (ConvolutionAlgo algo = 0; const std::atomic<size_t>& answer : memory_->workspaces)
    count += algo++ != except && answer != kNotAsked ? 1 : 0;
  return count;
}

Status KnownConvolution::workspace_size(ConvolutionAlgo algo, size_t& bytes) const {
  if (algo < 0 || algo >= kMostAlgorithms) return hub::workspace_size(convolution_, algo, bytes);
  std::atomic<size_t>& answer = memory_->workspaces[static_cast<size_t>(algo)];
  if (const size_t known = answer; known != kNotAsked) {
    if (known == kRefused) return Status::kNotSupported;
    bytes = known - kFirstSize;
    return Status::kSuccess;
  }
  // Any other failure may be passing.
  const Status status = hub::workspace_size(convolution_, algo, bytes);
  if (status == Status::kSuccess) {
    bytes = aligned_size(bytes);
    answer = bytes + kFirstSize;
  }
  if (status == Status::kNotSupported) answer = kRefused;
  return status;
}

const std::vector<AlgoPerf>& KnownConvolution::ranked_algorithms() const {
  return memory_->ranking.get([this] {
    std::vector<AlgoPerf> ranking = hub::rank_algorithms(convolution_);
    ranking.shrink_to_fit();
    return ranking;
  });
}

Status KnownConvolution::convolve(ConvolutionAlgo algo, const Operands& operands) const {
  // The query also proves that the descriptors and the algorithm are right.
  size_t promised = 0;
  const std::optional<Blend> blend = memory_->runner.blend_of(operands);
  if (blend && workspace_size(algo, promised) == Status::kSuccess) {
    if (const auto status = memory_->runner.run(convolution_, algo, promised, *blend, operands))
      return *status;
  }
  return hub::convolve(convolution_, algo, operands);
}

}  // namespace cudnn_shim::cudnn
