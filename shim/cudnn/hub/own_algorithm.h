// Our kernels as one of a convolution's algorithms. They take over one of the host's numbers, but
// only for a convolution about which the host has asked what is quickest.
#pragma once

#include <functional>
#include <optional>

#include "shim/cudnn/hub/known_convolution.h"

namespace cudnn_shim::kernels {
class Kernels;
}

namespace cudnn_shim::cudnn {

// Everything here throws Failure.
class OwnAlgorithm {
 public:
  // Whether the host's own cuDNN had that algorithm for such a convolution.
  using Knowledge = bool (*)(const ConvolutionKey& key, ConvolutionAlgo algo);

  OwnAlgorithm(const KnownConvolution& convolution, ConvolutionAlgo number, Knowledge host_had)
      : convolution_(convolution), number_(number), host_had_(host_had) {}

  // Each puts ours in its place among the backend's results, if it keeps to the limit. The first
  // returns whether it did.
  bool add_by_heuristics(std::vector<AlgoPerf>& results, size_t limit) const;
  // Without operands, it takes memory for them as the backend does.
  void add_by_timing(std::vector<AlgoPerf>& results, const Operands* operands) const;
  // From now on the number keeps to this limit, whatever runs under it.
  void promise(size_t limit) const;
  // For a host that takes a list, and may hold it to a limit that we are not told.
  void promise_little() const;

  // As KnownConvolution's, for that number.
  Status workspace_size(size_t& bytes) const;
  Status convolve(const Operands& operands) const;

  // The host may now hold a number that stands for our kernels, and use it on any convolution.
  static void note_number_in_use();

 private:
  using KernelsPointer = std::shared_ptr<const kernels::Kernels>;

  bool may_be_offered() const;
  std::vector<AlgoPerf> rivals_within(size_t limit) const;
  KernelsPointer kernels_within(size_t limit) const;
  KernelsPointer kernels_if_asked(size_t limit) const;
  AlgoPerf result_for(const kernels::Kernels& kernels) const;
  void replace(std::vector<AlgoPerf>& results, const AlgoPerf& own,
               const std::function<bool(const AlgoPerf&)>& is_quicker) const;
  std::optional<float> milliseconds_of(const kernels::Kernels& kernels,
                                       const Operands* operands) const;
  ConvolutionAlgo backends_number() const;

  const KnownConvolution& convolution_;
  ConvolutionAlgo number_;
  Knowledge host_had_;
};

}  // namespace cudnn_shim::cudnn
