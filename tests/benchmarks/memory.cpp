#include "tests/benchmarks/memory.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "support/text.h"

namespace cudnn_shim::bench {

const Driver& driver() {
  static const Driver opened = [] {
    const Driver made(dlopen(kDriverSoname, RTLD_NOW));
    Context context = nullptr;
    must_drive(made.cuInit(0));
    must_drive(made.cuDevicePrimaryCtxRetain(&context, 0));
    must_drive(made.cuCtxSetCurrent(context));
    return made;
  }();
  return opened;
}

void must(Status status) {
  if (status != Status::kSuccess)
    throw std::runtime_error(concat("a call returned status ", static_cast<int>(status)));
}

void must_drive(int result) {
  if (result != 0) throw std::runtime_error(concat("CUDA error ", result));
}

void wait_for_gpu() { must_drive(driver().cuStreamSynchronize(nullptr)); }

double free_mebibytes() {
  static const auto ask = reinterpret_cast<int (*)(size_t*, size_t*)>(
      dlsym(dlopen(kDriverSoname, RTLD_NOW), "cuMemGetInfo_v2"));
  size_t bytes[2] = {};
  wait_for_gpu();
  must_drive(ask(&bytes[0], &bytes[1]));
  return static_cast<double>(bytes[0]) / (1U << 20U);
}

double gpu_milliseconds(const std::function<void()>& work) {
  static const std::array<void*, 2> events = [] {
    std::array<void*, 2> made{};
    for (void*& event : made) must_drive(driver().cuEventCreate(&event, 0));
    return made;
  }();
  const auto time = [&](int runs) {
    float total = 0;
    must_drive(driver().cuEventRecord(events[0], nullptr));
    for (int i = 0; i < runs; ++i) work();
    must_drive(driver().cuEventRecord(events[1], nullptr));
    must_drive(driver().cuEventSynchronize(events[1]));
    must_drive(driver().cuEventElapsedTime(&total, events[0], events[1]));
    return double{total} / runs;
  };
  work();
  // Short work waits for the host, whose speed varies, so it gets more rounds.
  constexpr double kMilliseconds = 30;
  const double once = time(1);
  const int runs = static_cast<int>(std::clamp(kMilliseconds / 3 / once, 4.0, 20.0));
  double least = HUGE_VAL;
  for (int round = 0; round < std::clamp(kMilliseconds / runs / once, 3.0, 30.0); ++round)
    least = std::min(least, time(runs));
  return least;
}

Floats::Floats(size_t count, unsigned seed, float scale)
    : count_(count), seed_(seed), scale_(scale), memory_(nullptr, driver().cuMemFree_v2) {
  void* address = nullptr;
  must_drive(driver().cuMemAlloc_v2(&address, std::max<size_t>(bytes(), 1)));
  memory_.reset(address);
  if (seed == 0) return;
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = initial(i);
  must_drive(driver().cuMemcpyHtoD_v2(address, values.data(), bytes()));
}

// A hash, so that the CPU's check needs no copy.
float Floats::initial(size_t index) const {
  uint64_t bits = (index + (uint64_t{seed_} << 40U)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 31U)) * 0xBF58476D1CE4E5B9;
  return scale_ * (static_cast<float>(bits >> 40U) / (1U << 23U) - 1);
}

float Floats::at(size_t index) const {
  float value = 0;
  must_drive(driver().cuMemcpyDtoH_v2(&value, static_cast<float*>(data()) + index, sizeof(value)));
  return value;
}

std::vector<float> Floats::read() const {
  std::vector<float> values(count_);
  must_drive(driver().cuMemcpyDtoH_v2(values.data(), data(), bytes()));
  return values;
}

void Floats::clear() const { must_drive(driver().cuMemsetD32Async(data(), 0, size(), nullptr)); }

void Floats::spoil() const { must_drive(driver().cuMemsetD32Async(data(), ~0U, count_, nullptr)); }

void Error::add(double actual, double expected) {
  differences_ += (actual - expected) * (actual - expected);
  squares_ += expected * expected;
}

// NaN would slip through every comparison.
double Error::get() const {
  return std::isnan(differences_) ? INFINITY : std::sqrt(differences_ / squares_);
}

double error_between(const std::vector<float>& actual, const std::vector<float>& expected) {
  Error error;
  for (size_t i = 0; i < expected.size(); ++i) error.add(actual[i], expected[i]);
  return error.get();
}

}  // namespace cudnn_shim::bench
