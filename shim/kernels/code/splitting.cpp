#include "shim/kernels/code/splitting.h"

#include <array>

#include "shim/kernels/arguments.h"
#include "support/text.h"

namespace cudnn_shim::kernels::ptx {
namespace {

constexpr int kFractionBits = 23;

// Of the float that undoes the scaling.
Int biased_exponent(const Int& peak) { return max((peak >> kFractionBits) - 14, 1); }

Int halves_of(const Float& first, const Float& second) {
  return compute<Int>("cvt.rn.f16x2.f32", {second, first});
}

}  // namespace

Range Range::of(std::span<const Float> values) {
  // Doubling drops the sign, and is done by a less busy unit than a mask would be.
  std::array<Range, 2> chains;
  for (size_t i = 0; i < values.size(); ++i) {
    const Int doubled = Int(values[i]) * 2;
    chains[i % 2] = chains[i % 2].joined({doubled, doubled - 1});
  }
  const Range both = chains[0].joined(chains[1]);
  return {both.peak / 2, both.below_least / 2};
}

Range Range::joined(const Range& other) const {
  return {compute<Int>("max.u32", {peak, other.peak}),
          compute<Int>("min.u32", {below_least, other.below_least})};
}

Range Range::across_warp(int distance) const {
  if (distance == 32) return *this;
  const Int partner = compute<Int>("xor.b32", {lane_of_warp(), Int(distance)});
  return joined({from_lane(peak, partner), from_lane(below_least, partner)})
      .across_warp(2 * distance);
}

Range Range::load(std::string_view space, const Value& address) {
  const std::vector<Int> words = registers<Int>(2);
  emit(concat("ld.", space, ".v2.b32"), {list(words, 0, 2), at(address)});
  return {words[0], ~words[1]};
}

void Range::add_to(std::string_view space, const Value& address) const {
  const std::string instruction = concat("red.", space, ".max.u32");
  emit(instruction, {at(address), peak});
  emit(instruction, {at(address, offsetof(Survey, negated_least)), ~below_least});
}

Float Range::factor() const { return Float((254 - biased_exponent(peak)) << kFractionBits); }

// A half is normal down to 2^-14. Below 2^-100, a product may leave the normal floats.
Float Range::undoing() const {
  const Int exponent = biased_exponent(peak);
  const Bool is_lossy = is_below(below_least, max(exponent - 13, 27) << kFractionBits);
  return Float(select(is_lossy, exponent + 256, exponent) << kFractionBits);
}

void RunningRange::add(const Range& range) const {
  const Range both = get().joined(range);
  peak.set(both.peak);
  below_least.set(both.below_least);
}

Parts split_group(std::span<const Float> values, std::span<const Float> factors) {
  std::vector<Int> high;
  std::vector<Int> low;
  for (int i = 0; i < kGroupLanes; i += 2) {
    const Float first = values[i] * factors[i % factors.size()];
    const Float second = values[i + 1] * factors[(i + 1) % factors.size()];
    high.push_back(halves_of(first, second));
    const Value halves[] = {new_register(kHalfKind), new_register(kHalfKind)};
    emit("mov.b32", {list({halves[0], halves[1]}), high.back()});
    const Float taken[] = {compute<Float>("cvt.f32.f16", {halves[0]}),
                           compute<Float>("cvt.f32.f16", {halves[1]})};
    low.push_back(halves_of((first - taken[0]) * kLowFactor, (second - taken[1]) * kLowFactor));
  }
  return {list(high, 0, 4), list(low, 0, 4)};
}

void PlanesRow::store(int plane, const Value& group) const {
  const Int bytes = plane_rows * kGroupBytes;
  if (is_shared) {
    emit("st.shared.v4.b32", {at(Int(address) + bytes * plane), group});
  } else {
    emit("st.global.v4.b32", {at(advanced(Long(address), bytes, plane)), group});
  }
}

void store_pieces(std::span<const Float> values,
                  const std::function<std::vector<Float>(int first)>& factors_from,
                  const Int& pieces, const PlanesRow& row) {
  for (int piece = 0; piece * kPiece < std::ssize(values); ++piece) {
    when(piece < pieces, [&] {
      // The compiler would not move the loads of factors ahead of a store.
      std::vector<Value> planes;
      for (const int first : {piece * kPiece, piece * kPiece + kGroupLanes}) {
        const Parts parts = split_group(values.subspan(first), factors_from(first));
        planes.insert(planes.end(), {parts.high, parts.low});
      }
      for (int i = 0; i < 4; ++i) row.store(4 * piece + i, planes[i]);
    });
  }
}

}  // namespace cudnn_shim::kernels::ptx
