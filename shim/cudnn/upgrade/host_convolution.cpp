#include "shim/cudnn/upgrade/host_convolution.h"

#include <climits>

#include "capability/gpu/machine.h"
#include "shim/core/front/host.h"
#include "shim/cudnn/hub/precision.h"
#include "shim/gpu/driver.h"
#include "support/log.h"

namespace cudnn_shim::cudnn {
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

// A descriptor takes a filter of any size, but the kernels count its elements in 32 bits: cuDNN
// 9.19 reports success and reads outside it.
void require_countable(const FilterShape& filter) {
  double elements = 1;
  for (int axis = 0; axis < filter.rank; ++axis) elements *= filter.dims[axis];
  if (elements <= INT_MAX) return;
  log::say_once(log::Level::kError,
                "a convolution's filter has 2^31 elements or more, which cuDNN cannot compute; "
                "split its output channels over several calls");
  throw Failure(Fault::kNotSupported);
}

}  // namespace

HostConvolution::Reading HostConvolution::read(const Convolution& asked) {
  require(asked.handle != nullptr);
  Reading reading{ConvolutionKey::of(asked), {}, false};
  require_countable(reading.key.w);
  ConvolutionSettings& wanted = reading.key.settings;
  reading.asked_math = wanted.math;
  if (kHostGeneration >= 8) return reading;
  const DataType data = reading.key.x.type;
  const DataType compute_type = compute_type_for(data, wanted.compute_type);
  wanted.math = math_for(data, wanted.math, settings().math);
  reading.is_changed = wanted.math != reading.asked_math || compute_type != wanted.compute_type;
  wanted.compute_type = compute_type;
  return reading;
}

HostConvolution::HostConvolution(const Convolution& asked) : HostConvolution(asked, read(asked)) {}

HostConvolution::HostConvolution(const Convolution& asked, const Reading& reading)
    : KnownConvolution(asked, reading.key, reading.is_changed),
      asked_math_(reading.asked_math),
      used_math_(reading.key.settings.math) {}

// The host's header has each, TensorFlow tries each, and none is the quickest where ours are
// offered.
ConvolutionAlgo HostConvolution::own_number() const {
  if (get().direction == Direction::kForward) return forward_algo::kGemm;
  if (get().direction == Direction::kBackwardFilter) return filter_algo::kAlgo3;
  return kHostGeneration >= 5 ? data_algo::kWinograd : data_algo::kFft;
}

Status HostConvolution::size_of_workspace(ConvolutionAlgo algo, size_t& bytes) const {
  return algo == own_number() ? own_algorithm().workspace_size(bytes) : workspace_size(algo, bytes);
}

Status HostConvolution::run(ConvolutionAlgo algo, const Operands& operands) const {
  return algo == own_number() ? own_algorithm().convolve(operands) : convolve(algo, operands);
}

}  // namespace cudnn_shim::cudnn
