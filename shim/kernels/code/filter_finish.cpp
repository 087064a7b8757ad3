// Adds the slices of a filter gradient, and undoes their scales.
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/plain_sums.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {

// A sum is doubted if it is not finite, or so small in every slice that lost bits may count.
void write_filter_finish() {
  const Int index = block_index() * kPlainThreads + thread_index();
  const Division lanes = divide(index, kArguments.filter.input_lanes);
  const LaneParts input(kInput, lanes.remainder);
  const Division by_tap = divide(lanes.quotient, kArguments.taps);
  const LaneParts output(kOutput, by_tap.quotient);
  const Weight weight = weight_at(input, output, by_tap.remainder);
  const Variable<Float> result(0.0F);
  const Variable<Int> is_doubted(0);
  when(weight.is_there, [&] {
    constexpr int kAtOnce = 8;
    const Int slices = argument(kArguments.filter.slices);
    const Variable<Double> sum(widened(0.0F));
    const Variable<Float> size(0.0F);
    for_range(0, slices, kAtOnce, [&](const Int& first) {
      for (int i = 0; i < kAtOnce; ++i) {
        const Float part = load_at(sum_at(first + i, index), select(first + i < slices, 0, -1));
        sum.set(sum + widened(part));
        size.set(size + abs(part));
      }
    });
    const Range ranges[] = {Range::load("global", survey_at(kInput, input.channel)),
                            Range::load("global", survey_at(kOutput, output.channel))};
    const Float scales[] = {ranges[0].undoing(), ranges[1].undoing()};
    const Bool is_lossy =
        ((Int(scales[0]) | Int(scales[1])) < 0) & (0 < min(ranges[0].peak, ranges[1].peak));
    is_doubted.set(
        select(is_not_finite(size) | (is_lossy & (size < argument(kArguments.doubt))), 1, 0));
    result.set(rounded(sum * widened(abs(scales[0])) * widened(abs(scales[1]))));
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
