#include "tests/lift/emulator/numbers.h"

#include <cfenv>
#include <cmath>

namespace cudnn_shim::test::emulator {
namespace {

struct Shape {
  explicit Shape(Format format)
      : fraction(format.kind == 'g'  ? 7
                 : format.bits == 16 ? 10
                 : format.bits == 32 ? 23
                                     : 52),
        bias((1 << (format.bits - fraction - 2)) - 1),
        sign(Bits{1} << (format.bits - 1)),
        infinity(static_cast<Bits>(2 * bias + 1) << fraction) {}

  int fraction;
  int bias;
  Bits sign;
  Bits infinity;
};

int rounding_of(const Statement& statement) {
  if (statement.has("rz") || statement.has("rzi")) return FE_TOWARDZERO;
  if (statement.has("rm") || statement.has("rmi")) return FE_DOWNWARD;
  return statement.has("rp") || statement.has("rpi") ? FE_UPWARD : FE_TONEAREST;
}

Real rounded(Real value, int mode) {
  if (mode == FE_TOWARDZERO) return std::trunc(value);
  return mode == FE_DOWNWARD ? std::floor(value)
         : mode == FE_UPWARD ? std::ceil(value)
                             : std::nearbyint(value);
}

// Rounded to odd, so that rounding it again to a narrower format gives the right result.
template <class Operation>
Real to_odd(int final_mode, Operation operation) {
  std::fesetround(FE_DOWNWARD);
  const volatile Real below = operation();
  std::fesetround(FE_UPWARD);
  const volatile Real above = operation();
  std::fesetround(FE_TONEAREST);
  // An exact zero's sign depends on the mode.
  if (below == above) return final_mode == FE_DOWNWARD ? below : above;
  int exponent = 0;
  return std::fmod(std::ldexp(std::frexp(below, &exponent), 64), 2) != 0 ? below : above;
}

Real extreme(const Statement& statement, Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return statement.has("NaN") ? NAN : std::isnan(a) ? b : a;
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == (statement.name == "min") ? a : b;
}

Real function_of(const Statement& statement, const volatile Real* x) {
  const std::string& name = statement.name;
  const int mode = rounding_of(statement);
  if (name == "add") return to_odd(mode, [x] { return x[0] + x[1]; });
  if (name == "sub") return to_odd(mode, [x] { return x[0] - x[1]; });
  if (name == "mul") return to_odd(mode, [x] { return x[0] * x[1]; });
  if (name == "fma" && statement.formats[0].bits < 64)
    return to_odd(mode, [x] { return x[0] * x[1] + x[2]; });
  if (name == "fma") return to_odd(mode, [x] { return std::fma(x[0], x[1], x[2]); });
  if (name == "div") return to_odd(mode, [x] { return x[0] / x[1]; });
  if (name == "rcp") return to_odd(mode, [x] { return 1 / x[0]; });
  if (name == "sqrt") return to_odd(mode, [x] { return std::sqrt(x[0]); });
  if (name == "min" || name == "max") return extreme(statement, x[0], x[1]);
  if (name == "abs") return std::abs(x[0]);
  if (name == "neg") return -x[0];
  if (name == "rsqrt") return 1 / std::sqrt(x[0]);
  if (name == "ex2") return std::exp2(x[0]);
  if (name == "lg2") return std::log2(x[0]);
  if (name == "sin") return std::sin(x[0]);
  if (name == "cos") return std::cos(x[0]);
  if (name == "tanh") return std::tanh(x[0]);
  throw Fault("unknown instruction " + statement.text);
}

Bits one_result(const Statement& statement, Format format, std::array<Bits, 3> in) {
  // Both take and give only the upper word of a double.
  const bool is_coarse = format.bits == 64 && statement.has("approx") && statement.has("ftz");
  const Bits kept = is_coarse ? ~Bits{0} << 32U : ~Bits{0};
  // With or without .ftz, these compile to the same instructions.
  const bool flushes = statement.has("ftz") || statement.name == "sin" || statement.name == "cos";
  Real x[3];
  for (std::size_t i = 0; i < in.size(); ++i) x[i] = real_of(format, in[i] & kept, flushes);
  return bits_of(statement, format, function_of(statement, x)) & kept;
}

Bits to_integer(Format format, Real value, bool nan_gives_zero) {
  if (std::isnan(value)) return nan_gives_zero ? 0 : extended(Bits{1} << (format.bits - 1), format);
  const Real range = std::ldexp(1.0L, format.bits);
  if (format.kind == 's')
    return static_cast<std::int64_t>(std::clamp(value, -range / 2, range / 2 - 1));
  return static_cast<Bits>(std::clamp(value, 0.0L, range - 1));
}

}  // namespace

Real real_of(Format format, Bits bits, bool flushes) {
  const Shape shape(format);
  const Bits magnitude = bits & (shape.sign - 1);
  const int exponent = static_cast<int>(magnitude >> shape.fraction);
  const Bits significand = low_bits(bits, shape.fraction) | static_cast<Bits>(exponent != 0)
                                                                << shape.fraction;
  Real value = std::ldexp(static_cast<Real>(significand),
                          std::max(exponent, 1) - shape.bias - shape.fraction);
  if (magnitude >= shape.infinity) value = magnitude == shape.infinity ? INFINITY : NAN;
  if (flushes && exponent == 0) value = 0;
  return (bits & shape.sign) != 0 ? -value : value;
}

Bits bits_of(const Statement& statement, Format format, Real value) {
  const Shape shape(format);
  if (statement.has("sat")) value = value > 0 ? std::min(value, 1.0L) : 0;
  if (statement.has("relu") && value <= 0) value = 0;
  if (std::isnan(value)) return format.bits == 64 ? Bits{0xFFF8} << 48U : shape.sign - 1;
  const Bits sign = std::signbit(value) ? shape.sign : 0;
  if (std::isinf(value) || value == 0) return sign | (value == 0 ? 0 : shape.infinity);
  const int mode = rounding_of(statement);
  const int exponent = std::clamp(std::ilogb(value), 1 - shape.bias, shape.bias);
  const Real units = std::min(std::abs(rounded(std::ldexp(value, shape.fraction - exponent), mode)),
                              std::ldexp(2.0L, shape.fraction));
  const Bits magnitude =
      (static_cast<Bits>(exponent + shape.bias - 1) << shape.fraction) + static_cast<Bits>(units);
  const bool may_overflow = mode == FE_TONEAREST || mode == (sign != 0 ? FE_DOWNWARD : FE_UPWARD);
  if (magnitude >= shape.infinity) return sign | (shape.infinity - (may_overflow ? 0 : 1));
  const bool flushes = statement.has("ftz") && (statement.name != "cvt" || format.bits == 32);
  return sign | (flushes && magnitude >> shape.fraction == 0 ? 0 : magnitude);
}

Bits float_arithmetic(const Statement& statement, const Bits* in) {
  const Format format = statement.formats[0];
  const Bits lower = one_result(statement, format, {in[0], in[1], in[2]});
  return format.is_pair
             ? lower | one_result(statement, format, {in[0] >> 16U, in[1] >> 16U, in[2] >> 16U})
                           << 16U
             : lower;
}

Bits add_floats(Format format, Bits a, Bits b, bool flushes) {
  Statement sum;
  sum.name = "add";
  sum.formats = {format};
  if (flushes) sum.modifiers = {"ftz"};
  const Bits in[] = {a, b, 0};
  return float_arithmetic(sum, in);
}

Bits convert(const Statement& statement, const Bits* in) {
  const Format to = statement.formats.at(0);
  const Format from = statement.formats.at(1);
  if (!to.is_float() && !from.is_float() && !statement.has("sat"))
    return extended(extended(in[0], from), to);
  const auto value_of = [&](Bits bits) -> Real {
    if (from.is_float()) return real_of(from, bits, statement.has("ftz") && from.bits == 32);
    if (from.kind == 's') return sign_extended(bits, from.bits);
    return extended(bits, from);
  };
  Real value = value_of(in[0]);
  if (statement.has("rni") || statement.has("rzi") || statement.has("rmi") || statement.has("rpi"))
    value = rounded(value, rounding_of(statement));
  if (!to.is_float()) return to_integer(to, value, to.bits < 64 && from.bits < 64);
  const Bits result = bits_of(statement, to, value);
  return to.is_pair ? result << 16U | bits_of(statement, to, value_of(in[1])) : result;
}

bool compare(const Statement& statement, Format format, Bits a, Bits b) {
  const auto value_of = [&](Bits bits) -> Real {
    if (format.is_float()) return real_of(format, bits, statement.has("ftz"));
    if (format.kind == 's') return sign_extended(bits, format.bits);
    return extended(bits, format);
  };
  const Real x = value_of(a);
  const Real y = value_of(b);
  const std::string& relation = statement.modifiers.at(0);
  if (std::isnan(x) || std::isnan(y)) return relation == "nan" || relation.ends_with('u');
  const std::string_view start = std::string_view(relation).substr(0, 2);
  if (start == "eq" || start == "ne") return (x == y) == (start == "eq");
  if (start == "lt" || start == "lo") return x < y;
  if (start == "le" || start == "ls") return x <= y;
  if (start == "gt" || start == "hi") return x > y;
  return start == "ge" || start == "hs" ? x >= y : relation == "num";
}

}  // namespace cudnn_shim::test::emulator
