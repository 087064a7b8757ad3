#include "shim/kernels/code/gather_results.h"

#include "shim/kernels/code/plain_sums.h"

namespace cudnn_shim::kernels::ptx {
namespace {

// All loads of a batch come before its stores, which might be to the same place.
constexpr int kBatch = 16;

Bool has_bias() { return compute<Bool>("setp.ne.s64", {argument(kArguments.bias), Int(0)}); }

Float with_bias(const Float& value, const Int& lane) {
  const Float sum =
      value + load_at(argument(kArguments.bias), select(lane < argument(kOutput.lanes), lane, -1));
  const auto kind = compute<Int>("ld.param.b32", {place_of_argument(&kArguments.activation)});
  const auto is = [&kind](Activation one) { return equal(kind, static_cast<int>(one)); };
  emit_if(is(Activation::kRelu), "max.f32", {sum, sum, Float(0.0F)});
  emit_if(is(Activation::kReluKeepingNan), "max.NaN.f32", {sum, sum, Float(0.0F)});
  return sum;
}

class Results {
 public:
  Results(const Variant& variant, const TileSums& sums, const Int& first_pixel,
          const Int& first_lane)
      : is_in_double_(variant.is_in_double),
        width_(is_in_double_ ? argument(kArguments.gather.width.value) : Int(variant.width)),
        sums_(sums),
        totals_(sums.totals),
        first_pixel_(first_pixel),
        is_whole_(first_lane + width_ - 1 < argument(kOutput.lanes)),
        own_lane_(first_lane + Totals::first_column()) {}

  void write() const {
    std::vector<Float> scales;
    Int signs = sums_.signs;
    Float sizes[] = {0.0F, 0.0F, 0.0F, 0.0F};
    for (int i = 0; i < totals_.size(); ++i) {
      if (i % 4 == 0) {
        for (const Float& scale : scales_at(own_lane_, Totals::column_of(i)))
          signs = signs | Int(scales.emplace_back(scale));
      }
      sizes[i % 4] = sizes[i % 4] + abs(totals_[i]);
    }
    const Bool may_doubt =
        any_lane(is_not_finite(sizes[0] + sizes[1] + sizes[2] + sizes[3]) | (signs < 0));
    const Bool is_plain = is_whole_ & (0 < argument(kArguments.gather.is_output_plain));
    either(
        is_plain & !may_doubt, [&] { write_plainly(scales); }, [&] { write_with_care(may_doubt); });
  }

 private:
  // Of two neighbouring lanes.
  std::vector<Float> scales_at(const Int& lane, int further) const {
    if (is_in_double_) return {1.0F, 1.0F};
    std::vector<Float> scales = registers<Float>(2);
    emit("ld.global.nc.v2.f32",
         {list(scales, 0, 2),
          at(float_at(argument(kArguments.gather.weight_scales), lane), further * 4)});
    return scales;
  }

  // Each run of neighbours in memory costs the same, so pairs of threads swap a row for two
  // columns. A store then covers sixteen pixels of two lanes, not eight of four.
  void write_plainly(const std::vector<Float>& scales) const {
    const Int row = thread_index() % 2;
    const Bool is_second = 0 < row;
    const Int offset = offset_of(pixel_at(kOutput, first_pixel_ + row * 8),
                                 LaneParts(kOutput, own_lane_ - row * 2).place());
    const Long start = float_at(argument(kOutput.data), offset);
    for (int group = 0; group < totals_.size(); group += 4) {
      const Bool is_there = (-1 < offset) & (group / kBatch * kBatch * 2 < width_);
      for (const int i : {group, group + 1}) {
        const Float& scale = scales[i / 4 * 2 + i % 2];
        const Int upper(totals_[i] * scale);
        const Int lower(totals_[i + 2] * scale);
        const Int taken = from_neighbour(select(is_second, upper, lower));
        const auto store = [&](int column, const Int& result) {
          emit_if(is_there, "st.global.f32",
                  {at(float_at(start, argument(kOutput.channel_offsets[1]) * column)), result});
        };
        store(Totals::column_of(i), select(is_second, taken, upper));
        store(Totals::column_of(i) + 2, select(is_second, lower, taken));
      }
    }
  }

  // It is doubted if it is not finite, or so small that lost bits may count.
  Bool is_doubted(int i, const Float& scale) const {
    const Float limit = argument(kArguments.doubt) * sums_.largest_scales[Totals::row_of(i)];
    return is_not_finite(totals_[i]) |
           (((sums_.signs | Int(scale)) < 0) & (abs(totals_[i]) < limit));
  }

  // The first totals, as those of the lanes from this one on. Returns a bit for each that is left.
  Int write_batch(std::span<const Place> pixels, const Int& lane, const Bool& may_doubt) const {
    std::vector<Int> offsets;
    std::vector<Float> scales;
    std::vector<Float> results;
    for (int pair = 0; pair < kBatch; pair += 4) {
      const std::vector<Float> own_scales = scales_at(lane, Totals::column_of(pair));
      const std::vector<Place> lanes =
          LaneTable::of(kOutput, lane).pair_at(Totals::column_of(pair));
      for (int i = pair; i < pair + 4; ++i) {
        offsets.push_back(offset_of(pixels[Totals::row_of(i)], lanes[i % 2]));
        scales.push_back(own_scales[i % 2]);
        results.push_back(totals_[i] * abs(scales[i]) * argument(kArguments.alpha));
      }
    }
    const Variable<Int> doubted(0);
    when(may_doubt, [&] {
      for (int i = 0; i < kBatch; ++i) {
        const Bool is_left = (-1 < offsets[i]) & is_doubted(i, scales[i]);
        doubted.set(doubted | select(is_left, 1 << i, 0));
        assign(offsets[i], select(is_left, -1, offsets[i]));
      }
    });
    when(has_addend(), [&] {
      for (int i = 0; i < kBatch; ++i)
        assign(results[i], multiply_add(load_at(argument(kArguments.addend), offsets[i]),
                                        argument(kArguments.beta), results[i]));
    });
    when(has_bias(), [&] {
      for (int i = 0; i < kBatch; ++i)
        assign(results[i], with_bias(results[i], lane + Totals::column_of(i)));
    });
    for (int i = 0; i < kBatch; ++i) store_at(argument(kOutput.data), offsets[i], results[i]);
    return Int(Value(doubted));
  }

  void write_with_care(const Bool& may_doubt) const {
    const Place pixels[] = {pixel_at(kOutput, first_pixel_), pixel_at(kOutput, first_pixel_ + 8)};
    const Variable<Long> doubted(Long(Int(0)));
    for_range(0, width_ / 2, kBatch, [&](const Int& first) {
      const auto left =
          compute<Long>("cvt.u64.u32", {write_batch(pixels, own_lane_ + first * 2, may_doubt)});
      emit("or.b64", {doubted, doubted, compute<Long>("shl.b64", {left, first})});
      // A loop cannot choose its registers, so the next batch moves up.
      for (int i = kBatch; i < totals_.size(); ++i) assign(totals_[i - kBatch], totals_[i]);
    });
    for_each_wish(
        [&] {
          return compute<Bool>("setp.ne.s64", {doubted, Int(0)});
        },
        [&](const Int& owner) {
          const auto i = compute<Int>("bfind.u64", {doubted});
          const Int pixel = from_lane(first_pixel_ + i / 2 % 2 * 8, owner);
          const Int lane = from_lane(own_lane_ + i / 4 * 8 + i % 2, owner);
          const Float sum = plain_gather(pixel, lane);
          when(equal(lane_of_warp(), owner), [&] {
            const Int offset =
                offset_of(pixel_at(kOutput, pixel), LaneParts(kOutput, lane).place());
            const Float result = blended(sum, offset);
            when(has_bias(), [&] { assign(result, with_bias(result, lane)); });
            store_at(argument(kOutput.data), offset, result);
            emit("xor.b64", {doubted, doubted, compute<Long>("shl.b64", {Int(1), i})});
          });
        });
  }

  bool is_in_double_;
  Int width_;
  const TileSums& sums_;
  const Totals& totals_;
  Int first_pixel_;
  Bool is_whole_;
  Int own_lane_;
};

}  // namespace

void write_results(const Variant& variant, const TileSums& sums, const Int& first_pixel,
                   const Int& first_lane) {
  Results(variant, sums, first_pixel, first_lane).write();
}

}  // namespace cudnn_shim::kernels::ptx
