#include "shim/kernels/code/plain_sums.h"

namespace cudnn_shim::kernels::ptx {
namespace {

struct Term {
  Bool is_there;
  Float first;
  Float second;
};

// A training that has diverged sends every sum here, so the first NaN ends it.
Float sum_of(const Int& count, const std::function<Term(const Int& index)>& term_at) {
  const Variable<Double> sum(widened(0.0F));
  const Variable<Int> done(0);
  repeat_until([&] {
    const Int index = done + lane_of_warp();
    const Term term = term_at(index);
    emit_if(term.is_there & (index < count), "fma.rn.f64",
            {sum, widened(term.first), widened(term.second), sum});
    done.set(done + 32);
    return any_lane(compute<Bool>("setp.nan.f64", {sum, sum})) | !(done < count);
  });
  return rounded(warp_sum(sum));
}

}  // namespace

Float plain_gather(const Int& pixel, const Int& output_lane) {
  const LaneParts output(kOutput, output_lane);
  const WindowAxis* window = kArguments.window;
  const Divisor& taps = kArguments.taps;
  return sum_of(argument(kInput.lanes) * argument(taps.value), [&](const Int& index) {
    const auto [lane, tap] = divide(index, taps);
    const auto [row, column] = divide(tap, window[2].taps);
    const LaneParts input(kInput, lane);
    const Int shift = row * argument(window[1].tap_shift) + column * argument(window[2].tap_shift);
    const Int offset = offset_of(pixel_at(kInput, pixel + shift), input.place());
    const Weight weight = weight_at(input, output, tap);
    return Term{weight.is_there & (-1 < offset), load_at(argument(kInput.data), offset),
                load(weight)};
  });
}

Float plain_filter_gradient(const Int& input_lane, const Int& output_lane, const Int& tap) {
  const Place input = LaneParts(kInput, input_lane).place();
  const Place output = LaneParts(kOutput, output_lane).place();
  return sum_of(argument(kArguments.grid.pixels), [&](const Int& pixel) {
    const Int first =
        offset_of(pixel_at(kInput, pixel + tap * argument(kArguments.window[2].tap_shift)), input);
    const Int second = offset_of(pixel_at(kOutput, pixel), output);
    return Term{-1 < min(first, second), load_at(argument(kInput.data), first),
                load_at(argument(kOutput.data), second)};
  });
}

void for_each_wish(const std::function<Bool()>& wants,
                   const std::function<void(const Int&)>& visit) {
  repeat_while([&] { return any_lane(wants()); },
               [&] {
                 const auto lanes = compute<Int>("vote.sync.ballot.b32", {wants(), Int(-1)});
                 visit(compute<Int>("bfind.u32", {lanes}));
               });
}

Bool has_addend() {
  return compute<Bool>("setp.neu.f32", {argument(kArguments.beta), Float(0.0F)});
}

Float blended(const Float& sum, const Int& offset) {
  const Variable<Float> result(sum * argument(kArguments.alpha));
  when(has_addend(), [&] {
    const Float addend = load_at(float_at(argument(kArguments.addend), offset), 0);
    result.set(multiply_add(addend, argument(kArguments.beta), result));
  });
  return Float(Value(result));
}

}  // namespace cudnn_shim::kernels::ptx
