#include "tests/harness/tiled.h"
#include "tests/shim/curand/draws.h"

namespace cudnn_shim::curand {
namespace {

using namespace test;
using GpuCurandSizes = GpuTest;

using FloatDraw = std::function<Status(const Functions&, Generator, float*, size_t)>;

// One long draw must give what short ones give, which DrawsWhat10Did holds to the real library.
void expect_one_draw_like_many(int type, int64_t count, int64_t piece,
                               const FloatDraw& draw = &Functions::GenerateUniform) {
  SCOPED_TRACE(testing::Message() << count << " from generator " << type);
  const Tiled whole(DataType::kFloat, count, {-1});
  const Tiled part(DataType::kFloat, piece, {-1});
  const Functions curand = open_curand(100);
  Generator at_once = nullptr;
  Generator in_pieces = nullptr;
  ASSERT_OK(curand.CreateGenerator(&at_once, type));
  ASSERT_OK(curand.CreateGenerator(&in_pieces, type));
  ASSERT_OK(draw(curand, at_once, whole.data<float>(), count));
  const std::vector<int64_t> places = probes_below(count);
  for (int64_t first = 0; first < count; first += piece) {
    ASSERT_OK(draw(curand, in_pieces, part.data<float>(), piece));
    for (const int64_t place : places) {
      if (place < first || place >= first + piece) continue;
      ASSERT_NE(whole[place], -1) << place;
      ASSERT_EQ(whole.integer(place), part.integer(place - first)) << place;
    }
  }
  for (Generator generator : {at_once, in_pieces}) EXPECT_OK(curand.DestroyGenerator(generator));
}

constexpr int kPseudoRandomTypes[] = {generator_type::kXorwow, generator_type::kMrg32k3a,
                                      generator_type::kMtgp32, generator_type::kMt19937,
                                      generator_type::kPhilox};

TEST_F(GpuCurandSizes, Draws) {
  on_gpu({}, [] {
    for (const int type : kPseudoRandomTypes) {
      for (const int count : kLargeSides) expect_one_draw_like_many(type, count, 1 << 15);
    }
  });
}

TEST_F(GpuCurandSizes, DrawsPastInt) {
  NEEDS_ROOM_PAST_INT();
  constexpr int64_t kCount = kPastInt + 70'001;
  on_gpu({}, [] {
    for (const int type : kPseudoRandomTypes) expect_one_draw_like_many(type, kCount, 1 << 26);
    expect_one_draw_like_many(generator_type::kFirstQuasiRandom, kCount, 1 << 26);
    const FloatDraw others[] = {[](const Functions& f, Generator g, float* to, size_t n) {
                                  return f.Generate(g, reinterpret_cast<unsigned*>(to), n);
                                },
                                [](const Functions& f, Generator g, float* to, size_t n) {
                                  return f.GenerateNormal(g, to, n, 0, 1);
                                },
                                [](const Functions& f, Generator g, float* to, size_t n) {
                                  return f.GenerateLogNormal(g, to, n, 0, 1);
                                },
                                [](const Functions& f, Generator g, float* to, size_t n) {
                                  return f.GeneratePoisson(g, reinterpret_cast<unsigned*>(to), n,
                                                           7.5);
                                }};
    for (const FloatDraw& draw : others) {
      SCOPED_TRACE(&draw - others);
      expect_one_draw_like_many(generator_type::kPhilox, kCount, 1 << 26, draw);
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::curand
