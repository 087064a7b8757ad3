// Asked for more numbers than an int can count, Philox writes none and returns success. Its
// sequence does not depend on how it is divided among calls.
#include <algorithm>

#include "shim/curand/generators.h"

namespace cudnn_shim::curand {
namespace {

constexpr size_t kLongestDraw = size_t{1} << 30U;

template <class T, class... Parameters>
Status draw_by(Status (*draw)(Generator, T*, size_t, Parameters...), Generator generator, T* output,
               size_t count, Parameters... parameters) {
  if (count > kLongestDraw && output != nullptr && !is_quasi_random(generator)) {
    for (; count > kLongestDraw; count -= kLongestDraw, output += kLongestDraw)
      check(draw(generator, output, kLongestDraw, parameters...));
  }
  return draw(generator, output, count, parameters...);
}

}  // namespace

Status upgrade::draw_bits(Generator generator, unsigned* output, size_t count) {
  return draw_by(native::Generate, generator, output, count);
}

Status upgrade::draw_uniform(Generator generator, float* output, size_t count) {
  return draw_by(native::GenerateUniform, generator, output, count);
}

Status upgrade::draw_uniform_double(Generator generator, double* output, size_t count) {
  return draw_by(native::GenerateUniformDouble, generator, output, count);
}

#define DRAW_WITH_MOMENTS(T, adapter, name)                                                    \
  Status upgrade::adapter(Generator generator, T* output, size_t count, T mean, T deviation) { \
    return draw_by(native::name, generator, output, count, mean, deviation);                   \
  }
DRAW_WITH_MOMENTS(float, draw_normal, GenerateNormal)
DRAW_WITH_MOMENTS(double, draw_normal_double, GenerateNormalDouble)
DRAW_WITH_MOMENTS(float, draw_log_normal, GenerateLogNormal)
DRAW_WITH_MOMENTS(double, draw_log_normal_double, GenerateLogNormalDouble)
#undef DRAW_WITH_MOMENTS

Status upgrade::draw_poisson(Generator generator, unsigned* output, size_t count, double lambda) {
  return draw_by(native::GeneratePoisson, generator, output, count, lambda);
}

Status upgrade::draw_poisson_by(Generator generator, unsigned* output, size_t count, double lambda,
                                int method) {
  return draw_by(native::GeneratePoissonMethod, generator, output, count, lambda, method);
}

}  // namespace cudnn_shim::curand
