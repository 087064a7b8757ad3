// Readies a filter gradient. Its sum runs over pixels, so each channel needs one scale for them
// all.
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {
namespace {

Int survey_block_count(const Side& side) {
  return (argument(side.channels.value) + (kGroupLanes - 1)) / kGroupLanes *
         argument(side.survey_blocks.value);
}

Int offset_in_tensor(const Side& side, const Int& pixel) {
  Division rest{pixel, 0};
  Int offset = 0;
  for (int i = kAxes - 1; i >= 0; --i) {
    rest = divide(rest.quotient, side.axes[i].size);
    offset = offset + rest.remainder * argument(side.axes[i].element_stride);
  }
  return offset + rest.quotient * argument(side.image_stride);
}

// Beyond the last pixel or channel, that one is read again.
void survey(const Side& side, const Int& block) {
  const auto [group, part] = divide(block, side.survey_blocks);
  const Int pixels = argument(side.survey_pixels);
  std::vector<Int> channels;
  channels.reserve(kGroupLanes);
  for (int i = 0; i < kGroupLanes; ++i)
    channels.push_back(min(group * kGroupLanes + i, argument(side.channels.value) - 1));
  const RunningRange seen[kGroupLanes];
  for_range(part * kPixelsOfSurveyBlock, pixels,
            argument(side.survey_blocks.value) * kPixelsOfSurveyBlock, [&](const Int& first) {
              std::vector<Float> values[kGroupLanes];
              for (int own = 0; own < kPixelsOfSurveyBlock; own += kPlainThreads) {
                const Int offset =
                    offset_in_tensor(side, min(first + own + thread_index(), pixels - 1));
                const Long start = float_at(argument(side.data), offset);
                for (int i = 0; i < kGroupLanes; ++i)
                  values[i].push_back(compute<Float>(
                      "ld.global.nc.f32",
                      {at(float_at(start, channels[i] * argument(side.channel_offsets[1])))}));
              }
              for (int i = 0; i < kGroupLanes; ++i) seen[i].add(Range::of(values[i]));
            });
  Range own;
  Int channel = 0;
  for (int i = 0; i < kGroupLanes; ++i) {
    const Bool is_own = equal(lane_of_warp(), i);
    const auto peak = compute<Int>("redux.sync.max.u32", {seen[i].peak, Int(-1)});
    const auto least = compute<Int>("redux.sync.min.u32", {seen[i].below_least, Int(-1)});
    own = {select(is_own, peak, own.peak), select(is_own, least, own.below_least)};
    channel = select(is_own, channels[i], channel);
  }
  when(lane_of_warp() < kGroupLanes, [&] { own.add_to("global", survey_at(side, channel)); });
}

}  // namespace

void write_survey() {
  const Int of_input = survey_block_count(kInput);
  either(
      block_index() < of_input, [] { survey(kInput, block_index()); },
      [&] { survey(kOutput, block_index() - of_input); });
}

}  // namespace cudnn_shim::kernels::ptx
