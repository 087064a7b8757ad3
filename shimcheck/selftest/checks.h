// Real computations, each against the CPU. They run in a child process.
#pragma once

#include <cmath>
#include <span>

#include "shimcheck/selftest/device.h"
#include "symbols/client.h"

namespace cudnn_shim::shimcheck {

// Well above float's rounding, and well below TF32's.
inline constexpr double kFloatTolerance = 5e-5;

struct Check {
  const char* name;
  int first_generation;
  // Gives the largest error, as a fraction of the result's norm. Throws std::runtime_error.
  double (*run)(const CudnnClient& library, Device& device);
};

std::span<const Check> cudnn_checks();
std::span<const Check> cublas_checks();

// NaN is the worst of all.
inline double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace cudnn_shim::shimcheck
