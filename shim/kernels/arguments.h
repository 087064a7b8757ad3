// What the host hands to the kernels. NVRTC compiles this file too, so it includes nothing.
//
// Both activation tensors are laid on one grid of pixels, with zeros where the padding is. A tap of
// the filter is then a constant shift along the flattened grid. Strides become channels: each
// remainder of a position by the stride is a *phase*, and a *lane* is one channel in one phase.
#pragma once

namespace cudnn_shim::kernels {

// A group is eight lanes of a pixel, in 16 bytes of halves. Tensor Cores read them so.
inline constexpr int kGroupLanes = 8;
inline constexpr int kGroupBytes = 16;
// Pixels that are loaded past a tile, so that neighbouring taps can share the load.
inline constexpr int kHalo = 8;
// Four warps multiply as a team, and own this many rows of a tile.
inline constexpr int kTeamRows = 64;
inline constexpr int kTeamThreads = 128;
// The filter gradient sums this many pixels in one step.
inline constexpr int kChunk = 64;
// The block of each kernel that does not multiply.
inline constexpr int kPlainThreads = 256;
inline constexpr int kPixelsOfSurveyThread = 8;

// Divides numbers below 2^31 by a multiplication.
struct Divisor {
  int value;
  unsigned multiplier;
  int shift;
};

struct View {
  float* data;
  long long strides[4];
};

// How x or y lies on the grid.
struct Side {
  View view;
  Divisor channels;
  Divisor column_phases;
  int lanes;
  int size[2];
  int stride[2];
  int pad[2];
};

enum class Activation : int { kNone, kRelu, kReluKeepingNan };

// result = activation(alpha * convolution + beta * addend + bias). x, w and y stand for their
// gradients too, as the pass requires.
struct Problem {
  Side x;
  Side y;
  View w;
  int images;
  int window[2];
  int dilation[2];
  Divisor grid[2];
  int pixels;
  Divisor taps[2];  // of the first phase, which has the most
  int tap_shift[2];

  float alpha;
  float beta;
  View addend;
  const float* bias;  // may be null
  Activation activation;
};

// The forward pass and the data gradient, which gather pixels for each tap.
struct Gather {
  Problem problem;
  int blocks;  // of input lanes
  int rows;    // of each plane
  int origin;  // the row of pixel 0
  int taps_in_slab;
  int pixel_tiles;
  int lane_tiles;
  // Weights are [lane tile][block][tap][group][part][lane of tile], and inputs [group][part][row].
  char* weights;
  char* inputs;
  // What undoes the scaling. It is negative where some value has lost bits.
  float* weight_scales;  // [output lane]
  float* input_scales;   // [block][row]
  float doubt;           // a scaled result below this may suffer from such a loss
};

struct LaneSurvey {
  unsigned peak;  // the bits of the largest magnitude
  unsigned nonzeros;
};

struct FilterGradient {
  Problem problem;
  int x_groups;
  int y_groups;
  int rows;  // of each plane of x
  int chunks;
  int slices;  // of the pixels, which are summed apart
  int lane_tiles;
  int filter_tiles;
  int tap_runs;  // along a row of the window
  // x is [group][part][row], and y [chunk][group][part][pixel of chunk].
  char* x;
  char* y;
  LaneSurvey* surveys;  // of x's lanes, and then of y's
  float* sums;          // [slice][filter][tap][lane]
};

}  // namespace cudnn_shim::kernels
