// A convolution as the host meant it.
#pragma once

#include <optional>

#include "shim/hub/convolution.h"
#include "shim/hub/descriptors.h"

namespace cudnn_shim {

// The host's descriptor always holds just what the host set: it reads that back, and may share it
// between threads and data types. Precision is applied to a copy that lasts for one call.
class HostConvolution {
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

  const Convolution& get() const { return convolution_; }
  MathType asked_math() const { return asked_math_; }
  MathType used_math() const { return used_math_; }

 private:
  Convolution convolution_;
  std::optional<OwnedConvolution> copy_;
  MathType asked_math_{};
  MathType used_math_{};
};

}  // namespace cudnn_shim
