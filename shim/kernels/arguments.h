// What the host hands to the kernels.
//
// Both activation tensors are laid on one flattened grid of *pixels*, with zeros where the padding
// is. A *tap* of the window is then a constant shift along that grid. An axis of the window may
// instead be *folded* into the channels, and a *lane* is one channel at one place of such a fold.
// The data gradient folds the remainders of its strides into its output in the same way.
#pragma once

namespace cudnn_shim::kernels {

// Depth, rows and columns. The first is always folded.
inline constexpr int kAxes = 3;
// Tensor Cores sum a *piece* of terms at once, and read a *group* of lanes as 16 bytes of halves.
inline constexpr int kPiece = 16;
inline constexpr int kGroupLanes = 8;
inline constexpr int kGroupBytes = 16;
// Four warps multiply as a team, and two teams share a tile's rows.
inline constexpr int kTeamRows = 64;
inline constexpr int kTileRows = 2 * kTeamRows;
inline constexpr int kMostWidth = 128;
inline constexpr int kMostSlabRows = 2 * kTileRows;
// The teams, and as many warps that feed them.
inline constexpr int kProductThreads = 512;
// The filter gradient sums this many pixels in one step.
inline constexpr int kChunk = 64;
inline constexpr int kChunkOfDoubles = 32;
inline constexpr int kBandLanes = kTeamRows;
inline constexpr int kBandBytes = 4 * kBandLanes * kChunk;
inline constexpr int kPlainThreads = 256;
inline constexpr int kWeightThreads = 512;
inline constexpr int kLanesOfWeightBlock = 4;
inline constexpr int kPixelsOfSurveyBlock = 4 * kPlainThreads;
// Shared memory starts with the barriers of two rings.
inline constexpr int kMostStages = 8;
inline constexpr int kBarrierBytes = 2 * 16 * kMostStages;

// A row of them is padded, so that the next starts in other banks of shared memory.
constexpr int bytes_of_doubles(int terms) { return 8 * terms + kGroupBytes; }

// Divides numbers below 2^31 by a multiplication.
struct Divisor {
  int value;
  int multiplier;
  int shift;
};

// A coordinate is (the pixel's * stride - pad + the place in the fold * fold_step).
struct Axis {
  Divisor size;
  int stride;
  int pad;
  Divisor folds;
  Divisor fold_step;
  int first_bit;    // of those in Lane::needs
  int window_step;  // from one place of the fold to the next
  int element_stride;
};

struct Lane {
  int offset;
  // A bit for its place in each axis' fold. The sign stands for a lane that does not exist.
  int needs;
};

// The bits of the largest magnitude, and those of the least that is not zero, negated.
struct Survey {
  unsigned peak;
  unsigned negated_least;
};

// How x or y lies on the grid.
struct Side {
  float* data;
  int image_stride;
  int channel_offsets[kPiece];
  int is_vectorized;  // neighbouring channels can be read four at a time
  Axis axes[kAxes];
  Divisor channels;
  int lanes;
  int plain_lanes;  // up to here, each piece is sixteen channels in a row, or is missing whole
  int columns;      // of a strip's, which are its own
  int weight_stride;

  Lane* table;
  Survey* surveys;  // for each channel
  int survey_pixels;
  Divisor survey_blocks;  // for each group of channels
};

// Wide images are cut into strips, so that all taps of a tile are near each other.
struct Grid {
  Divisor pitches[kAxes];
  Divisor strips;
  int strip_width;
  int pixels;
};

struct WindowAxis {
  int size;
  int origin;
  int element_stride;
  Divisor taps;
  int tap_step;    // in the window
  int tap_shift;   // on the grid
  int short_bits;  // an output lane that needs one of these lacks the first tap
};

enum class Activation : int { kNone, kRelu, kReluKeepingNan };

// The forward pass and the data gradient. A *slab* is what one block of input lanes gives to all
// taps of a tile.
struct Gather {
  Divisor width;
  int blocks;
  Divisor block_groups;
  int pieces;
  int listed_lanes;   // of the input, with those that fill its last block
  int run;            // so many pieces are summed inside the Tensor Cores
  int may_skip_runs;  // in double, a tile has weights for all of a run or for none
  int slab_rows;
  int slab_bytes;
  int slabs;
  int stages;
  int tiles;
  int whole_tiles;  // each later one is shared by two blocks, so that a last wave fills the GPU
  Divisor lane_tiles;
  int is_output_plain;  // a tile's lanes are channels in a row, and its sums are the results
  char* weights;        // [lane tile][block][tap][group][part][lane of tile], or in double [lane
                        // tile][piece][lane of tile]
  float* weight_scales;
  // If the input is split ahead, each block of lanes has one slab with all pixels.
  char* long_slabs;
  int long_rows;
};

// A tile's rows are lanes of the input, and its columns those of the output.
struct FilterGradient {
  int width;
  Divisor row_tiles;
  Divisor column_tiles;
  Divisor input_lanes;
  int chunk_step;  // less than a chunk by what the later taps need of it
  int chunks;
  int chunks_in_slice;
  int chunks_in_last_rows;  // more, if the last tile of rows has work for only one team
  int slices;
  int stages;
  Divisor bands;      // of a chunk, on both sides
  char* split_bands;  // [chunk][band], if they are split ahead
  char* sums;         // [slice][output lane][tap][input lane]
};

// Of the kernel that compares two results.
struct Comparison {
  const void* result;
  const void* reference;
  unsigned long count;
  void* squares;
};

// result = activation(alpha * convolution + beta * addend + bias)
struct Arguments {
  Side input;
  Side output;
  Grid grid;
  float* weights;
  WindowAxis window[kAxes];
  Divisor taps;

  float alpha;
  float beta;
  const float* addend;  // laid out as the result
  const float* bias;    // may be null
  Activation activation;
  // As an argument, it keeps each address to one instruction. A known size would take two.
  int float_bytes = sizeof(float);
  float doubt;  // a scaled sum below this may suffer from bits that its terms have lost

  Gather gather;
  FilterGradient filter;
};

}  // namespace cudnn_shim::kernels
