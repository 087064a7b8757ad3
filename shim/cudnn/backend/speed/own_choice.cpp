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
constexpr int kLeastPlacesOfWindow = 7;

// What cuDNN 9 does on one of a Hopper's multiprocessors in a microsecond: by its matrix products,
// by the products inside Winograd's method, and in bytes.
constexpr double kMultiplicationsAtOnce = 110e3;
constexpr double kWinogradMultiplicationsAtOnce = 190e3;
constexpr double kBytesAtOnce = 23e3;

// Doubles gain little on many layers, and the backend often beats its estimate by this much.
constexpr double kMostShareInDouble = 0.85;

double microseconds_of_backend(const ConvolutionKey& key, const kernels::Plan& plan, size_t limit) {
  const kernels::Shape& shape = plan.shape;
  // It takes up to 100 times as long as ours over so long a sum.
  if (shape.pass == kernels::Pass::kFilter && shape.x[2] > 1 && terms_of(shape) >= 1 << 14)
    return HUGE_VAL;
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
  const double work = multiplications / 4 / kWinogradMultiplicationsAtOnce + 5.5 * traffic;
  const double winograd =
      work + (shape.pass == kernels::Pass::kFilter ? std::min(35.0, work / 2) : 35);
  return has_winograd ? std::min(plain, winograd) : plain;
}

// A matrix product in float is almost exact where few terms count or neighbours cancel, and halves
// are not. A transform errs more there, unless its window is small or even. On other data, halves
// beat the matrix products. tests/applications/accuracy_check.py finds the exceptions.
bool is_less_accurate_than_halves(const kernels::Shape& shape, Direction direction,
                                  ConvolutionAlgo algo) {
  const int window = std::max({shape.w[2], shape.w[3], shape.w[4]});
  const int places = shape.w[2] * shape.w[3] * shape.w[4];
  if (!is_transform(direction, algo) || places < kLeastPlacesOfWindow || places % 2 == 0)
    return false;
  if (shape.pass == kernels::Pass::kFilter)
    return algo == filter_algo::kWinogradNonfused && window == 3 &&
           terms_of(shape) >= kLeastTermsOfFilterGradient;
  // The backend cuts the sums of such a data gradient short.
  const bool is_cut =
      shape.pass == kernels::Pass::kData &&
      (window > 5 || shape.w[1] < kernels::kPiece || std::ranges::max(shape.strides) > 1);
  return !is_cut && terms_of(shape) >= kLeastTerms;
}

// The kernels read neighbouring pixels together.
bool has_pixels_in_a_row(const TensorShape& shape) { return shape.strides[shape.rank - 1] == 1; }

}  // namespace

kernels::Arithmetic arithmetic_beside(const ConvolutionKey& key, std::span<const AlgoPerf> rivals) {
  const std::optional<kernels::Shape> shape = own_shape_of(key);
  const auto errs_more = [&](const AlgoPerf& rival) {
    return is_less_accurate_than_halves(*shape, key.direction, rival.algo);
  };
  return shape && std::ranges::any_of(rivals, errs_more) ? kernels::Arithmetic::kHalves
                                                         : kernels::Arithmetic::kDoubles;
}

std::optional<kernels::Plan> quicker_plan_for(const ConvolutionKey& key, const kernels::Room& room,
                                              kernels::Arithmetic arithmetic) {
  if (key.settings.math != MathType::kFma ||
      multiplications_in(key.y, key.w) < kLeastMultiplicationsOfOwn ||
      !kernels::are_proven_here(arithmetic))
    return std::nullopt;
  std::optional<kernels::Plan> plan = own_plan_for(key, room, arithmetic);
  const double share = arithmetic == kernels::Arithmetic::kDoubles ? kMostShareInDouble : 1;
  const bool is_quicker =
      plan && has_pixels_in_a_row(key.x) && has_pixels_in_a_row(key.y) &&
      plan->microseconds < share * microseconds_of_backend(key, *plan, room.bytes);
  return is_quicker ? plan : std::nullopt;
}

// Doubles seldom beat a transform that the backend prefers to its matrix products. An FFT's time
// goes by the size of its spectra, unless it works in tiles.
bool is_quicker_transform(const ConvolutionKey& key, const AlgoPerf& rival, bool is_preferred,
                          const kernels::Plan& plan) {
  constexpr double kSpectraAtOnce = 6.8e3;
  if (is_preferred && plan.variant.is_in_double) return is_transform(key.direction, rival.algo);
  return succeeded(rival) && is_fft(key.direction, rival.algo) &&
         20 + static_cast<double>(rival.memory) / kSpectraAtOnce / plan.target.multiprocessors <
             plan.microseconds;
}

}  // namespace cudnn_shim::cudnn
