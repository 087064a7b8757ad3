// Real computations, each against the CPU. They run in a child process.
#pragma once

#include <cmath>
#include <span>
#include <stdexcept>

#include "shimcheck/selftest/device.h"
#include "symbols/client.h"

namespace cudnn_shim::shimcheck {

// Well above float's rounding, and well below TF32's.
inline constexpr double kFloatTolerance = 5e-5;

// Thrown by a check of something that this machine can do without.
struct NotAvailable : std::runtime_error {
  using runtime_error::runtime_error;
};

inline NotAvailable no_own_kernels() {
  return NotAvailable("they cannot be compiled here, so the backend does their work");
}

struct Check {
  const char* name;
  int first_generation;
  // Gives the largest error, as a fraction of the result's norm. Throws std::runtime_error.
  double (*run)(const OpenedLibrary& library, Device& device);
  // It runs in the first generation alone, with the shim's own kernels forced on.
  bool is_of_own_kernels = false;
};

// The library's folder here defines `std::span<const Check> LIBRARY::checks()`.
std::span<const Check> checks_of(const Library& library);

// NaN is the worst of all.
inline double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace cudnn_shim::shimcheck
