#include "shim/cudnn/backend/speed/own_choice.h"

#include <algorithm>
#include <cmath>

#include "shim/cudnn/backend/algorithm_traits.h"

namespace cudnn_shim::cudnn {
namespace {

// A shorter sum in float errs less than the splitting of its terms does. The backend cuts the sums
// of a filter gradient into many short ones.
constexpr int kLeastTerms = 64;
constexpr int kLeastTermsOfFilterGradient = 1024;

// What cuDNN 9 does on one of a Hopper's multiprocessors in a microsecond: by its matrix products,
// by the products inside Winograd's method, and in bytes.
constexpr double kMultiplicationsAtOnce = 110e3;
constexpr double kWinogradMultiplicationsAtOnce = 190e3;
constexpr double kBytesAtOnce = 23e3;

double microseconds_of_backend(const ConvolutionKey& key, const kernels::Plan& plan, size_t limit) {
  const kernels::Shape& shape = plan.shape;
  // It takes 3 to 40 times as long as ours.
  if (shape.pass == kernels::Pass::kFilter && shape.x[2] > 1) return HUGE_VAL;
  const double multiplications = multiplications_in(key.y, key.w) / plan.target.multiprocessors;
  const double bytes = 4.0 * static_cast<double>(key.x.elements() + key.y.elements());
  const double traffic = bytes / kBytesAtOnce / plan.target.multiprocessors;
  // Its narrowest tile holds 32 filters.
  const double padding =
      shape.pass == kernels::Pass::kForward ? std::max(32.0 / shape.y[1], 1.0) : 1;
  const double plain = 10 + padding * multiplications / kMultiplicationsAtOnce + traffic;
  // Winograd's method needs a quarter of the products, on copies that are 2.25 times as large.
  const bool has_winograd = shape.w[2] == 1 && shape.w[3] == 3 && shape.w[4] == 3 &&
                            shape.strides == std::array{1, 1, 1} &&
                            shape.dilations == std::array{1, 1, 1} &&
                            2.25 * bytes <= static_cast<double>(limit);
  const double winograd = 90 + multiplications / 4 / kWinogradMultiplicationsAtOnce + 5.5 * traffic;
  return has_winograd ? std::min(plain, winograd) : plain;
}

// A stride or a dilation leaves the backend little but matrix products. On hard data, the worst
// element of some of those errs less than ours. tests/applications/accuracy_check.py finds them.
bool has_more_accurate_rivals(const kernels::Shape& shape) {
  if (shape.pass == kernels::Pass::kFilter) return false;
  const int stride = std::ranges::max(shape.strides);
  const int window = std::max({shape.w[2], shape.w[3], shape.w[4]});
  if (window > 1 && std::ranges::max(shape.dilations) > 1) return true;
  if (stride == 1) return false;
  if (window <= stride) return true;
  const bool has_few_channels = shape.w[1] < kernels::kPiece;
  if (shape.pass == kernels::Pass::kForward) return stride > 2 && !has_few_channels;
  return stride > 2 || shape.x[2] > 1 || has_few_channels;
}

// The kernels read neighbouring pixels together.
bool has_pixels_in_a_row(const TensorShape& shape) { return shape.strides[shape.rank - 1] == 1; }

}  // namespace

std::optional<kernels::Plan> trusted_plan_for(const ConvolutionKey& key,
                                              const kernels::Room& room) {
  if (key.settings.math != MathType::kFma ||
      multiplications_in(key.y, key.w) < kLeastMultiplicationsOfOwn || !kernels::are_proven_here())
    return std::nullopt;
  std::optional<kernels::Plan> plan = own_plan_for(key, room);
  const bool is_trusted = plan && !has_more_accurate_rivals(plan->shape) &&
                          has_pixels_in_a_row(key.x) && has_pixels_in_a_row(key.y) &&
                          terms_of(plan->shape) >= (key.direction == Direction::kBackwardFilter
                                                        ? kLeastTermsOfFilterGradient
                                                        : kLeastTerms) &&
                          plan->microseconds < microseconds_of_backend(key, *plan, room.bytes);
  return is_trusted ? plan : std::nullopt;
}

// Its time goes by the size of its spectra, unless it works in tiles.
bool is_quicker_fft(const ConvolutionKey& key, const AlgoPerf& rival, const kernels::Plan& plan) {
  constexpr double kSpectraAtOnce = 6.8e3;
  static_assert(int{data_algo::kFft} == int{filter_algo::kFft});
  const ConvolutionAlgo whole_fft =
      key.direction == Direction::kForward ? int{forward_algo::kFft} : int{data_algo::kFft};
  return succeeded(rival) && rival.algo == whole_fft &&
         20 + static_cast<double>(rival.memory) / kSpectraAtOnce / plan.target.multiprocessors <
             plan.microseconds;
}

}  // namespace cudnn_shim::cudnn
