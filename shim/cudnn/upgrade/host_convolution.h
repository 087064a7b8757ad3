// A convolution as the host meant it.
#pragma once

#include "shim/cudnn/hub/own_algorithm.h"

namespace cudnn_shim::cudnn {

// Whether the host's header has that number.
bool host_knows(Direction direction, ConvolutionAlgo algo);

// The host's descriptor always holds just what the host set: it reads that back, and may share it
// between threads and data types. Precision is applied to a copy.
class HostConvolution : public KnownConvolution {
 public:
  explicit HostConvolution(const Convolution& asked);

  // Each takes its descriptors in the order of that direction's functions.
  static HostConvolution forward(Handle handle, TensorDescriptor x, FilterDescriptor w,
                                 ConvolutionDescriptor settings, TensorDescriptor y) {
    return HostConvolution({Direction::kForward, handle, x, w, settings, y});
  }
  static HostConvolution data(Handle handle, FilterDescriptor w, TensorDescriptor dy,
                              ConvolutionDescriptor settings, TensorDescriptor dx) {
    return HostConvolution({Direction::kBackwardData, handle, dx, w, settings, dy});
  }
  static HostConvolution filter(Handle handle, TensorDescriptor x, TensorDescriptor dy,
                                ConvolutionDescriptor settings, FilterDescriptor dw) {
    return HostConvolution({Direction::kBackwardFilter, handle, x, dw, settings, dy});
  }

  // These take the host's numbers, of which one may stand for our own kernels.
  Status size_of_workspace(ConvolutionAlgo algo, size_t& bytes) const;
  Status run(ConvolutionAlgo algo, const Operands& operands) const;
  ConvolutionAlgo own_number() const;
  OwnAlgorithm own_algorithm() const;

  MathType asked_math() const { return asked_math_; }
  MathType used_math() const { return used_math_; }

 private:
  struct Reading {
    ConvolutionKey key;  // with the host's precision applied
    MathType asked_math;
    bool is_changed;
  };

  static Reading read(const Convolution& asked);
  HostConvolution(const Convolution& asked, const Reading& reading);

  MathType asked_math_;
  MathType used_math_;
};

}  // namespace cudnn_shim::cudnn
