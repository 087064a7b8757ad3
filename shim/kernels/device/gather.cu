// The forward pass, or with BACKWARD the data gradient. A tile's rows are pixels and its columns
// are output lanes. Each pixel of each block of input lanes has a scale of its own, and so has each
// output lane's weights. Finding them takes no pass over the whole tensor.
namespace cudnn_shim::kernels {

constexpr bool kIsBackward = BACKWARD;
constexpr int kDepth = DEPTH;  // the lanes of a block
constexpr int kGroups = kDepth / kGroupLanes;
constexpr int kTileRows = kTeams * kTeamRows;
constexpr int kSlabPlane = (kTileRows + kHalo) * kGroupBytes;
constexpr int kWeightPlane = kWidth * kGroupBytes;
constexpr int kWeightBytes = 2 * kGroups * kWeightPlane;

using Slabs = Ring<0, SLABS, 2 * kGroups * kSlabPlane>;
using Weights = Ring<Slabs::kEnd, STAGES, kWeightBytes>;

DEVICE const Side& input_of(const Problem& p) { return kIsBackward ? p.y : p.x; }
DEVICE const Side& output_of(const Problem& p) { return kIsBackward ? p.x : p.y; }

DEVICE char* weights_at(const Gather& g, int lane_tile, int block, int tap) {
  const long long taps = g.problem.taps[0].value * g.problem.taps[1].value;
  return g.weights + ((lane_tile * g.blocks + block) * taps + tap) * kWeightBytes;
}

DEVICE void split_weights(const Gather& g, int output) {
  const Problem& p = g.problem;
  const int taps = p.taps[0].value * p.taps[1].value;
  const auto for_each_group = [&](auto visit) {
    for (int i = threadIdx.x; i < g.blocks * kGroups * taps; i += kPlainThreads) {
      const int group = i / taps;
      const int tap = i % taps;
      float values[kGroupLanes];
#pragma unroll
      for (int j = 0; j < kGroupLanes; ++j) {
        const int input = group * kGroupLanes + j;
        const Place place =
            kIsBackward ? weight_of(p, input, output, tap) : weight_of(p, output, input, tap);
        values[j] = load_if(place.exists, place.in(p.w));
      }
      visit(values, group, tap);
    }
  };
  __shared__ unsigned whole[2];
  if (threadIdx.x < 2) whole[threadIdx.x] = -threadIdx.x;
  Range range;
  for_each_group([&](const float* values, int, int) {
#pragma unroll
    for (int j = 0; j < kGroupLanes; ++j) range.add(values[j]);
  });
  __syncthreads();
  range = {__reduce_max_sync(kWholeWarp, range.peak),
           __reduce_min_sync(kWholeWarp, range.below_least)};
  if (threadIdx.x % 32 == 0) {
    atomicMax(&whole[0], range.peak);
    atomicMin(&whole[1], range.below_least);
  }
  __syncthreads();
  range = {whole[0], whole[1]};
  if (threadIdx.x == 0) g.weight_scales[output] = range.undoing();
  for_each_group([&](const float* values, int group, int tap) {
    write_parts(values, Scale(range.peak).factor(),
                weights_at(g, output / kWidth, group / kGroups, tap) +
                    group % kGroups * 2 * kWeightPlane + output % kWidth * kGroupBytes,
                kWeightPlane);
  });
}

DEVICE void split_pixel(const Gather& g, int block, int row) {
  const Side& side = input_of(g.problem);
  const Pixel pixel = pixel_at(g.problem, side, row - g.origin);
  float values[kDepth];
  read<PHASED && !kIsBackward>(side, pixel, block * kDepth, values);
  Range range;
#pragma unroll
  for (const float value : values) range.add(value);
  const long long rows = g.rows;
  g.input_scales[block * rows + row] = range.undoing();
#pragma unroll
  for (int group = 0; group < kGroups; ++group)
    write_parts(values + group * kGroupLanes, Scale(range.peak).factor(),
                g.inputs + (2 * (block * kGroups + group) * rows + row) * kGroupBytes,
                rows * kGroupBytes);
}

// The first blocks take the weights of an output lane each.
extern "C" __global__ void __launch_bounds__(kPlainThreads, 2) split(const Gather g) {
  const int index = blockIdx.x - output_of(g.problem).lanes;
  if (index < 0) return split_weights(g, blockIdx.x);
  // From the end, so that the product starts with what is still in the cache.
  const int row =
      (g.rows - 1) / kPlainThreads * kPlainThreads - index / g.blocks * kPlainThreads + threadIdx.x;
  if (row < g.rows) split_pixel(g, index % g.blocks, row);
}

struct Tile {
  int first_pixel;
  int lane_tile;
};

template <class Visit>
DEVICE void for_each_tile(const Gather& g, Visit visit) {
  for (int i = blockIdx.x; i < g.pixel_tiles * g.lane_tiles; i += gridDim.x) {
    const int pixel_tile = i / g.lane_tiles;
    // Phases differ in their work, so each thread block takes them in turns.
    visit(Tile{pixel_tile * kTileRows, (i + pixel_tile) % g.lane_tiles});
  }
}

// One tap of one block. Its rows are in a slab that neighbouring taps share.
struct Step {
  int block, tap;
  int slab_row, row;
  bool starts_slab, ends_slab;
};

template <class Visit>
DEVICE void for_each_step(const Gather& g, const Tile& tile, Visit visit) {
  const Problem& p = g.problem;
  constexpr int kSign = kIsBackward ? -1 : 1;
  for (int block = 0; block < g.blocks; ++block) {
    const Taps taps = !PHASED       ? Taps{p.taps[0].value, p.taps[1].value}
                      : kIsBackward ? taps_of(p, tile.lane_tile * kWidth, kWidth)
                                    : taps_of(p, block * kDepth, kDepth);
    for (int row = 0; row < taps.rows; ++row) {
      const int start = tile.first_pixel + g.origin + kSign * row * p.tap_shift[0];
      for (int first = 0; first < taps.columns; first += g.taps_in_slab) {
        const int last = min(first + g.taps_in_slab, taps.columns) - 1;
#pragma unroll 1
        for (int column = first; column <= last; ++column)
          visit(Step{block, row * p.taps[1].value + column,
                     start + (kIsBackward ? -last : first) * p.tap_shift[1],
                     start + kSign * column * p.tap_shift[1], column == first, column == last});
      }
    }
  }
}

// What a row's sums were made of.
struct Inputs {
  float largest_scale = 0;
  int signs = 0;
};

constexpr bool kOutputIsPhased = PHASED && kIsBackward;

// As for_each_lane, over this thread's sums.
template <class Visit>
DEVICE void for_each_sum(const Problem& p, const Tile& tile, const View& view, Visit visit) {
  const Side& side = output_of(p);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    for_each_lane<kOutputIsPhased, kWidth / 4, 8>(
        side, view, pixel_at(p, side, tile.first_pixel + row_of_sum(2 * half)),
        tile.lane_tile * kWidth + column_of_sum(0),
        [&](int i, bool exists, float* address, int channel) {
          visit(i / 2 * 4 + 2 * half + i % 2, exists, address, channel);
        });
  }
}

// A sum is doubted if it is not finite, or so small that lost bits may be most of it.
DEVICE unsigned long long doubted_sums(const Gather& g, const Tile& tile, const Sums& sums,
                                       const Inputs (&inputs)[2], const float2* scales) {
  float least[2] = {fabsf(sums[0]), fabsf(sums[2])};
  float size = 0;
#pragma unroll
  for (int i = 0; i < kWidth / 2; ++i) {
    least[i / 2 % 2] = fminf(least[i / 2 % 2], fabsf(sums[i]));
    size += fabsf(sums[i]);
  }
  const float limits[2] = {g.doubt * inputs[0].largest_scale, g.doubt * inputs[1].largest_scale};
  unsigned long long doubted = 0;
  if (is_finite(size) && least[0] >= limits[0] && least[1] >= limits[1]) return doubted;
  const int lanes = output_of(g.problem).lanes - tile.lane_tile * kWidth;
#pragma unroll
  for (int i = 0; i < kWidth / 2; ++i) {
    const bool is_lossy = (inputs[i / 2 % 2].signs |
                           __float_as_int(i % 2 == 0 ? scales[i / 4].x : scales[i / 4].y)) < 0;
    const bool is_doubted = !is_finite(sums[i]) | (is_lossy & (fabsf(sums[i]) < limits[i / 2 % 2]));
    doubted |= static_cast<unsigned long long>(is_doubted & (column_of_sum(i) < lanes)) << i;
  }
  return doubted;
}

// The warp takes its threads' doubted sums in turn.
DEVICE void write_plain_sums(const Problem& p, const Tile& tile, unsigned long long doubted) {
  const Side& side = output_of(p);
  for (unsigned threads; (threads = __ballot_sync(kWholeWarp, doubted != 0)) != 0;) {
    const int thread = __ffs(threads) - 1;
    const int i = __ffsll(doubted) - 1;
    const Place at = place_of<kOutputIsPhased>(
        side, pixel_at(p, side, tile.first_pixel + __shfl_sync(kWholeWarp, row_of_sum(i), thread)),
        tile.lane_tile * kWidth + __shfl_sync(kWholeWarp, column_of_sum(i), thread));
    const float sum = !at.exists    ? 0
                      : kIsBackward ? plain_data_gradient(p, at)
                                    : plain_output(p, at);
    if (threadIdx.x % 32 != thread) continue;
    if (at.exists) *at.in(side.view) = activated(p, p.alpha * sum + addition(p, at));
    doubted &= doubted - 1;
  }
}

DEVICE void write_tile(const Gather& g, const Tile& tile, Sums& sums, const Inputs (&inputs)[2]) {
  const Problem& p = g.problem;
  float2 scales[kWidth / 8];
#pragma unroll
  for (int i = 0; i < kWidth / 8; ++i)
    scales[i] = __ldg(reinterpret_cast<const float2*>(g.weight_scales + tile.lane_tile * kWidth +
                                                      column_of_sum(4 * i)));
  const unsigned long long doubted = doubted_sums(g, tile, sums, inputs, scales);
#pragma unroll
  for (int i = 0; i < kWidth / 2; ++i)
    sums[i] = sums[i] * fabsf(i % 2 == 0 ? scales[i / 4].x : scales[i / 4].y) * p.alpha;
  // All loads come before any store, which might be to the same place.
  if (p.beta != 0) {
    Sums kept;
    for_each_sum(p, tile, p.addend, [&](int i, bool exists, const float* address, int) {
      kept[i] = load_if(exists, address);
    });
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) sums[i] += p.beta * kept[i];
  }
  if (!kIsBackward && p.bias != nullptr) {
    Sums biases;
    for_each_sum(p, tile, p.addend, [&](int i, bool exists, const float*, int channel) {
      biases[i] = load_if(exists, p.bias + channel);
    });
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) sums[i] = activated(p, sums[i] + biases[i]);
  }
  for_each_sum(p, tile, output_of(p).view, [&](int i, bool exists, float* address, int) {
    store_if(exists & ((doubted >> i & 1) == 0), address, sums[i]);
  });
  write_plain_sums(p, tile, doubted);
}

extern "C" __global__ void __launch_bounds__(kThreads, RESIDENTS) product(const Gather g) {
  Slabs slabs;
  Weights weights;
  const int team = own_team();
  const long long rows = g.rows;
  if (team == kTeams) {
    if (!start_copying()) return;
    for_each_tile(g, [&](const Tile& tile) {
      for_each_step(g, tile, [&](const Step& step) {
        if (step.starts_slab) {
          slabs.await_free();
          slabs.copy(0, g.inputs + (2 * kGroups * step.block * rows + step.slab_row) * kGroupBytes,
                     (kTileRows + (g.taps_in_slab > 1 ? kHalo : 0)) * kGroupBytes, 2 * kGroups,
                     kSlabPlane, rows * kGroupBytes);
          slabs.publish();
        }
        weights.await_free();
        weights.copy(0, weights_at(g, tile.lane_tile, step.block, step.tap), kWeightBytes);
        weights.publish();
      });
    });
    // Copies of a thread that has ended need not arrive.
    if constexpr (!HOPPER) asm volatile("cp.async.wait_all;" ::: "memory");
    return;
  }

  start_multiplying();
  for_each_tile(g, [&](const Tile& tile) {
    Sums total = {};
    Inputs inputs[2];
    for_each_step(g, tile, [&](const Step& step) {
      const float* scales_at = g.input_scales + step.block * rows + step.row;
      const float scales[2] = {__ldg(scales_at + row_of_sum(0)), __ldg(scales_at + row_of_sum(2))};
      if (step.starts_slab) slabs.await_full();
      weights.await_full();
      Sums sums;
      multiply<kDepth / 16>(
          sums,
          Operand<kSlabPlane, false>{slabs.stage() +
                                     (team * kTeamRows + step.row - step.slab_row) * kGroupBytes},
          Operand<kWeightPlane, false>{weights.stage()});
      weights.release();
      if (step.ends_slab) slabs.release();
#pragma unroll
      for (int i = 0; i < kWidth / 2; ++i) total[i] += sums[i] * fabsf(scales[i / 2 % 2]);
#pragma unroll
      for (int i = 0; i < 2; ++i)
        inputs[i] = {fmaxf(inputs[i].largest_scale, fabsf(scales[i])),
                     inputs[i].signs | __float_as_int(scales[i])};
    });
    write_tile(g, tile, total, inputs);
  });
}

}  // namespace cudnn_shim::kernels
