#include "shim/kernels/code/grid.h"

#include <climits>

namespace cudnn_shim::kernels::ptx {
namespace {

// The places of the fold that lie before a coordinate, as bits.
Int folds_before(const Axis& axis, const Int& distance) {
  const Int steps = max(distance, 0) + (argument(axis.fold_step.value) - 1);
  return (Int(1) << min(divide(steps, axis.fold_step).quotient, argument(axis.folds.value))) - 1;
}

// What does not exist is read from zeros, which spares a test for each value.
void read_plain(const Side& side, const Place& pixel, const LaneTable& table,
                const std::vector<Float>& values, int at_once) {
  for (int first = 0; first < std::ssize(values); first += kPiece) {
    const Int offset = offset_of(pixel, table.get(first));
    const Int unit = select(offset < 0, 0, argument(kArguments.float_bytes));
    const Long start =
        compute<Long>("selp.b64", {zeros(), float_at(argument(side.data), offset), offset < 0});
    for (int i = 0; i < kPiece; i += at_once) {
      const Value address =
          at(i == 0 ? start : advanced(start, unit, argument(side.channel_offsets[i])));
      if (at_once == 1) emit("ld.global.nc.f32", {values[first + i], address});
      if (at_once == 4) emit("ld.global.nc.v4.f32", {list(values, first + i, 4), address});
    }
  }
}

void read_listed(const Side& side, const Place& pixel, const LaneTable& table,
                 const Int& first_lane, const std::vector<Float>& values) {
  const Long start = float_at(argument(side.data), pixel.offset);
  for (int first = 0; first < std::ssize(values); first += kPiece) {
    for (int i = first; i < first + kPiece; ++i) assign(values[i], Int(0));
    when(first_lane + first < argument(side.lanes), [&] {
      for (int i = first; i < first + kPiece;) {
        for (const Place& lane : table.pair_at(i))
          emit_if(exists(pixel, lane), "ld.global.nc.f32",
                  {values[i++], at(float_at(start, lane.offset))});
      }
    });
  }
}

}  // namespace

Value place_of_argument(const void* member) {
  return at({"arguments"}, static_cast<int>(static_cast<const char*>(member) -
                                            reinterpret_cast<const char*>(&kArguments)));
}

Int argument(const int& member) {
  return compute<Int>("ld.param.b32", {place_of_argument(&member)});
}

Float argument(const float& member) {
  return compute<Float>("ld.param.b32", {place_of_argument(&member)});
}

Division divide(const Int& number, const Divisor& by) {
  const Int quotient =
      compute<Int>("mad.hi.u32", {number, argument(by.multiplier), number}) >> argument(by.shift);
  return {quotient, number - quotient * argument(by.value)};
}

Long float_at(const Long& data, const Int& offset) {
  return advanced(data, offset, argument(kArguments.float_bytes));
}

Long sum_at(const Int& slice, const Int& index, int bytes_each) {
  const Int results =
      argument(kInput.lanes) * argument(kArguments.taps.value) * argument(kOutput.lanes);
  return advanced(advanced(argument(kArguments.filter.sums), index, bytes_each), slice * bytes_each,
                  results);
}

Place pixel_at(const Side& side, const Int& index) {
  const Grid& grid = kArguments.grid;
  const auto [line, column] = divide(index, grid.pitches[2]);
  const auto [plane, row] = divide(line, grid.pitches[1]);
  const auto [volume, depth] = divide(plane, grid.pitches[0]);
  const auto [image, strip] = divide(volume, grid.strips);
  const Int on_grid[] = {depth, row, column + strip * argument(grid.strip_width)};
  Place pixel{image * argument(side.image_stride), 0};
  for (int i = 0; i < kAxes; ++i) {
    const Axis& axis = side.axes[i];
    const Int coordinate = on_grid[i] * argument(axis.stride) - argument(axis.pad);
    const Int inside = folds_before(axis, argument(axis.size.value) - coordinate) &
                       ~folds_before(axis, Int(0) - coordinate);
    pixel = {pixel.offset + coordinate * argument(axis.element_stride),
             pixel.bits | inside << argument(axis.first_bit)};
  }
  const Bool is_on_grid = (index < argument(grid.pixels)) & (column < argument(side.columns));
  return {pixel.offset, select(is_on_grid, pixel.bits, 0)};
}

Bool exists(const Place& pixel, const Place& lane) { return equal(lane.bits & ~pixel.bits, 0); }

Int offset_of(const Place& pixel, const Place& lane) {
  return select(exists(pixel, lane), pixel.offset + lane.offset, -1);
}

Float load_at(const Long& data, const Int& offset) {
  const Variable<Float> value(0.0F);
  emit_if(-1 < offset, "ld.global.f32", {value, at(float_at(data, offset))});
  return Float(Value(value));
}

void store_at(const Long& data, const Int& offset, const Float& value) {
  emit_if(-1 < offset, "st.global.f32", {at(float_at(data, offset)), value});
}

LaneParts::LaneParts(const Side& of, const Int& index)
    : side(of), is_there(index < argument(of.lanes)), channel(0), folds(kAxes, 0) {
  Division rest = divide(index, side.channels);
  channel = rest.remainder;
  for (int i = kAxes - 1; i >= 0; --i) {
    rest = divide(rest.quotient, side.axes[i].folds);
    folds[i] = rest.remainder;
  }
}

Place LaneParts::place() const {
  Place lane{channel * argument(side.channel_offsets[1]), select(is_there, 0, INT_MIN)};
  for (int i = 0; i < kAxes; ++i) {
    const Axis& axis = side.axes[i];
    lane = {lane.offset + folds[i] * argument(axis.fold_step.value) * argument(axis.element_stride),
            lane.bits | Int(1) << (argument(axis.first_bit) + folds[i])};
  }
  return lane;
}

Weight weight_at(const LaneParts& input, const LaneParts& output, const Int& tap) {
  const auto [tap_row, tap_column] = divide(tap, kArguments.window[2].taps);
  const Int taps[] = {0, tap_row, tap_column};
  Weight weight{input.channel * argument(kInput.weight_stride) +
                    output.channel * argument(kOutput.weight_stride),
                input.is_there & output.is_there};
  for (int i = 0; i < kAxes; ++i) {
    const WindowAxis& axis = kArguments.window[i];
    const Int place = argument(axis.origin) + taps[i] * argument(axis.tap_step) +
                      input.folds[i] * argument(kInput.axes[i].window_step) +
                      output.folds[i] * argument(kOutput.axes[i].window_step);
    weight = {weight.offset + place * argument(axis.element_stride),
              weight.is_there & (place < argument(axis.size))};
  }
  return weight;
}

Float load(const Weight& weight) {
  const Variable<Float> value(0.0F);
  emit_if(weight.is_there, "ld.global.nc.f32",
          {value, at(float_at(argument(kArguments.weights), weight.offset))});
  return Float(Value(value));
}

LaneTable LaneTable::of(const Side& side, const Int& first) {
  return {advanced(argument(side.table), first, int{sizeof(Lane)})};
}

Place LaneTable::get(int index) const {
  const std::vector<Int> words = registers<Int>(2);
  emit(is_shared ? "ld.shared.v2.b32" : "ld.global.nc.v2.b32",
       {list(words, 0, 2), at(address, index * int{sizeof(Lane)})});
  return {words[0], words[1]};
}

std::vector<Place> LaneTable::pair_at(int index) const {
  const std::vector<Int> words = registers<Int>(4);
  emit(is_shared ? "ld.shared.v4.b32" : "ld.global.nc.v4.b32",
       {list(words, 0, 4), at(address, index * int{sizeof(Lane)})});
  return {{words[0], words[1]}, {words[2], words[3]}};
}

void LaneTable::put(const Place& lane) const {
  emit(is_shared ? "st.shared.v2.b32" : "st.global.v2.b32",
       {at(address), list({lane.offset, lane.bits})});
}

void read(const Side& side, const Place& pixel, const LaneTable& table, const Int& first_lane,
          const std::vector<Float>& values) {
  either(
      argument(side.plain_lanes) < first_lane + static_cast<int>(values.size()),
      [&] { read_listed(side, pixel, table, first_lane, values); },
      [&] {
        either(
            equal(argument(side.is_vectorized), 0),
            [&] { read_plain(side, pixel, table, values, 1); },
            [&] { read_plain(side, pixel, table, values, 4); });
      });
}

}  // namespace cudnn_shim::kernels::ptx
