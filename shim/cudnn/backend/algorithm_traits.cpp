#include "shim/cudnn/backend/algorithm_traits.h"

#include <algorithm>
#include <span>

namespace cudnn_shim::cudnn {
namespace {

enum class Technique {
  kGemm,
  kAtomicGemm,
  kFft,
  kFftTiling,
  kWinograd,
  kWinogradNonfused,
  kUnimplemented
};

// Indexed by algorithm.
std::span<const Technique> techniques_of(Direction direction) {
  using enum Technique;
  static constexpr Technique kForward[] = {kGemm, kGemm,      kGemm,     kUnimplemented,
                                           kFft,  kFftTiling, kWinograd, kWinogradNonfused};
  static constexpr Technique kData[] = {kAtomicGemm, kGemm,     kFft,
                                        kFftTiling,  kWinograd, kWinogradNonfused};
  static constexpr Technique kFilter[] = {
      kAtomicGemm, kGemm, kFft, kAtomicGemm, kUnimplemented, kWinogradNonfused, kFftTiling};
  if (direction == Direction::kForward) return kForward;
  if (direction == Direction::kBackwardData) return kData;
  return kFilter;
}

Technique technique_of(Direction direction, ConvolutionAlgo algo) {
  const auto techniques = techniques_of(direction);
  return static_cast<size_t>(algo) < techniques.size() ? techniques[static_cast<size_t>(algo)]
                                                       : Technique::kUnimplemented;
}

bool all_ones(const Dimensions& values, int count) {
  return std::all_of(values.begin(), values.begin() + count, [](int value) { return value == 1; });
}

bool is_square(const FilterShape& filter, int side) {
  return filter.rank == 4 && filter.dims[2] == side && filter.dims[3] == side;
}

}  // namespace

int algorithm_count(Direction direction) {
  return static_cast<int>(techniques_of(direction).size());
}

bool is_deterministic(Direction direction, ConvolutionAlgo algo) {
  return technique_of(direction, algo) != Technique::kAtomicGemm;
}

bool is_transform(Direction direction, ConvolutionAlgo algo) {
  const Technique technique = technique_of(direction, algo);
  return technique != Technique::kGemm && technique != Technique::kAtomicGemm;
}

bool is_fft(Direction direction, ConvolutionAlgo algo) {
  return technique_of(direction, algo) == Technique::kFft;
}

double multiplications_in(const TensorShape& y, const FilterShape& w) {
  auto count = static_cast<double>(y.elements());
  for (int axis = 1; axis < w.rank; ++axis) count *= w.dims[axis];
  return count;
}

bool was_ever_supported(const Convolution& convolution, ConvolutionAlgo algo) {
  const auto settings = ConvolutionSettings::of(convolution.settings);
  const auto filter = FilterShape::of(convolution.w);
  const bool undilated = all_ones(settings.dilations, settings.rank);
  const bool dense = undilated && all_ones(settings.strides, settings.rank);
  switch (technique_of(convolution.direction, algo)) {
    case Technique::kGemm:
    case Technique::kAtomicGemm: return true;
    case Technique::kFft: return dense;
    case Technique::kFftTiling: return undilated;
    case Technique::kWinograd: return dense && is_square(filter, 3);
    case Technique::kWinogradNonfused:
      return dense && (is_square(filter, 3) || is_square(filter, 5));
    case Technique::kUnimplemented: break;
  }
  return false;
}

bool is_inaccurate(const Convolution& convolution, ConvolutionAlgo algo) {
  return technique_of(convolution.direction, algo) == Technique::kWinogradNonfused &&
         !is_square(FilterShape::of(convolution.w), 3);
}

// The Tensor Core kernels of 8.9.7 give a wrong data gradient when strides meet dilation.
bool is_miscomputed(const Convolution& convolution) {
  if (convolution.direction != Direction::kBackwardData || loaded_backend().generation() != 8)
    return false;
  const auto settings = ConvolutionSettings::of(convolution.settings);
  return settings.math != MathType::kFma && !all_ones(settings.strides, settings.rank) &&
         !all_ones(settings.dilations, settings.rank);
}

}  // namespace cudnn_shim::cudnn
