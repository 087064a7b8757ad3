#include "shim/upgrade/host_convolution.h"

#include "capability/machine.h"
#include "shim/host.h"
#include "shim/hub/device.h"
#include "shim/hub/precision.h"

namespace cudnn_shim {
namespace {

DataType compute_type_for(DataType data, DataType asked) {
  // Up to generation 6 there are setters without a compute type, which leave float.
  if (kHostGeneration <= 6 && asked == DataType::kFloat) {
    if (data == DataType::kDouble) return DataType::kDouble;
    if (data == DataType::kInt8 || data == DataType::kInt8x4) return DataType::kInt32;
  }
  if (data == DataType::kHalf && asked == DataType::kHalf &&
      has_slow_half_arithmetic(current_capability())) {
    return DataType::kFloat;
  }
  return asked;
}

}  // namespace

HostConvolution::HostConvolution(const Convolution& asked) : convolution_(asked) {
  require(asked.handle != nullptr);
  if (kHostGeneration >= 8) return;
  ConvolutionSettings wanted = ConvolutionSettings::of(asked.settings);
  const DataType data = TensorShape::of(asked.x).type;
  const DataType compute_type = compute_type_for(data, wanted.compute_type);
  asked_math_ = wanted.math;
  used_math_ = math_for(data, asked_math_, settings().math);
  if (used_math_ == asked_math_ && compute_type == wanted.compute_type) return;
  wanted.math = used_math_;
  wanted.compute_type = compute_type;
  convolution_.settings = copy_.emplace(wanted.describe()).get();
}

}  // namespace cudnn_shim
