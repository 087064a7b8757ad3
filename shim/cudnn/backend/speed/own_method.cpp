#include "shim/cudnn/backend/speed/own_method.h"

#include <algorithm>

namespace cudnn_shim::cudnn {
namespace {

// Each is a launch of its own.
constexpr int kMostGroups = 8;

// A flat image gets a depth.
kernels::Dims with_depth(const Dimensions& values, int rank, int of_depth) {
  if (rank == 5) return {values[0], values[1], values[2], values[3], values[4]};
  return {values[0], values[1], of_depth, values[2], values[3]};
}

std::array<int, kernels::kAxes> of_axes(const Dimensions& values, int rank, int of_depth) {
  if (rank == 3) return {values[0], values[1], values[2]};
  return {of_depth, values[0], values[1]};
}

bool is_countable(const TensorShape& shape) {
  double last = 0;
  for (int axis = 0; axis < shape.rank; ++axis)
    last += (shape.dims[axis] - 1.0) * shape.strides[axis];
  return last < INT32_MAX && std::ranges::min(shape.strides) >= 0;
}

kernels::View view_of(const void* data, const TensorShape& shape) {
  return {static_cast<float*>(const_cast<void*>(data)), with_depth(shape.strides, shape.rank, 0)};
}

kernels::View view_of(const void* data, const FilterShape& shape, ConvolutionMode mode) {
  const auto [filters, channels, depth, rows, columns] = with_depth(shape.dims, shape.rank, 1);
  const int volume = depth * rows * columns;
  const bool is_channels_last = shape.format == TensorFormat::kNhwc;
  const int step = is_channels_last ? channels : 1;
  // A true convolution reads the window backwards.
  const int signed_step = mode == ConvolutionMode::kCrossCorrelation ? step : -step;
  return {
      static_cast<float*>(const_cast<void*>(data)) + (signed_step < 0 ? (volume - 1) * step : 0),
      {volume * channels, is_channels_last ? 1 : volume, rows * columns * signed_step,
       columns * signed_step, signed_step}};
}

}  // namespace

std::optional<kernels::Shape> own_shape_of(const ConvolutionKey& key) {
  const auto& [direction, device, x, y, w, settings] = key;
  constexpr DataType kFloat = DataType::kFloat;
  const int rank = x.rank;
  if (x.type != kFloat || y.type != kFloat || w.type != kFloat || settings.compute_type != kFloat ||
      (rank != 4 && rank != 5) || y.rank != rank || w.rank != rank || settings.rank != rank - 2 ||
      !is_at_most(w.format, TensorFormat::kNhwc) || settings.groups > kMostGroups ||
      int64_t{w.dims[1]} * settings.groups != x.dims[1] || w.dims[0] != y.dims[1] ||
      w.dims[0] % settings.groups != 0 || x.dims[0] != y.dims[0] || !is_countable(x) ||
      !is_countable(y))
    return std::nullopt;
  return kernels::Shape{static_cast<kernels::Pass>(direction),
                        with_depth(x.dims, rank, 1),
                        with_depth(w.dims, rank, 1),
                        with_depth(y.dims, rank, 1),
                        of_axes(settings.pads, settings.rank, 0),
                        of_axes(settings.strides, settings.rank, 1),
                        of_axes(settings.dilations, settings.rank, 1),
                        settings.groups};
}

std::optional<kernels::Plan> own_plan_for(const ConvolutionKey& key, const kernels::Room& room,
                                          kernels::Arithmetic arithmetic) {
  std::optional<kernels::Shape> shape = own_shape_of(key);
  if (!shape) return std::nullopt;
  shape->arithmetic = arithmetic;
  return kernels::plan_here(*shape, room);
}

std::optional<kernels::Activation> activation_of(const Epilogue& epilogue,
                                                 const ConvolutionKey& key) {
  if (epilogue.z_desc == nullptr || epilogue.z == nullptr || epilogue.bias_desc == nullptr ||
      epilogue.bias == nullptr || epilogue.activation == nullptr)
    return std::nullopt;
  const TensorShape z = TensorShape::of(epilogue.z_desc);
  const TensorShape bias = TensorShape::of(epilogue.bias_desc);
  ActivationMode mode{};
  NanPropagation nan{};
  double ceiling = 0;
  check(hub::GetActivationDescriptor(epilogue.activation, &mode, &nan, &ceiling));
  if (z.type != key.y.type || z.dims != key.y.dims || z.strides != key.y.strides ||
      bias.type != z.type || bias.dims[1] != z.dims[1] ||
      bias.elements() != static_cast<size_t>(z.dims[1]) || bias.strides[1] != 1)
    return std::nullopt;
  if (mode == ActivationMode::kIdentity) return kernels::Activation::kNone;
  if (mode != ActivationMode::kRelu) return std::nullopt;
  return nan == NanPropagation::kIgnore ? kernels::Activation::kRelu
                                        : kernels::Activation::kReluKeepingNan;
}

void run_own(const kernels::Kernels& kernels, const ConvolutionKey& key, Stream stream,
             const Operands& operands) {
  const auto& [first, second, result, workspace, workspace_bytes, alpha, beta, epilogue] = operands;
  const std::array<const void*, 3> by_direction[] = {
      {first, second, result}, {result, first, second}, {first, result, second}};
  const auto [x, w, y] = by_direction[static_cast<size_t>(key.direction)];
  kernels::Data data{view_of(x, key.x), view_of(w, key.w, key.settings.mode), view_of(y, key.y),
                     *static_cast<const float*>(alpha), *static_cast<const float*>(beta)};
  if (epilogue != nullptr) {
    data.addend = static_cast<const float*>(epilogue->z);
    data.bias = static_cast<const float*>(epilogue->bias);
    data.activation = activation_of(*epilogue, key).value_or(kernels::Activation::kNone);
  }
  kernels.run(stream, data, workspace);
}

}  // namespace cudnn_shim::cudnn
