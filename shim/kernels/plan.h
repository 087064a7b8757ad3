// How our kernels cut one convolution into tiles. It is only arithmetic, and asks the GPU nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "shim/kernels/shape.h"
#include "shim/kernels/variant.h"

namespace cudnn_shim::kernels {

struct Target {
  bool is_hopper;
  int multiprocessors;
};

// What a plan may take of the workspace.
struct Room {
  std::size_t bytes = SIZE_MAX;
  // Splitting ahead takes about as much as the tensors themselves, where others take a filter's
  // size.
  bool may_split_ahead = true;
};

struct Launch {
  Variant variant;
  const char* kernel;
  int blocks;
  int threads = kPlainThreads;
  int shared_bytes = 0;
};

// The most that any one result has.
int terms_of(const Shape& shape);

struct Plan {
  // Every way that keeps to that room, and the one of them that should be quickest.
  static std::vector<Plan> all_for(const Shape& shape, const Target& target, const Room& room = {});
  static std::optional<Plan> of(const Shape& shape, const Target& target, const Room& room = {});

  // The launches are made once for each group, and for each part of its result's channels.
  int rounds() const { return shape.groups * parts; }
  Arguments arguments_for(const Data& data, int round, void* workspace) const;

  Shape shape;
  Target target;
  int parts = 1;
  bool is_swapped = false;  // the filter gradient's input is y
  Variant variant{};        // of its product
  Arguments arguments{};
  std::vector<Launch> launches{};
  std::size_t workspace_bytes = 0;
  std::size_t cleared_bytes = 0;       // at its start, before the launches
  std::vector<std::size_t> offsets{};  // of the arguments' buffers
  double microseconds = 0;             // an estimate, for a Hopper
};

}  // namespace cudnn_shim::kernels
