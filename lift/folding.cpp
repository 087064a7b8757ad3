#include "lift/folding.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

class Folder {
 public:
  Folder(Builder& builder, const Node& node)
      : build_(builder), op_(node.op), type_(node.type), number_(node.number), text_(node.text) {
    std::copy_n(node.arguments.begin(), std::min(node.arguments.size(), in_.size()), in_.begin());
  }

  Value fold() {
    switch (op_) {
      case Op::kPack: return pack();
      case Op::kLow:
      case Op::kHigh: return half();
      case Op::kAdd:
      case Op::kSubtract:
      case Op::kAnd:
      case Op::kOr:
      case Op::kXor: return binary();
      case Op::kNot: return inverse();
      case Op::kSelect: return selection();
      case Op::kCompare: return comparison();
      case Op::kAddCarries: return upper_sum();
      case Op::kCompareUpper: return wide_comparison();
      case Op::kOfTurns: return of_radians();
      case Op::kPure: return text_ == kAnyLogic ? logic() : kNoValue;
      default: return kNoValue;
    }
  }

 private:
  const Node& at(Value value) const { return build_.program[value]; }
  Value argument(Value value, int index) const { return at(value).arguments[index]; }
  std::optional<std::uint64_t> bits(Value value) const { return build_.bits_in(value); }
  Value constant(std::uint64_t number) { return build_.program.constant(type_, number); }

  // The 64-bit value that was taken apart into these, or kNoValue.
  Value whole_of(Value low, Value high) const {
    if (at(high).op == Op::kUpperHalf && argument(high, 1) == low) return argument(high, 0);
    const bool is_high = at(high).op == Op::kHigh || at(high).op == Op::kUpperHalf;
    if (is_high && at(low).op == Op::kLow && argument(low, 0) == argument(high, 0))
      return argument(low, 0);
    return kNoValue;
  }

  Value pack() {
    const Value low = in_[0];
    const Value high = in_[1];
    if (bits(low) && bits(high)) return constant(*bits(low) | *bits(high) << bits_of(type_) / 2);
    if (const Value whole = whole_of(low, high); whole != kNoValue) return whole;
    if (at(high).text == kShiftRightSigned && argument(high, 0) == low &&
        bits(argument(high, 1)) == 31)
      return build_.pure(type_, "cvt.s64.s32 ^0, $0", {low});
    // The two halves of a scaled index, as LEA makes them.
    if (at(low).text != kShiftLeft) return kNoValue;
    const Value index = argument(low, 0);
    const Value count = argument(low, 1);
    if (bits(count).value_or(32) >= 31 || at(high).arguments.empty() || argument(high, 0) != index)
      return kNoValue;
    if (at(high).text == kShiftRightSigned && bits(argument(high, 1)) == 32 - *bits(count))
      return build_.pure(type_, "mul.wide.s32 ^0, $0, #1",
                         {index, build_.word(1U << *bits(count))});
    if (at(high).text == kFunnelLeft && argument(high, 2) == count)
      return build_.pure(type_, "shl.b64 ^0, $0, #1",
                         {build_.pack(index, argument(high, 1)), count});
    return kNoValue;
  }

  Value half() {
    const int which = op_ == Op::kHigh ? 1 : 0;
    if (bits(in_[0])) return constant(*bits(in_[0]) >> which * bits_of(type_));
    return at(in_[0]).op == Op::kPack ? argument(in_[0], which) : kNoValue;
  }

  Value binary() {
    auto [a, b] = std::pair(in_[0], in_[1]);
    if (bits(a) && bits(b)) {
      const std::uint64_t x = *bits(a);
      const std::uint64_t y = *bits(b);
      if (op_ == Op::kAdd || op_ == Op::kSubtract) return constant(op_ == Op::kAdd ? x + y : x - y);
      return constant(op_ == Op::kAnd ? x & y : op_ == Op::kOr ? x | y : x ^ y);
    }
    if (a == b && (op_ == Op::kAnd || op_ == Op::kOr)) return a;
    if (bits(a) && op_ != Op::kSubtract) std::swap(a, b);
    if (bits(b) == 0) return op_ == Op::kAnd ? b : a;
    if (bits(b) != ones_of(type_)) return kNoValue;
    return op_ == Op::kAnd ? a : op_ == Op::kOr ? b : op_ == Op::kXor ? build_.invert(a) : kNoValue;
  }

  // ptxas 13.0 crashes on a lop3 of two zeros.
  Value logic() {
    const std::span inputs(in_.data(), 3);
    if (std::ranges::count_if(inputs, [this](Value input) { return bits(input).has_value(); }) < 2)
      return kNoValue;
    return build_.bitwise(static_cast<unsigned>(*bits(in_[3])), inputs);
  }

  Value inverse() {
    if (bits(in_[0])) return constant(~*bits(in_[0]));
    return at(in_[0]).op == Op::kNot ? argument(in_[0], 0) : kNoValue;
  }

  Value selection() {
    const Value condition = in_[0];
    const Value yes = in_[1];
    const Value no = in_[2];
    if (bits(condition)) return *bits(condition) != 0 ? yes : no;
    if (yes == no || at(no).op == Op::kUndefined) return yes;
    if (at(yes).op == Op::kUndefined) return no;
    if (at(condition).op == Op::kNot) return build_.select(argument(condition, 0), no, yes);
    if (at(yes).op == Op::kSelect && argument(yes, 0) == condition)
      return build_.select(condition, argument(yes, 1), no);
    if (at(no).op == Op::kSelect && argument(no, 0) == condition)
      return build_.select(condition, yes, argument(no, 2));
    if (type_ != Type::kPredicate) return kNoValue;
    if (bits(no) == 0) return build_.both(condition, yes);
    return bits(yes) == 1 ? build_.either(condition, no) : kNoValue;
  }

  Value comparison() {
    if (!bits(in_[0]) || !bits(in_[1])) return kNoValue;
    const Comparison how = Comparison::from(number_);
    const std::uint64_t sign = how.is_signed ? ones_of(at(in_[0]).type) / 2 + 1 : 0;
    const std::uint64_t a = *bits(in_[0]) ^ sign;
    const std::uint64_t b = *bits(in_[1]) ^ sign;
    const std::array outcomes{a<b, a == b, a <= b, a> b, a != b, a >= b};
    return build_.truth(outcomes[how.relation]);
  }

  // The terms of the low words' sum, if the predicates are all of its carries.
  std::vector<Term> low_terms(Value first, Value second) const {
    if (at(first).op != Op::kCarry || (bits(second) != 0 && at(second).op != Op::kCarry)) return {};
    std::vector<Term> terms = terms_of(at(first));
    const bool has_all = bits(second) == 0
                             ? threshold_of(at(first)) == 0 && terms.size() <= 2
                             : (at(first).number ^ at(second).number) == 1U << 8U &&
                                   terms.size() <= 3 && at(first).arguments == at(second).arguments;
    const auto is_negated = [](const Term& term) { return term.is_negated; };
    // Negated zeros alone would make one carry more than there are predicates.
    if (!has_all || (terms.size() > 1 && std::ranges::all_of(terms, is_negated))) return {};
    return terms;
  }

  bool belong_together(const Term& low, Value high) const {
    if (low.is_negated) return at(high).op == Op::kNot;
    const bool is_shifted = at(high).text == kShiftRightSigned || at(high).text == kFunnelLeft;
    return whole_of(low.value, high) != kNoValue ||
           (is_shifted && (argument(high, 0) == low.value || at(low.value).text == kShiftLeft));
  }

  // Any pairing of low and high words gives the same sum. The source's own folds best.
  Value upper_sum() {
    const auto [first, second] =
        bits(in_[3]) == 0 ? std::pair(in_[4], in_[3]) : std::pair(in_[3], in_[4]);
    if (bits(first) == 0) return build_.add(build_.add(in_[0], in_[1]), in_[2]);
    std::vector<Term> terms = low_terms(first, second);
    if (terms.empty()) return kNoValue;
    const std::vector<Term> lows = terms;
    std::vector<Value> highs(in_.begin(), in_.begin() + 3);
    std::stable_partition(highs.begin(), highs.end(),
                          [this](Value high) { return bits(high) != 0; });
    terms.resize(highs.size(), {build_.word(0)});
    for (std::size_t i = 0; i < lows.size(); ++i) {
      const auto partner =
          std::ranges::find_if(highs, [&](Value high) { return belong_together(lows[i], high); });
      if (partner != highs.end() && !belong_together(lows[i], highs[i]))
        std::swap(highs[i], *partner);
    }
    for (std::size_t i = 0; i < terms.size(); ++i)
      terms[i].value =
          build_.pack(terms[i].value, terms[i].is_negated ? build_.invert(highs[i]) : highs[i]);
    return upper_half(build_.sum(terms), first, lows);
  }

  // The low words' own sum stands just before their carry. Noting it lets `pack` find the whole.
  Value upper_half(Value whole, Value carry, const std::vector<Term>& lows) {
    constexpr Value kFarthest = 12;
    for (Value low = carry - 1; low > 0 && carry - low < kFarthest && lows.size() == 2; --low) {
      const auto [a, b] =
          lows[0].is_negated ? std::pair(lows[1], lows[0]) : std::pair(lows[0], lows[1]);
      if (at(low).op == (b.is_negated ? Op::kSubtract : Op::kAdd) &&
          at(low).arguments == std::vector{a.value, b.value})
        return build_.add_node({.op = Op::kUpperHalf,
                                .type = Type::k32,
                                .text = "mov.b64 {_, ^0}, $0",
                                .arguments = {whole, low}});
    }
    return build_.high(whole);
  }

  Value wide_comparison() {
    const Comparison upper = Comparison::from(number_);
    const Value outcome = in_[2];
    if (at(outcome).op != Op::kCompare || at(argument(outcome, 0)).type != Type::k32)
      return kNoValue;
    const Comparison lower = Comparison::from(at(outcome).number);
    const bool is_ordered =
        lower.relation != Comparison::kEqual && lower.relation != Comparison::kUnequal;
    if (lower.relation != upper.relation || (is_ordered && lower.is_signed)) return kNoValue;
    const Value a = build_.pack(argument(outcome, 0), in_[0]);
    return build_.compare(upper, a, build_.pack(argument(outcome, 1), in_[1]));
  }

  // PTX takes radians, and its compiler puts the same multiplication in front again.
  Value of_radians() {
    constexpr std::uint32_t kTurnsPerRadian = 0x3E22F983;
    const bool flushes = at(in_[0]).text.starts_with("mul.rz.ftz.f32 ");
    if (!flushes && !at(in_[0]).text.starts_with("mul.rz.f32 ")) return kNoValue;
    const int factor = bits(argument(in_[0], 0)) == kTurnsPerRadian ? 0 : 1;
    if (bits(argument(in_[0], factor)) != kTurnsPerRadian) return kNoValue;
    const std::string text =
        concat(text_.substr(0, 3), ".approx", flushes ? ".ftz" : "", ".f32 ^0, ~0");
    return build_.pure(type_, build_.program.keep(text), {argument(in_[0], 1 - factor)});
  }

  Builder& build_;
  // Copies, since the node moves when others are made.
  Op op_;
  Type type_;
  std::uint64_t number_;
  std::string_view text_;
  std::array<Value, 5> in_{};
};

}  // namespace

Value fold(Builder& builder, Value value) { return Folder(builder, builder.program[value]).fold(); }

}  // namespace cudnn_shim::lift
