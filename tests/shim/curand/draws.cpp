#include "tests/shim/curand/draws.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/text.h"

namespace cudnn_shim::curand {
namespace {

// Past the largest number of threads that an ordering has, and no multiple of it.
constexpr size_t kDrawn = 170'004;
constexpr int kNoOrdering = 0;

struct Draw {
  Status status;
  std::vector<double> values;
  double tolerance;
};

class Drawer {
 public:
  Drawer(const Functions& curand, const Driver* driver, int type, int order)
      : curand_(curand), driver_(driver) {
    note("creation", driver != nullptr ? curand.CreateGenerator(&generator_, type)
                                       : curand.CreateGeneratorHost(&generator_, type));
    if (order != kNoOrdering) note("ordering", curand.SetGeneratorOrdering(generator_, order));
    note("seed", curand.SetPseudoRandomGeneratorSeed(generator_, 2019));
    note("dimensions", curand.SetQuasiRandomGeneratorDimensions(generator_, 3));
    if (driver != nullptr) driver->cuMemAlloc_v2(&on_gpu_, kDrawn * sizeof(double));
  }
  Drawer(const Drawer&) = delete;
  Drawer& operator=(const Drawer&) = delete;
  ~Drawer() {
    curand_.DestroyGenerator(generator_);
    if (driver_ != nullptr) driver_->cuMemFree_v2(on_gpu_);
  }

  // One after the other, so that each starts where the last has left the state.
  std::map<std::string, Draw> draw_all() {
    draw("bits", &Functions::Generate, 0);
    draw("long bits", &Functions::GenerateLongLong, 0);
    draw("uniform", &Functions::GenerateUniform, 1e-7);
    draw("uniform double", &Functions::GenerateUniformDouble, 2e-10);
    draw("normal", &Functions::GenerateNormal, 1e-5, 1.F, 2.F);
    draw("normal double", &Functions::GenerateNormalDouble, 1e-7, 1., 2.);
    draw("log-normal", &Functions::GenerateLogNormal, 1e-5, 0.F, 0.5F);
    draw("log-normal double", &Functions::GenerateLogNormalDouble, 1e-7, 0., 0.5);
    draw("Poisson", &Functions::GeneratePoisson, 0, 7.5);
    note("offset", curand_.SetGeneratorOffset(generator_, 12345));
    draw("uniform after an offset", &Functions::GenerateUniform, 1e-7);
    return draws_;
  }

 private:
  void note(const char* name, Status status) { draws_[name] = {status, {}, 0}; }

  template <class T, class... Parameters>
  void draw(const char* name,
            Status (Functions::*generate)(Generator, T*, size_t, Parameters...) const,
            double tolerance, Parameters... parameters) {
    std::vector<T> values(kDrawn);
    T* output = driver_ != nullptr ? static_cast<T*>(on_gpu_) : values.data();
    const Status status = (curand_.*generate)(generator_, output, kDrawn, parameters...);
    if (status != Status::kSuccess) return note(name, status);
    if (driver_ != nullptr) driver_->cuMemcpyDtoH_v2(values.data(), on_gpu_, kDrawn * sizeof(T));
    draws_[name] = {status, {values.begin(), values.end()}, tolerance};
  }

  const Functions& curand_;
  const Driver* driver_;
  Generator generator_ = nullptr;
  void* on_gpu_ = nullptr;
  std::map<std::string, Draw> draws_;
};

double largest_difference(const Draw& a, const Draw& b) {
  double largest = 0;
  for (size_t i = 0; i < a.values.size() && i < b.values.size(); ++i) {
    const double difference = std::abs(a.values[i] - b.values[i]) / (1 + std::abs(a.values[i]));
    if (a.values[i] != b.values[i] && !(difference <= largest)) largest = difference;
  }
  return largest;
}

}  // namespace

void expect_the_same_draws(const Functions& real, const Functions& shim, const Driver* driver) {
  size_t compared = 0;
  for (const int type : {100, 101, 121, 141, 142, 161, 200, 201, 202, 203, 204}) {
    for (const int order : {kNoOrdering, 100, 102, 103}) {
      // 10.0 took any ordering for Philox, and needed a GPU for MT19937 even on the host.
      if ((type == generator_type::kPhilox && order > 101) ||
          (type == generator_type::kMt19937 && driver == nullptr))
        continue;
      auto expected = Drawer(real, driver, type, order).draw_all();
      // On the GPU, 10.0's MTGP32 left most of its log-normal numbers normal, and so some negative.
      if (driver != nullptr && type == generator_type::kMtgp32) {
        const auto on_host = Drawer(real, nullptr, type, order).draw_all();
        for (const char* name : {"log-normal", "log-normal double"}) {
          EXPECT_LT(std::ranges::min(expected.at(name).values), 0);
          expected[name] = on_host.at(name);
        }
      }
      for (const auto& [name, drawn] : Drawer(shim, driver, type, order).draw_all()) {
        SCOPED_TRACE(concat(name, " of generator ", type, " with ordering ", order));
        EXPECT_EQ(static_cast<int>(drawn.status), static_cast<int>(expected.at(name).status));
        EXPECT_LE(largest_difference(expected.at(name), drawn), drawn.tolerance);
        compared += drawn.values.size();
      }
    }
  }
  EXPECT_GT(compared, 300 * kDrawn);
}

}  // namespace cudnn_shim::curand
