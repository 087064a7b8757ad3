// How our kernels cut one convolution into tiles. It is only arithmetic, and asks the GPU nothing.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "shim/kernels/arguments.h"

namespace cudnn_shim::kernels {

enum class Pass { kForward, kData, kFilter };

// A cross-correlation of floats, in two dimensions and one group.
struct Shape {
  Pass pass;
  std::array<int, 4> x, w, y;
  std::array<int, 2> pads{}, strides{1, 1}, dilations{1, 1};
};

struct Target {
  bool is_hopper;
  int multiprocessors;
};

// The operands of one call. The factors and what follows them are as in Problem.
struct Data {
  View x, w, y;
  float alpha = 1;
  float beta = 0;
  View addend = {};  // the result, if this has no data
  const float* bias = nullptr;
  Activation activation = Activation::kNone;
};

struct Launch {
  const char* kernel;
  unsigned blocks;
  unsigned threads = kPlainThreads;
  unsigned shared_bytes = 0;
};

// A file of device/, and the macros that it is compiled with.
struct Variant {
  std::string_view file;
  std::vector<std::pair<std::string_view, int>> macros;

  bool operator==(const Variant&) const = default;
};

struct Plan {
  using Arguments = std::variant<Gather, FilterGradient>;

  // Nothing for a shape that the kernels do not serve.
  static std::optional<Plan> of(const Shape& shape, const Target& target);

  // What each of the launches takes.
  Arguments arguments_for(const Data& data, void* workspace) const;

  Pass pass;
  Variant variant;
  std::vector<Launch> launches;
  std::size_t workspace_bytes = 0;
  std::size_t cleared_bytes = 0;  // at its start, before the launches
  Arguments arguments;
  std::array<std::size_t, 4> offsets{};  // of the arguments' buffers
};

}  // namespace cudnn_shim::kernels
