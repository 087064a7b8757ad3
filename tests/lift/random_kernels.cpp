// Random CUDA programs with divergence, collectives, shared memory, atomics and calls.
#include <map>
#include <random>

#include "support/text.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test {
namespace {

// In a pattern, a capital after "@" is filled in: I, L, F and D by an expression of u32, u64, float
// or double, P by a condition, U by one that the whole block agrees on, M by the mask of the lanes
// that are there, and B by statements. A small letter gives a variable, and N a number.
// clang-format off
const std::map<char, std::vector<std::string_view>> kExpressions = {
    {'I', {"(@I + @I)", "(@I - @I)", "(@I * @I)", "(@I ^ @I)", "(@I & ~@I)", "(@I | @I)", "(@I << @I % 32)", "(@I >> @N % 32)",
           "u32(int(@I) >> @I % 32)", "(@I / (@I | 1))", "(@I % (@N | 1))", "min(@I, @I)", "u32(max(int(@I), int(@I)))",
           "__umulhi(@I, @I)", "u32(__popc(@I))", "u32(__clz(@I))", "__byte_perm(@I, @I, @I)", "u32(short(@I))", "(@I & 0xFF)",
           "u32(@L >> @N % 64)", "(@P ? @I : @I)", "u32(@P)", "u32(__float2int_rz(@F))", "own[@I % 5]", "u32(table.words[@I % 11])"}},
    {'L', {"(@L + @L)", "(@L - @L)", "(@L + @L - @L)", "(@L * @L)", "(@L ^ @L)", "(@L + (@L << @N % 5))", "(@L - u64(int(@I)) * 4)",
           "(u64(@I) * @I + @L)", "(@L << @I % 64)", "u64(i64(@L) >> @I % 64)", "(@L % (@L | 1))", "__umul64hi(@L, @L)", "max(@L, @L)",
           "u64(int(@I))", "(@P ? @L : @L)", "in[@I % 576]", "bits(@F)", "bits(@D)"}},
    {'F', {"(@F + @F)", "(@F - fabsf(@F))", "(@F * @F)", "fmaf(@F, -@F, @F)", "(@F / @F)", "sqrtf(@F)", "fminf(@F, @F)", "floorf(@F)",
           "float(int(@I))", "float(@D)", "(@P ? @F : @F)"}},
    {'D', {"(@D + @D)", "(@D * -@D)", "fma(@D, @D, @D)", "(@D / @D)", "fmax(@D, @D)", "double(@F)", "double(@L)", "(@P ? @D : @D)"}},
    {'P', {"(@I < @I)", "(int(@I) >= int(@I))", "(@I % 3 == 0)", "((@I & 4) != 0)", "(@L <= @L)", "(i64(@L) > i64(@L))", "(@L != @L)",
           "(@F < @F)", "!(@D >= @D)", "(@P && @P)", "(@P || @P)", "(@P != @P)"}},
};
const std::map<char, std::vector<std::string_view>> kLeaves = {
    {'I', {"@i", "@i", "@i", "@N", "t", "blockIdx.x", "u32(table.middle)"}},
    {'L', {"@l", "@l", "@l", "(u64(@N) << 29)", "table.words[4]"}},
    {'F', {"@f", "@f", "1.25f", "table.scale"}},
    {'D', {"d0", "d0", "0.3"}},
    {'P', {"((@i & 1) != 0)", "(lane < @N % 32)", "(@i > @i)"}},
    {'U', {"((table.words[@N % 11] & 256) != 0)", "(blockIdx.x == 1)", "(tag > 0)"}},
    {'i', {"i0", "i1", "i2", "i3"}},
    {'l', {"r", "s", "l0"}},
    {'f', {"f0", "f1"}},
};

// Any thread may run these.
const std::vector<std::string_view> kAlone = {
    "@i += @I;", "@i ^= @I;", "@l += @L;", "@l = @l * 3 + @I;", "@f = @F;", "d0 = @D;", "own[@I % 5] = @I;", "if (@P) @i -= @I;",
    "if (@P) @l += in[@I % 576];", "atomicAdd(&totals[@I % 4], @I);", "if (@P) atomicAdd(&totals[1], 1);", "@l += scramble(@L, @I);"};
const std::vector<std::string_view> kBranches = {
    "if (@P) { @B } else { @B }", "for (u32 k = @I % 4; k > 0; --k) { @B if (@P) break; if (@P) continue; @B }",
    "switch (@I % 6) { case 0: @B break; case 1: @B case 2: @B break; case 3: @i = 1; break; case 4: @l += 9; break; default: @B }"};
// All lanes of the mask run these.
const std::vector<std::string_view> kCollectives = {
    "@i += __shfl_sync(@M, @I, __ffs(@M) - 1);", "@i ^= __ballot_sync(@M, @P);", "@i += __any_sync(@M, @P);",
    "@i += __match_any_sync(@M, @I % 4);", "@l += __shfl_sync(@M, @L, 31 - __clz(@M));", "@i += share(@M, @I);",
    "{ slots[t] = @I; __syncwarp(@M); @i += slots[t - lane + __ffs(@M) - 1]; __syncwarp(@M); }"};
// And all threads of the block these.
const std::vector<std::string_view> kOfBlock = {
    "@i += __shfl_xor_sync(kAll, @I, @N % 32);", "@i += __shfl_down_sync(kAll, @I, 3, 16);", "@i += __syncthreads_count(@P);",
    "{ __syncthreads(); slots[t] = @I; __syncthreads(); @i += slots[@I % 96]; __syncthreads(); }"};
const std::vector<std::string_view> kUniformBranches = {"if (@U) { @B } else { @B }", "for (u32 k = 0; k < (tag & 1) + 1; ++k) { @B }"};
// clang-format on

class Author {
 public:
  explicit Author(std::uint64_t seed) : random_(seed) {}

  // Who is known to come to a statement together.
  enum class Company { kNobody, kLanesOfMask, kBlock };
  struct Place {
    int depth;
    Company company;
    std::string mask;
  };

  std::string statements(const Place& place) {
    std::string text;
    for (auto count = place.depth == 0 ? 4 + random_() % 4 : 1 + random_() % 2; count > 0; --count)
      text += statement(place) + "\n";
    return text;
  }

 private:
  std::string_view any_of(const std::vector<std::string_view>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string filled(std::string_view pattern, const Place& place, int levels) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      const char kind = pattern[at] == '@' ? pattern[++at] : '\0';
      if (kind == '\0') {
        text += pattern[at];
      } else if (kind == 'B' || kind == 'M') {
        text += kind == 'B' ? statements(place) : place.mask;
      } else if (kind == 'N') {
        text += concat(random_() % 2 == 0 ? random_() % 40 : random_() >> 32U, "U");
      } else {
        const bool is_leaf = levels == 0 || !kExpressions.contains(kind) || random_() % 4 == 0;
        text += filled(any_of((is_leaf ? kLeaves : kExpressions).at(kind)), place,
                       std::max(levels - 1, 0));
      }
    }
    return text;
  }

  // Each side knows its lanes, so it may hold collectives.
  std::string parting(const Place& place) {
    const std::string name = concat("m", place.depth);
    const std::string test = filled("@P", place, 1);
    const std::string taken = statements({place.depth + 1, Company::kLanesOfMask, name});
    return concat("{ const bool p = ", test, "; const u32 ", name, " = __ballot_sync(", place.mask,
                  ", p); if (p) { ", taken, " } else { ",
                  statements({place.depth + 1, Company::kLanesOfMask,
                              concat("(", place.mask, " & ~", name, ")")}),
                  " } }");
  }

  std::string statement(const Place& place) {
    const auto lot = random_() % 10;
    const bool may_nest = place.depth < 3;
    if (lot == 0 && may_nest)
      return filled(any_of(kBranches), {place.depth + 2, Company::kNobody, ""}, 1);
    if (lot == 1 && may_nest)
      return filled(any_of(kUniformBranches), {place.depth + 1, place.company, place.mask}, 1);
    if (lot == 2 && may_nest && place.company != Company::kNobody) return parting(place);
    if (lot == 3 && place.company == Company::kBlock) return filled(any_of(kOfBlock), place, 1);
    if ((lot == 4 || lot == 5) && place.company != Company::kNobody)
      return filled(any_of(kCollectives), place, 1);
    return filled(any_of(kAlone), place, 3);
  }

  std::mt19937_64 random_;
};

}  // namespace

std::string random_kernel(std::uint64_t seed) {
  return concat(R"(
#ifndef HAS_HELPERS
#define HAS_HELPERS
__device__ __noinline__ u64 scramble(u64 v, u32 k) { while (k % 4 != 0) v = v * 7 + k--; return v / (k | 1); }
__device__ __noinline__ u32 share(u32 mask, u32 v) { return __popc(__ballot_sync(mask, v & 2)); }
#endif
KERNEL(random)",
                seed, R"(,
__shared__ u32 slots[96], totals[4];
u32 i0 = a, i1 = b, i2 = c, i3 = A >> 32, own[5] = {a, b, c, t, 5};
u64 l0 = C; float f0 = x, f1 = y; double d0 = Z;
r = A; s = B; totals[t % 4] = 0; __syncthreads();
)",
                Author(seed).statements({0, Author::Company::kBlock, "kAll"}), R"(
__syncthreads();
r += i0 + 3ULL * i1 + 5ULL * i2 + 7ULL * i3 + totals[t % 4] + own[a % 5]; s += l0 + bits(f0) + 3 * bits(f1) + bits(d0))
)");
}

}  // namespace cudnn_shim::test
