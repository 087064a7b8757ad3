#include "shim/cudnn/upgrade/host_convolution.h"

#include <algorithm>
#include <climits>
#include <span>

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

// Hosts index arrays of names and timings by algorithm, so a newer number would overrun them.
ConvolutionAlgo last_known_algorithm(Direction direction) {
  struct Header {
    Version since;
    ConvolutionAlgo last[3];  // by Direction
  };
  static constexpr Header kHeaders[] = {
      {{6}, {7, 5, 6}}, {{5, 1}, {7, 5, 5}}, {{5}, {6, 4, 3}},
      {{4}, {5, 3, 3}}, {{3}, {4, 2, 3}},    {{2}, {3, 0, 0}},
  };
  const Version host = kHostGeneration == 5 ? reported_version() : Version{kHostGeneration};
  const Header* header = std::find_if(std::begin(kHeaders), std::end(kHeaders),
                                      [host](const Header& each) { return host >= each.since; });
  return header->last[static_cast<size_t>(direction)];
}

// Before generation 7, nothing but matrix products is known to have taken a stride.
bool host_had(const ConvolutionKey& key, ConvolutionAlgo algo) {
  const bool is_strided =
      std::ranges::max(std::span(key.settings.strides).first(key.settings.rank)) > 1;
  return host_knows(key.direction, algo) && (kHostGeneration >= 7 || !is_strided || algo <= 1);
}

}  // namespace

bool host_knows(Direction direction, ConvolutionAlgo algo) {
  // Generation 5.1 skips this number.
  if (kHostGeneration == 5 && direction == Direction::kBackwardFilter &&
      algo == filter_algo::kWinograd)
    return false;
  return algo <= last_known_algorithm(direction);
}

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

OwnAlgorithm HostConvolution::own_algorithm() const { return {*this, own_number(), host_had}; }

Status HostConvolution::size_of_workspace(ConvolutionAlgo algo, size_t& bytes) const {
  return algo == own_number() ? own_algorithm().workspace_size(bytes) : workspace_size(algo, bytes);
}

Status HostConvolution::run(ConvolutionAlgo algo, const Operands& operands) const {
  return algo == own_number() ? own_algorithm().convolve(operands) : convolve(algo, operands);
}

}  // namespace cudnn_shim::cudnn
