// Readies a gather. It lists the lanes, and widens the weights or splits them, with one scale for
// each output lane.
#include "shim/kernels/code/doubles.h"
#include "shim/kernels/code/kernels.h"
#include "shim/kernels/code/splitting.h"

namespace cudnn_shim::kernels::ptx {
namespace {

std::vector<Float> read_group(const LaneParts& output, const Int& group, const Int& tap) {
  std::vector<Float> values = registers<Float>(kGroupLanes);
  const Int first = group * kGroupLanes;
  either(
      argument(kInput.plain_lanes) < first + kGroupLanes,
      [&] {
        for (int i = 0; i < kGroupLanes; ++i)
          assign(values[i], load(weight_at({kInput, first + i}, output, tap)));
      },
      [&] {
        const Weight start = weight_at({kInput, first}, output, tap);
        for (int i = 0; i < kGroupLanes; ++i)
          assign(values[i],
                 load({start.offset + argument(kInput.weight_stride) * i, start.is_there}));
      });
  return values;
}

void list_input_lanes() {
  for_range(
      block_index() * kWeightThreads + thread_index(), argument(kArguments.gather.listed_lanes),
      block_count() * kWeightThreads,
      [](const Int& lane) { LaneTable::of(kInput, lane).put(LaneParts(kInput, lane).place()); });
}

// The threads of one output lane share these.
void for_each_group(const std::function<void(const Int& group, const Int& tap)>& visit) {
  for_range(thread_index() / kLanesOfWeightBlock,
            argument(kArguments.gather.pieces) * 2 * argument(kArguments.taps.value),
            kWeightThreads / kLanesOfWeightBlock, [&](const Int& index) {
              const auto [group, tap] = divide(index, kArguments.taps);
              visit(group, tap);
            });
}

void write_group(const Parts& parts, const Int& lane, const Int& group, const Int& tap) {
  const Gather& gather = kArguments.gather;
  const auto [tile, column] = divide(lane, gather.width);
  const auto [block, own_group] = divide(group, gather.block_groups);
  const Int step = (tile * argument(gather.blocks) + block) * argument(kArguments.taps.value) + tap;
  const Int plane_bytes = argument(gather.width.value) * kGroupBytes;
  const Long high =
      advanced(advanced(argument(gather.weights), column, kGroupBytes),
               step * argument(gather.block_groups.value) + own_group, plane_bytes * 2);
  emit("st.global.v4.b32", {at(high), parts.high});
  emit("st.global.v4.b32", {at(advanced(high, plane_bytes, 1)), parts.low});
}

}  // namespace

void write_weight_widening() {
  const Gather& gather = kArguments.gather;
  const Int lane = block_index() * kLanesOfWeightBlock + thread_index() % kLanesOfWeightBlock;
  const LaneParts output(kOutput, lane);
  list_input_lanes();
  when(thread_index() < kLanesOfWeightBlock,
       [&] { LaneTable::of(kOutput, lane).put(output.place()); });
  const Division in_tile = divide(lane, gather.width);
  for_each_group([&](const Int& group, const Int& tap) {
    const Int row =
        (in_tile.quotient * argument(gather.pieces) + group / 2) * argument(gather.width.value) +
        in_tile.remainder;
    const Long start = advanced(argument(gather.weights), row, bytes_of_doubles(kPiece));
    store_widened("global", advanced(start, group % 2, 8 * kGroupLanes),
                  read_group(output, group, tap));
  });
}

void write_weight_splitting() {
  const Gather& gather = kArguments.gather;
  const Int own = thread_index() % kLanesOfWeightBlock;
  const Int lane = block_index() * kLanesOfWeightBlock + own;
  const Bool is_first = thread_index() < kLanesOfWeightBlock;
  const Int survey = shared_memory() + own * int{sizeof(Survey)};
  emit_if(is_first, "st.shared.v2.b32", {at(survey), list({Int(0), Int(0)})});
  list_input_lanes();

  const LaneParts output(kOutput, lane);
  const RunningRange seen;
  for_each_group([&](const Int& group, const Int& tap) {
    seen.add(Range::of(read_group(output, group, tap)));
  });
  emit("bar.sync", {Int(0)});
  const Range of_warp = seen.get().across_warp(kLanesOfWeightBlock);
  when(lane_of_warp() < kLanesOfWeightBlock, [&] { of_warp.add_to("shared", survey); });
  emit("bar.sync", {Int(0)});

  const Range range = Range::load("shared", survey);
  when(is_first, [&] {
    store_at(argument(gather.weight_scales), lane, range.undoing());
    LaneTable::of(kOutput, lane).put(output.place());
  });
  const Float factor[] = {range.factor()};
  for_each_group([&](const Int& group, const Int& tap) {
    write_group(split_group(read_group(output, group, tap), factor), lane, group, tap);
  });
}

}  // namespace cudnn_shim::kernels::ptx
