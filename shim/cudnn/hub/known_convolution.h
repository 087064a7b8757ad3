// A convolution whose answers are remembered. Old programs ask the same questions at every step,
// and a newer backend takes a hundred times as long to answer them.
#pragma once

#include <memory>

#include "shim/cudnn/hub/convolution.h"
#include "shim/cudnn/hub/descriptors.h"

namespace cudnn_shim::cudnn {

// Everything that can change the answer to a query.
struct ConvolutionKey {
  static ConvolutionKey of(const Convolution& convolution);

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(*this)}; }
  bool operator==(const ConvolutionKey& other) const { return bytes() == other.bytes(); }

  Direction direction;
  int device;
  TensorShape x;
  TensorShape y;
  FilterShape w;
  ConvolutionSettings settings;
};
static_assert(std::has_unique_object_representations_v<ConvolutionKey>);

struct ConvolutionHash {
  size_t operator()(const ConvolutionKey& key) const {
    return std::hash<std::string_view>()(key.bytes());
  }
};

class Runner;

// The members are those of hub/convolution.h. Everything here throws Failure.
class KnownConvolution {
 public:
  // With `has_other_settings`, the key's settings take the place of the descriptor's.
  KnownConvolution(const Convolution& convolution, const ConvolutionKey& key,
                   bool has_other_settings);

  const Convolution& get() const { return convolution_; }

  // In whole units of alignment, because Caffe cuts one allocation into pieces of this size.
  Status workspace_size(ConvolutionAlgo algo, size_t& bytes) const;
  const std::vector<AlgoPerf>& ranked_algorithms() const;
  Status convolve(ConvolutionAlgo algo, const Operands& operands) const;

  struct Memory;

 private:
  friend class OwnAlgorithm;

  const ConvolutionKey& key() const;
  int count_of_algorithms_sized(ConvolutionAlgo except) const;
  Runner& runner() const;

  Convolution convolution_;
  std::shared_ptr<Memory> memory_;
};

}  // namespace cudnn_shim::cudnn
