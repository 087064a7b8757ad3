// Complex-to-real transforms at sizes past a grid or an int, and the memory that they keep.
#include <complex>
#include <map>
#include <numbers>

#include "tests/harness/tiled.h"
#include "tests/shim/cufft/client.h"

namespace cudnn_shim::cufft {
namespace {

using namespace test;
using GpuCufftSizes = GpuTest;
// The batch, then three axes, of which the first ones may be one.
using Place = std::array<int64_t, 4>;

// The ends of the other axes, with every probe of each in turn.
std::vector<Place> probes_in(const Place& sizes) {
  std::vector<Place> places;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    for (const int64_t at : probes_below(sizes[axis])) {
      for (Place place : {Place{}, Place{sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1}}) {
        place[axis] = at;
        places.push_back(place);
      }
    }
  }
  return places;
}

int64_t offset_in(const Place& sizes, const Place& p) {
  return ((p[0] * sizes[1] + p[1]) * sizes[2] + p[2]) * sizes[3] + p[3];
}

// The spectrum is zero but for a few numbers without mirror images, so each result is a short sum.
void expect_large_transform(const Place& sizes, DataType type, bool is_in_place) {
  SCOPED_TRACE(testing::PrintToString(sizes) + (is_in_place ? " in place" : ""));
  Place half = sizes;
  half[3] = sizes[3] / 2 + 1;
  Place room = sizes;
  if (is_in_place) room[3] = 2 * half[3];
  const int64_t lines = sizes[0] * sizes[1] * sizes[2];
  const Tiled input(type, 2 * lines * half[3]);
  const Tiled output(type, is_in_place ? 1 : lines * sizes[3], {9});
  const Tiled& result = is_in_place ? input : output;
  std::map<Place, std::complex<double>> marks;
  for (const Place& place : probes_in(half)) {
    const std::complex<double> mark(1 + marks.size() % 3, 2);
    marks[place] = mark;
    input.write(2 * offset_in(half, place), {mark.real(), mark.imag()});
  }

  const Functions cufft = open_cufft(100);
  std::vector<int64_t> lengths(sizes.begin() + 1, sizes.end());
  std::erase(lengths, 1);
  const int real = static_cast<int>(type);
  const int complex = real + data_type::kComplex;
  Plan plan = 0;
  size_t bytes = 0;
  ASSERT_OK(cufft.Create(&plan));
  ASSERT_OK(cufft.XtMakePlanMany(plan, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1,
                                 0, complex, nullptr, 1, 0, real, sizes[0], &bytes, complex));
  ASSERT_OK(type == DataType::kFloat ? cufft.ExecC2R(plan, input.data(), result.data())
            : type == DataType::kDouble
                ? cufft.ExecZ2D(plan, input.data(), result.data())
                : cufft.XtExec(plan, input.data(), result.data(), kInverse));
  for (const Place& place : probes_in(sizes)) {
    double sum = 0;
    for (const auto& [k, mark] : marks) {
      double turns = 0;
      for (size_t axis = 1; axis < sizes.size(); ++axis)
        turns += static_cast<double>(k[axis] * place[axis] % sizes[axis]) / sizes[axis];
      if (k[0] == place[0])
        sum += (2 * k[3] % sizes[3] == 0 ? 1 : 2) *
               (mark * std::polar(1.0, 2 * std::numbers::pi * turns)).real();
    }
    ASSERT_NEAR(result[offset_in(room, place)], sum, type == DataType::kHalf ? 0.2 : 1e-3)
        << testing::PrintToString(place);
  }
  for (const auto& [place, mark] : marks)
    EXPECT_TRUE(is_in_place || input[2 * offset_in(half, place) + 1] == mark.imag());
  EXPECT_OK(cufft.Destroy(plan));
}

TEST_F(GpuCufftSizes, TransformsToRealNumbers) {
  on_gpu({}, [] {
    // The second has only small factors.
    for (const int64_t n : {70'001, 1'105'920}) {
      for (const Place& sizes : {Place{n, 1, 1, 8},
                                 {2, 1, 1, n},
                                 {1, 1, n, 4},
                                 {1, 1, 4, n},
                                 {1, n, 2, 4},
                                 {1, 2, n, 4},
                                 {1, 2, 4, n},
                                 {n, 1, 2, 4}})
        expect_large_transform(sizes, DataType::kFloat, sizes[2] == 2);
      expect_large_transform({n, 1, 1, 6}, DataType::kDouble, false);
    }
  });
}

TEST_F(GpuCufftSizes, TransformsPastInt) {
  NEEDS_ROOM_PAST_INT();
  on_gpu({}, [] {
    expect_large_transform({2'100'000, 1, 1, 1024}, DataType::kFloat, true);
    expect_large_transform({2'100'000, 1, 1, 1024}, DataType::kHalf, false);
  });
}

// Other processes change the free memory too, so most rounds must agree, and not all.
TEST_F(GpuCufftSizes, KeepsNoMemoryOnceThePlansAreDestroyed) {
  on_gpu({}, [] {
    const Driver driver = start_driver();
    const Functions cufft = open_cufft(100);
    const Tiled input(DataType::kFloat, 1 << 23);
    const Tiled output(DataType::kFloat, 1 << 23);
    const auto free_mib = [&] {
      size_t free = 0;
      size_t total = 0;
      driver.cuCtxSynchronize();
      reinterpret_cast<int (*)(size_t*, size_t*)>(
          dlsym(dlopen(kDriverSoname, RTLD_NOW), "cuMemGetInfo_v2"))(&free, &total);
      return static_cast<int64_t>(free >> 20U);
    };
    const auto transform_once = [&] {
      Plan plan = 0;
      EXPECT_OK(cufft.Plan1d(&plan, 1024, transform::kC2r, 8000));
      EXPECT_OK(cufft.ExecC2R(plan, input.data(), output.data()));
      return plan;
    };
    std::map<int64_t, int> returned;
    for (int round = 0; round < 9; ++round) {
      const Plan first = transform_once();
      const Plan second = transform_once();
      EXPECT_OK(cufft.Destroy(first));
      const int64_t before = free_mib();
      EXPECT_OK(cufft.Destroy(second));
      ++returned[std::min<int64_t>(free_mib() - before, 32)];
    }
    EXPECT_GE(returned[32], 5) << testing::PrintToString(returned);
  });
}

}  // namespace
}  // namespace cudnn_shim::cufft
