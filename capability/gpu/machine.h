// The GPUs and the driver: real, or imagined for `shimcheck explain`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capability/gpu/driver_report.h"
#include "symbols/version.h"

namespace cudnn_shim {

struct Gpu {
  std::string name;
  Version capability;
  // 0 when unknown.
  int multiprocessors = 0;
  int clock_mhz = 0;
};

struct Machine {
  std::vector<Gpu> gpus;
  std::optional<Version> driver;  // the newest CUDA that it supports
  std::string problem;            // when there is no GPU: why, and the remedy
  // The newest C library that a wheel may need; nothing for that of this system.
  std::optional<Version> glibc = {};

  // The index of the first GPU of each capability.
  std::vector<int> one_of_each_kind() const;
  std::string text() const;
};

// Whether it is the driver that NVIDIA's images bring along for hosts with an older one.
bool is_compat_driver(const std::string& file);

Machine describe_machine(const DriverReport& report);

// Initializes the driver in this process, after which a forked child cannot use the GPU.
Machine probe_machine();

// It does not start the driver, and so is quick.
std::optional<Version> version_of_driver();

Version system_glibc();

// Capability 6.1 runs half arithmetic at a sixty-fourth of float's rate; before 5.3 there is none.
bool has_slow_half_arithmetic(Version capability);

}  // namespace cudnn_shim
