// The filter gradient. A tile's rows are lanes of x and its columns are filters. The sum runs over
// pixels, so each lane has one scale. With SHARES the teams take neighbouring taps of the same
// lanes, and else the same tap of neighbouring lanes.
namespace cudnn_shim::kernels {

constexpr bool kShares = SHARES;
constexpr int kTileLanes = (kShares ? 1 : kTeams) * kTeamRows;
constexpr int kXPlane = (kChunk + (kShares ? kHalo : 0)) * kGroupBytes;
constexpr int kYPlane = kChunk * kGroupBytes;
constexpr int kXBytes = 2 * kTileLanes / kGroupLanes * kXPlane;

using Stages = Ring<0, STAGES, kXBytes + 2 * kWidth / kGroupLanes * kYPlane>;

// A thread's share of one group: some rows, a block's width apart.
struct Share {
  int group;  // x's come first
  int first_row;
  float values[kPixelsOfSurveyThread][kGroupLanes];

  DEVICE Share(const FilterGradient& f, int block) {
    const int groups = f.x_groups + f.y_groups;
    group = block % groups;
    first_row = block / groups * kPixelsOfSurveyThread * kPlainThreads + threadIdx.x;
    if (group < f.x_groups) load<PHASED>(f.problem, f.problem.x, group);
    if (group >= f.x_groups) load<false>(f.problem, f.problem.y, group - f.x_groups);
  }

  template <bool kPhased>
  DEVICE void load(const Problem& p, const Side& side, int own_group) {
#pragma unroll
    for (int i = 0; i < kPixelsOfSurveyThread; ++i)
      read<kPhased>(side, pixel_at(p, side, first_row + i * kPlainThreads), own_group * kGroupLanes,
                    values[i]);
  }
};

extern "C" __global__ void __launch_bounds__(kPlainThreads, 2) survey(const FilterGradient f) {
  __shared__ LaneSurvey lanes[kGroupLanes];
  if (threadIdx.x < kGroupLanes) lanes[threadIdx.x] = {};
  __syncthreads();
  const Share share(f, blockIdx.x);
#pragma unroll
  for (int j = 0; j < kGroupLanes; ++j) {
    LaneSurvey own = {};
#pragma unroll
    for (const auto& pixel : share.values)
      own = {max(own.peak, magnitude(pixel[j])), own.nonzeros + (pixel[j] != 0)};
    own = {__reduce_max_sync(kWholeWarp, own.peak), __reduce_add_sync(kWholeWarp, own.nonzeros)};
    if (threadIdx.x % 32 != j) continue;
    atomicMax(&lanes[j].peak, own.peak);
    atomicAdd(&lanes[j].nonzeros, own.nonzeros);
  }
  __syncthreads();
  if (threadIdx.x >= kGroupLanes) return;
  LaneSurvey& whole = f.surveys[share.group * kGroupLanes + threadIdx.x];
  atomicMax(&whole.peak, lanes[threadIdx.x].peak);
  atomicAdd(&whole.nonzeros, lanes[threadIdx.x].nonzeros);
}

// From the end, where the survey has left the cache.
extern "C" __global__ void __launch_bounds__(kPlainThreads, 2) split(const FilterGradient f) {
  Share share(f, gridDim.x - 1 - blockIdx.x);
#pragma unroll
  for (int j = 0; j < kGroupLanes; ++j) {
    const float factor = Scale(__ldg(&f.surveys[share.group * kGroupLanes + j].peak)).factor();
    // Nothing becomes zero, so that a sum of exactly zero can be believed.
    constexpr float kLeastHalf = 0x1p-24F;
#pragma unroll
    for (auto& pixel : share.values)
      pixel[j] = pixel[j] != 0 && fabsf(pixel[j] * factor) < kLeastHalf
                     ? copysignf(kLeastHalf, pixel[j])
                     : pixel[j] * factor;
  }
#pragma unroll
  for (int i = 0; i < kPixelsOfSurveyThread; ++i) {
    const int row = share.first_row + i * kPlainThreads;
    const long long rows = f.rows;
    const long long chunk = row / kChunk;
    if (share.group < f.x_groups) {
      if (row < rows)
        write_parts(share.values[i], 1, f.x + (2 * share.group * rows + row) * kGroupBytes,
                    rows * kGroupBytes);
    } else if (chunk < f.chunks) {
      write_parts(share.values[i], 1,
                  f.y + 2 * (chunk * f.y_groups + share.group - f.x_groups) * kYPlane +
                      row % kChunk * kGroupBytes,
                  kYPlane);
    }
  }
}

DEVICE float* sum_at(const FilterGradient& f, long long slice, int filter, int tap, int lane) {
  const Problem& p = f.problem;
  return f.sums +
         ((slice * p.y.lanes + filter) * p.taps[0].value * p.taps[1].value + tap) * p.x.lanes +
         lane;
}

// Lanes and filters beyond the last are never loaded. What they make is never stored.
extern "C" __global__ void __launch_bounds__(kThreads, RESIDENTS) product(const FilterGradient f) {
  const Problem& p = f.problem;
  int rest = blockIdx.x;
  const auto take = [&rest](int count) {
    const int index = rest % count;
    rest /= count;
    return index;
  };
  const int first_filter = take(f.filter_tiles) * kWidth;
  const int first_column = take(f.tap_runs) * (kShares ? kTeams : 1);
  const int tap_row = take(p.taps[0].value);
  const int first_lane = take(f.lane_tiles) * kTileLanes;
  const int slice = rest;
  const Taps taps = taps_of(p, first_lane, kTileLanes);
  const int teams = min(
      kTeams, kShares ? taps.columns - first_column : divide_up(p.x.lanes - first_lane, kTeamRows));
  if (tap_row >= taps.rows || first_column >= taps.columns) return;
  const int chunks_in_slice = divide_up(f.chunks, f.slices);
  const int first_chunk = slice * chunks_in_slice;
  const int end_chunk = min(first_chunk + chunks_in_slice, f.chunks);

  Stages stages(teams);
  const int team = own_team();
  if (team == kTeams) {
    if (!start_copying()) return;
    const int x_group = first_lane / kGroupLanes;
    const int y_group = first_filter / kGroupLanes;
    const long long rows = f.rows;
    const char* x =
        f.x + (2 * x_group * rows + tap_row * p.tap_shift[0] + first_column * p.tap_shift[1]) *
                  kGroupBytes;
    for (long long chunk = first_chunk; chunk < end_chunk; ++chunk) {
      stages.await_free();
      stages.copy(0, x + chunk * kYPlane, kXPlane,
                  2 * min(kTileLanes / kGroupLanes, f.x_groups - x_group), kXPlane,
                  rows * kGroupBytes);
      stages.copy(kXBytes, f.y + 2 * (chunk * f.y_groups + y_group) * kYPlane,
                  2 * min(kWidth / kGroupLanes, f.y_groups - y_group) * kYPlane);
      stages.publish();
    }
    if constexpr (!HOPPER) asm volatile("cp.async.wait_all;" ::: "memory");
    return;
  }

  start_multiplying();
  if (team >= teams) return;
  const int own_offset = team * (kShares ? p.tap_shift[1] * kGroupBytes : kXBytes / kTeams);
  Sums total = {};
  for (int chunk = first_chunk; chunk < end_chunk; ++chunk) {
    stages.await_full();
    Sums sums;
    multiply<kChunk / 16>(sums, Operand<kXPlane, true>{stages.stage() + own_offset},
                          Operand<kYPlane, true>{stages.stage() + kXBytes});
    stages.release();
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) total[i] += sums[i];
  }
  const int tap = tap_row * p.taps[1].value + first_column + (kShares ? team : 0);
#pragma unroll
  for (int i = 0; i < kWidth / 2; ++i) {
    const int lane = first_lane + row_of_sum(i) % kTileLanes;
    const int filter = first_filter + column_of_sum(i);
    if (lane < p.x.lanes && filter < p.y.lanes) *sum_at(f, slice, filter, tap, lane) = total[i];
  }
}

// Adds the slices in their order. A sum is worked out again if it is not finite, or if it is so
// small in every slice that the bits which its terms have lost may count.
extern "C" __global__ void __launch_bounds__(kPlainThreads) finish(const FilterGradient f) {
  const Problem& p = f.problem;
  const int taps = p.taps[0].value * p.taps[1].value;
  const auto place = [&](int i) {
    return weight_of(p, i / p.x.lanes / taps, i % p.x.lanes, i / p.x.lanes % taps);
  };
  const int index = blockIdx.x * kPlainThreads + threadIdx.x;
  const Place own = place(index);
  float sum = 0;
  bool is_doubted = false;
  if (own.exists) {
    float size = 0;
#pragma unroll 8
    for (int slice = 0; slice < f.slices; ++slice) {
      const float part = __ldg(sum_at(f, slice, 0, 0, index));
      sum += part;
      size += fabsf(part);
    }
    const LaneSurvey x = f.surveys[index % p.x.lanes];
    const LaneSurvey y = f.surveys[f.x_groups * kGroupLanes + own.image];
    is_doubted = !is_finite(size) || (size != 0 && size < 256 * sqrtf(min(x.nonzeros, y.nonzeros)));
    sum = scalbnf(sum, Scale(x.peak).exponent + Scale(y.peak).exponent);
  }
  for (unsigned threads = __ballot_sync(kWholeWarp, is_doubted); threads != 0;
       threads &= threads - 1) {
    const int thread = __ffs(threads) - 1;
    const float plain = plain_filter_gradient(p, place(index / 32 * 32 + thread));
    if (threadIdx.x % 32 == thread) sum = plain;
  }
  if (own.exists) *own.in(p.w) = p.alpha * sum + addition(p, own);
}

}  // namespace cudnn_shim::kernels
