#include "reference/normalization.h"

#include <algorithm>
#include <cmath>

namespace cudnn_shim::reference {

BatchStatistics::BatchStatistics(const Array& x, const Dims& parameters, double epsilon)
    : count(static_cast<double>(x.size()) / static_cast<double>(element_count(parameters))),
      mean(blend(1 / count, sum_to(x, parameters), 0, Array(parameters))) {
  Array squares = blend(-1, mean, 1, x);
  for (double& value : squares.values) value *= value / count;
  variance = sum_to(squares, parameters);
  inverse_deviation = inverse_deviation_of(variance, epsilon);
}

Array inverse_deviation_of(Array variance, double epsilon) {
  for (double& value : variance.values) value = 1 / std::sqrt(value + epsilon);
  return variance;
}

Array normalize(Array x, const Array& mean, const Array& inverse_deviation, const Array& scale,
                const Array& bias) {
  const auto at = broadcast_indices(mean.dims, x.dims);
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = (x[i] - mean[at[i]]) * inverse_deviation[at[i]] * scale[at[i]] + bias[at[i]];
  return x;
}

BatchNormGradients::BatchNormGradients(const Array& x, const Array& dy, const Array& scale,
                                       double epsilon)
    : dx(x.dims), dscale(scale.dims), dbias(sum_to(dy, scale.dims)) {
  const BatchStatistics batch(x, scale.dims, epsilon);
  const Array unit =
      normalize(x, batch.mean, batch.inverse_deviation, Array(scale.dims, 1), Array(scale.dims));
  const auto at = broadcast_indices(scale.dims, x.dims);
  for (size_t i = 0; i < x.size(); ++i) dscale[at[i]] += dy[i] * unit[i];
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t p = at[i];
    dx[i] = scale[p] * batch.inverse_deviation[p] *
            (dy[i] - (dbias[p] + unit[i] * dscale[p]) / batch.count);
  }
}

Array softmax(Array x) {
  const double largest = *std::max_element(x.values.begin(), x.values.end());
  for (double& value : x.values) value = std::exp(value - largest);
  Dims per_position = x.dims;
  per_position[1] = 1;
  const Array sums = sum_to(x, per_position);
  const auto at = broadcast_indices(per_position, x.dims);
  for (size_t i = 0; i < x.size(); ++i) x[i] /= sums[at[i]];
  return x;
}

}  // namespace cudnn_shim::reference
