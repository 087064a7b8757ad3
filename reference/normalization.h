// Batch normalization and softmax on the CPU. Parameters are broadcast, which covers both modes.
#pragma once

#include "reference/array.h"

namespace cudnn_shim::reference {

struct BatchStatistics {
  BatchStatistics(const Array& x, const Dims& parameters, double epsilon);

  double count;  // of elements behind each statistic
  Array mean;
  Array variance;  // biased
  Array inverse_deviation;
};

Array inverse_deviation_of(Array variance, double epsilon);

Array normalize(Array x, const Array& mean, const Array& inverse_deviation, const Array& scale,
                const Array& bias);

struct BatchNormGradients {
  BatchNormGradients(const Array& x, const Array& dy, const Array& scale, double epsilon);

  Array dx;
  Array dscale;
  Array dbias;
};

// Over the second dimension.
Array softmax(Array x);

}  // namespace cudnn_shim::reference
