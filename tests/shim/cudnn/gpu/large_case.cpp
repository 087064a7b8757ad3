#include "tests/shim/cudnn/gpu/large_case.h"

#include <cmath>

#include "tests/harness/devices.h"

namespace cudnn_shim::test::large {
namespace {

// A prime, so that an index that wraps at a power of two meets another value.
constexpr int64_t kPeriod = 1009;
// Inputs start this many elements apart, which keeps them aligned.
constexpr int64_t kPhaseStep = 64;
constexpr int64_t kMostPhases = 16;
// Of the largest value. A softmax that adds a million floats one by one is off by 4e-3.
constexpr double kTolerance = 1e-2;

const std::vector<float> kTable = [] {
  std::vector<float> table(kPeriod);
  std::mt19937 random(1);
  for (float& value : table) value = static_cast<float>(random() % 4) - 1;
  return table;
}();

Index index_at(const View& view, int64_t offset) {
  Index at{};
  for (int axis = 3; axis >= 0; offset /= view.dims[axis--]) at[axis] = offset % view.dims[axis];
  return at;
}

}  // namespace

bool has_room_for_largest() {
  // In a child, or no later child could use the GPU.
  return in_child({}, [] {
           size_t bytes = 0;
           start_driver().cuDeviceTotalMem_v2(&bytes, 0);
           std::cerr << (bytes > size_t{22} << 30U);
         }) == "1";
}

double View::operator()(int64_t n, int64_t c, int64_t h, int64_t w) const {
  const int64_t* const size = dims.data();
  if (c < 0 || h < 0 || w < 0 || c >= size[1] || h >= size[2] || w >= size[3]) return 0;
  return kTable[(phase + ((n * size[1] + c) * size[2] + h) * size[3] + w) % kPeriod];
}

Samples sample(const View& result, int64_t terms,
               const std::function<double(const Index&)>& value) {
  const int64_t count = std::clamp<int64_t>(2'000'000 / terms, 2, 160);
  const int64_t runs = std::min<int64_t>(count, 10);
  const int64_t length = std::min(count / runs, result.size());
  Samples samples;
  for (int64_t run = 0; run < runs; ++run) {
    const int64_t start = (result.size() - length) * run / (runs - 1);
    for (std::vector<double>& values = samples[start]; std::ssize(values) < length;)
      values.push_back(value(index_at(result, start + std::ssize(values))));
  }
  return samples;
}

Sweep::Sweep(int64_t most_inputs, int64_t most_results)
    : Host(7), results_(scratch(most_results * sizeof(float)).data) {
  const int64_t count = most_inputs + kPhaseStep * kMostPhases;
  inputs_ = static_cast<float*>(scratch(count * sizeof(float)).data);
  EXPECT_OK(driver.cuMemcpyHtoD_v2(inputs_, kTable.data(), kPeriod * sizeof(float)));
  for (int64_t filled = kPeriod; filled < count; filled *= 2)
    EXPECT_OK(driver.cuMemcpy(inputs_ + filled, inputs_,
                              std::min(filled, count - filled) * sizeof(float)));
}

View Sweep::view_of(const Index& dims, void* data, int64_t phase) const {
  View view{dims, nullptr, static_cast<float*>(data), phase};
  if (view.size() <= INT_MAX) view.desc = describe(Dims(dims.begin(), dims.end()));
  return view;
}

View Sweep::input(const Index& dims) {
  const int64_t phase = next_phase_++ % kMostPhases * kPhaseStep;
  return view_of(dims, inputs_ + phase, phase);
}

View Sweep::result(const Index& dims) const { return view_of(dims, results_, 0); }

View Sweep::result_apart(const Index& dims) {
  View view = result(dims);
  view.data = static_cast<float*>(scratch(view.size() * sizeof(float)).data);
  return view;
}

double Sweep::read(const View& view, const Index& at) const {
  float value = 0;
  EXPECT_OK(driver.cuMemcpyDtoH_v2(&value, view.data + view.offset_of(at), sizeof(value)));
  return value;
}

void Sweep::expect(const std::string& what, const View& result, const Samples& expected,
                   const std::function<Status()>& call) {
  SCOPED_TRACE(what + " into " + testing::PrintToString(result.dims));
  ASSERT_OK(driver.cuMemsetD32Async(result.data, ~0U, result.size(), nullptr));
  const Status status = call();
  if (driver.cuCtxSynchronize() != 0) throw std::runtime_error(what + " has faulted on the GPU");
  if (status != Status::kSuccess) return;
  computed_.insert(what);
  double largest = 0;
  for (const auto& [start, values] : expected) {
    for (const double value : values) largest = std::max(largest, std::abs(value));
  }
  for (const auto& [start, values] : expected) {
    std::vector<float> found(values.size());
    ASSERT_OK(
        driver.cuMemcpyDtoH_v2(found.data(), result.data + start, found.size() * sizeof(float)));
    for (size_t i = 0; i < values.size(); ++i)
      ASSERT_NEAR(found[i], values[i], kTolerance * (largest > 0 ? largest : 1))
          << "at " << start + i;
  }
}

}  // namespace cudnn_shim::test::large
