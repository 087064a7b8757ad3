#include "tests/harness/tiled.h"
#include "tests/shim/curand/draws.h"

namespace cudnn_shim::curand {
namespace {

using namespace test;
using GpuCurandSizes = GpuTest;

// One long draw must give what short ones give, which DrawsWhat10Did holds to the real library.
void expect_one_draw_like_many(int type, int64_t count, int64_t piece) {
  SCOPED_TRACE(testing::Message() << count << " from generator " << type);
  const Tiled whole(DataType::kFloat, count, {-1});
  const Tiled part(DataType::kFloat, piece, {-1});
  const Functions curand = open_curand(100);
  Generator at_once = nullptr;
  Generator in_pieces = nullptr;
  ASSERT_OK(curand.CreateGenerator(&at_once, type));
  ASSERT_OK(curand.CreateGenerator(&in_pieces, type));
  ASSERT_OK(curand.GenerateUniform(at_once, whole.data<float>(), count));
  const std::vector<int64_t> places = probes_below(count);
  for (int64_t first = 0; first < count; first += piece) {
    ASSERT_OK(curand.GenerateUniform(in_pieces, part.data<float>(), piece));
    for (const int64_t place : places) {
      if (place < first || place >= first + piece) continue;
      EXPECT_GT(whole[place], 0) << place;
      EXPECT_EQ(whole[place], part[place - first]) << place;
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
  on_gpu({}, [] {
    for (const int type : kPseudoRandomTypes)
      expect_one_draw_like_many(type, kPastInt + 70'000, 1 << 26);
  });
}

}  // namespace
}  // namespace cudnn_shim::curand
