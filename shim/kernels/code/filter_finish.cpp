// Adds the slices of a filter gradient, and undoes their scales.
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/plain_sums.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {
namespace {

struct Slices {
  Variable<Double> sum{widened(0.0F)};
  Variable<Float> size{0.0F};  // only of floats
};

Slices slices_at(const Int& index, bool are_doubles) {
  constexpr int kAtOnce = 8;
  const Int count = argument(kArguments.filter.slices);
  Slices slices;
  for_range(0, count, kAtOnce, [&](const Int& first) {
    for (int i = 0; i < kAtOnce; ++i) {
      const Bool is_there = first + i < count;
      if (are_doubles) {
        const Variable<Double> part(widened(0.0F));
        emit_if(is_there, "ld.global.f64", {part, at(sum_at(first + i, index, sizeof(double)))});
        slices.sum.set(slices.sum + part);
      } else {
        const Float part =
            load_at(sum_at(first + i, index, sizeof(float)), select(is_there, 0, -1));
        slices.sum.set(slices.sum + widened(part));
        slices.size.set(slices.size + abs(part));
      }
    }
  });
  return slices;
}

}  // namespace

// A sum is doubted if it is not finite, or so small in every slice that lost bits may count.
void write_filter_finish(const Variant& variant) {
  const Int index = block_index() * kPlainThreads + thread_index();
  const Division lanes = divide(index, kArguments.filter.input_lanes);
  const LaneParts input(kInput, lanes.remainder);
  const Division by_tap = divide(lanes.quotient, kArguments.taps);
  const LaneParts output(kOutput, by_tap.quotient);
  const Weight weight = weight_at(input, output, by_tap.remainder);
  const Variable<Float> result(0.0F);
  const Variable<Int> is_doubted(0);
  when(weight.is_there, [&] {
    const Slices slices = slices_at(index, variant.is_in_double);
    if (variant.is_in_double) {
      result.set(rounded(slices.sum));
      is_doubted.set(select(is_not_finite(result), 1, 0));
      return;
    }
    const Range ranges[] = {Range::load("global", survey_at(kInput, input.channel)),
                            Range::load("global", survey_at(kOutput, output.channel))};
    const Float scales[] = {ranges[0].undoing(), ranges[1].undoing()};
    const Bool is_lossy =
        ((Int(scales[0]) | Int(scales[1])) < 0) & (0 < min(ranges[0].peak, ranges[1].peak));
    is_doubted.set(
        select(is_not_finite(slices.size) | (is_lossy & (slices.size < argument(kArguments.doubt))),
               1, 0));
    result.set(rounded(slices.sum * widened(abs(scales[0])) * widened(abs(scales[1]))));
  });
  for_each_wish([&] { return 0 < is_doubted; },
                [&](const Int& owner) {
                  const Float sum = plain_filter_gradient(from_lane(lanes.remainder, owner),
                                                          from_lane(by_tap.quotient, owner),
                                                          from_lane(by_tap.remainder, owner));
                  when(equal(lane_of_warp(), owner), [&] {
                    result.set(sum);
                    is_doubted.set(0);
                  });
                });
  when(weight.is_there, [&] {
    store_at(float_at(argument(kArguments.weights), weight.offset), 0,
             blended(result, weight.offset));
  });
}

}  // namespace cudnn_shim::kernels::ptx
