#include "shim/cudnn/backend/speed/own_choice.h"

#include "shim/cudnn/backend/algorithm_traits.h"

namespace cudnn_shim::cudnn {
namespace {

// A shorter sum in float errs less than the splitting of its terms does. The backend cuts the sums
// of a filter gradient into many short ones.
constexpr int kLeastTerms = 64;
constexpr int kLeastTermsOfFilterGradient = 1024;

// What cuDNN 9 reaches at best on one of a Hopper's multiprocessors, in a microsecond.
constexpr double kMultiplicationsAtOnce = 190e3;
constexpr double kBytesAtOnce = 23e3;

double microseconds_of_backend(const ConvolutionKey& key, const kernels::Plan& plan, size_t limit) {
  const kernels::Shape& shape = plan.shape;
  const double products =
      multiplications_in(key.y, key.w) / kMultiplicationsAtOnce / plan.target.multiprocessors;
  const double bytes = 4.0 * static_cast<double>(key.x.elements() + key.y.elements());
  const double traffic = bytes / kBytesAtOnce / plan.target.multiprocessors;
  const double plain = 10 + products + traffic;
  // Winograd's method needs a quarter of the products, on copies that are 2.25 times as large.
  const bool has_winograd = shape.w[2] == 1 && shape.w[3] == 3 && shape.w[4] == 3 &&
                            shape.strides == std::array{1, 1, 1} &&
                            shape.dilations == std::array{1, 1, 1} &&
                            2.25 * bytes <= static_cast<double>(limit);
  return has_winograd ? std::min(plain, 30 + products / 4 + 5.5 * traffic) : plain;
}

// The kernels read neighbouring pixels together.
bool has_pixels_in_a_row(const TensorShape& shape) { return shape.strides[shape.rank - 1] == 1; }

}  // namespace

std::optional<kernels::Plan> trusted_plan_for(const ConvolutionKey& key, size_t limit) {
  if (key.settings.math != MathType::kFma ||
      multiplications_in(key.y, key.w) < kLeastMultiplicationsOfOwn || !kernels::are_proven_here())
    return std::nullopt;
  std::optional<kernels::Plan> plan = own_plan_for(key, limit);
  const bool is_trusted = plan && has_pixels_in_a_row(key.x) && has_pixels_in_a_row(key.y) &&
                          terms_of(plan->shape) >= (key.direction == Direction::kBackwardFilter
                                                        ? kLeastTermsOfFilterGradient
                                                        : kLeastTerms) &&
                          plan->microseconds < microseconds_of_backend(key, *plan, limit);
  return is_trusted ? plan : std::nullopt;
}

// Its time goes by the size of its spectra.
bool is_quicker_fft(const ConvolutionKey& key, const AlgoPerf& rival, const kernels::Plan& plan) {
  constexpr double kSpectraAtOnce = 5e3;
  return succeeded(rival) && is_fft(key.direction, rival.algo) &&
         40 + static_cast<double>(rival.memory) / kSpectraAtOnce / plan.target.multiprocessors <
             plan.microseconds;
}

}  // namespace cudnn_shim::cudnn
