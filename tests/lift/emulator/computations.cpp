// The instructions that are plain functions of their operands.
#include <bit>
#include <cmath>

#include "tests/lift/emulator/numbers.h"

namespace cudnn_shim::test::emulator {
namespace {

using Wide = __int128;
using In = const Bits*;
using Computation = Bits (*)(const Statement&, In);

int width(const Statement& s) { return s.formats[0].bits; }

Wide number(Format format, Bits bits) {
  return format.kind == 's' ? Wide{sign_extended(bits, format.bits)}
                            : Wide{low_bits(bits, format.bits)};
}
Wide number(const Statement& s, Bits bits) { return number(s.formats[0], bits); }

Bits product(const Statement& s, In in) {
  const auto whole = static_cast<unsigned __int128>(number(s, in[0])) *
                     static_cast<unsigned __int128>(number(s, in[1]));
  return static_cast<Bits>(s.has("hi") ? whole >> width(s) : whole);
}

Bits funnel(const Statement& s, In in) {
  const Bits count = s.has("wrap") ? in[2] % 32 : std::min<Bits>(low_bits(in[2], 32), 32);
  const Bits both = in[1] << 32U | low_bits(in[0], 32);
  return s.has("l") ? both << count >> 32U : both >> count;
}

Bits permuted(const Statement& s, In in) {
  constexpr std::pair<const char*, std::array<Bits, 4>> kModes[] = {
      {"f4e", {0x3210, 0x4321, 0x5432, 0x6543}}, {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
      {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}}, {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
      {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}}, {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}}};
  Bits selectors = in[2];
  for (const auto& [mode, table] : kModes) selectors = s.has(mode) ? table[in[2] % 4] : selectors;
  const Bits both = in[1] << 32U | low_bits(in[0], 32);
  Bits result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4U) {
    const Bits byte = both >> 8 * (selectors % 8) & 0xFFU;
    result |= ((selectors & 8U) != 0 ? byte / 128 * 0xFF : byte) << 8 * i;
  }
  return result;
}

Bits field(const Statement& s, In in) {
  const int start = static_cast<int>(in[1] & 0xFFU);
  const int length = static_cast<int>(in[2] & 0xFFU);
  if (length == 0) return 0;
  const Wide shifted = number(s, in[0]) >> std::min(start, 64);
  return s.formats[0].kind == 's' ? sign_extended(shifted, std::min(length, 64))
                                  : low_bits(shifted, length);
}

Bits mask_of(Bits start, Bits length) {
  return start >= 64 ? 0 : low_bits(~Bits{0}, static_cast<int>(length)) << start;
}
Bits limited(const Statement& s, Bits count) {
  return s.has("wrap") ? count % 32 : std::min<Bits>(low_bits(count, 32), 32);
}

Bits highest_bit(const Statement& s, In in) {
  const Wide value = number(s, in[0]);
  const Bits length = std::bit_width(static_cast<Bits>(value < 0 ? ~value : value));
  return length > 0 && s.has("shiftamt") ? width(s) - length : length - 1;
}

Bits reversed(const Statement& s, In in) {
  Bits result = 0;
  for (int i = 0; i < width(s); ++i) result = result << 1U | (in[0] >> i & 1U);
  return result;
}

Bits by_table(const Statement& /*s*/, In in) {
  Bits result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const auto literal = [row, in](unsigned i) {
      return (row >> (2 - i) & 1U) != 0 ? in[i] : ~in[i];
    };
    if ((in[3] >> row & 1U) != 0) result |= literal(0) & literal(1) & literal(2);
  }
  return result;
}

Bits dot(const Statement& s, In in) {
  const int count = s.name == "dp4a" ? 4 : 2;
  Wide sum = in[2];
  for (int i = 0; i < count; ++i) {
    sum += number({s.formats[0].kind, 32 / count}, in[0] >> 32 / count * i) *
           number({s.formats[1].kind, 8}, in[1] >> 8 * (i + (s.has("hi") ? 2 : 0)));
  }
  return sum;
}

template <class Pick>
Bits each_half(const Statement& s, In in, Pick pick) {
  const auto one = [&](unsigned shift) {
    const Wide picked = pick(number(s, in[0] >> shift), number(s, in[1] >> shift));
    return low_bits(s.has("relu") ? std::max<Wide>(picked, 0) : picked, width(s)) << shift;
  };
  return s.formats[0].is_pair ? one(0) | one(16) : one(0);
}

Bits comparison_as_number(const Statement& s, In in) {
  const Format to = s.formats[0];
  const Format from = s.formats[1];
  const Bits one =
      to.is_float() ? bits_of(s, to, 1) : low_bits(~Bits{0}, from.is_pair ? 16 : to.bits);
  const Bits lower = compare(s, from, in[0], in[1]) ? one : 0;
  return from.is_pair && compare(s, from, in[0] >> 16U, in[1] >> 16U) ? lower | one << 16U : lower;
}

Bits is_of_class(const Statement& s, In in) {
  const Real value = real_of(s.formats[0], in[0], false);
  if (!s.has("finite") && !s.has("infinite") && !s.has("notanumber"))
    throw Fault("unknown instruction " + s.text);
  return static_cast<Bits>(s.has("finite")     ? std::isfinite(value)
                           : s.has("infinite") ? std::isinf(value)
                                               : std::isnan(value));
}

Bits divided(const Statement& s, In in) {
  if (number(s, in[1]) == 0) throw Fault("a division by zero");
  return s.name == "div" ? number(s, in[0]) / number(s, in[1])
                         : number(s, in[0]) % number(s, in[1]);
}

// clang-format off
constexpr std::pair<std::string_view, Computation> kOfAnyFormat[] = {
    {"cvt", convert},
    {"set", comparison_as_number},
    {"testp", is_of_class},
    {"selp", [](const Statement&, In in) { return (in[2] & 1U) != 0 ? in[0] : in[1]; }},
    {"copysign", [](const Statement& s, In in) { return low_bits(in[1], width(s) - 1) | (in[0] & Bits{1} << (width(s) - 1)); }},
};

constexpr std::string_view kOfFloats[] = {"add", "sub", "mul", "fma", "div", "rcp", "sqrt", "min", "max",
                                          "abs", "neg", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"};

constexpr std::pair<std::string_view, Computation> kOfIntegers[] = {
    {"add", [](const Statement& s, In in) { return each_half(s, in, std::plus()); }},
    {"sub", [](const Statement&, In in) { return in[0] - in[1]; }},
    {"mul", product},
    {"mad", [](const Statement& s, In in) { return product(s, in) + in[2]; }},
    {"div", divided},
    {"rem", divided},
    {"neg", [](const Statement&, In in) { return -in[0]; }},
    {"abs", [](const Statement& s, In in) { return number(s, in[0]) < 0 ? -in[0] : in[0]; }},
    {"min", [](const Statement& s, In in) { return each_half(s, in, [](Wide a, Wide b) { return std::min(a, b); }); }},
    {"max", [](const Statement& s, In in) { return each_half(s, in, [](Wide a, Wide b) { return std::max(a, b); }); }},
    {"sad", [](const Statement& s, In in) { return in[2] + (number(s, in[0]) < number(s, in[1]) ? in[1] - in[0] : in[0] - in[1]); }},
    {"and", [](const Statement&, In in) { return in[0] & in[1]; }},
    {"or", [](const Statement&, In in) { return in[0] | in[1]; }},
    {"xor", [](const Statement&, In in) { return in[0] ^ in[1]; }},
    {"not", [](const Statement&, In in) { return ~in[0]; }},
    {"lop3", by_table},
    {"shl", [](const Statement&, In in) { return low_bits(in[1], 32) >= 64 ? 0 : in[0] << low_bits(in[1], 32); }},
    {"shr", [](const Statement& s, In in) -> Bits { return number(s, in[0]) >> std::min<Bits>(low_bits(in[1], 32), 64); }},
    {"shf", funnel},
    {"prmt", permuted},
    {"bfe", field},
    {"bfi", [](const Statement&, In in) {
       const Bits mask = mask_of(in[2] & 0xFFU, in[3] & 0xFFU);
       return mask == 0 ? in[1] : (in[1] & ~mask) | (in[0] << (in[2] & 0xFFU) & mask);
     }},
    {"bmsk", [](const Statement& s, In in) { return mask_of(limited(s, in[0]), limited(s, in[1])); }},
    {"szext", [](const Statement& s, In in) -> Bits {
       return limited(s, in[1]) == 0 ? 0 : number({s.formats[0].kind, static_cast<int>(limited(s, in[1]))}, in[0]);
     }},
    {"popc", [](const Statement& s, In in) -> Bits { return std::popcount(low_bits(in[0], width(s))); }},
    {"clz", [](const Statement& s, In in) -> Bits { return width(s) - std::bit_width(low_bits(in[0], width(s))); }},
    {"bfind", highest_bit},
    {"brev", reversed},
    {"dp4a", dot},
    {"dp2a", dot},
};
// clang-format on

}  // namespace

Computation computation_of(const Statement& statement) {
  const auto among =
      [&statement](std::span<const std::pair<std::string_view, Computation>> rows) -> Computation {
    const auto found =
        std::ranges::find(rows, statement.name, [](const auto& row) { return row.first; });
    return found != rows.end() ? found->second : nullptr;
  };
  if (statement.formats.empty() || statement.has("cc")) return nullptr;
  if (const Computation any = among(kOfAnyFormat)) return any;
  if (!statement.formats[0].is_float()) return among(kOfIntegers);
  return std::ranges::count(kOfFloats, statement.name) != 0 ? float_arithmetic : nullptr;
}

}  // namespace cudnn_shim::test::emulator
