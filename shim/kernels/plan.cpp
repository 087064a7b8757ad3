#include "shim/kernels/plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace cudnn_shim::kernels {
namespace {

using std::int64_t;

// The kernels count pixels, terms and thread blocks in 32 bits.
constexpr int64_t kMostItems = 1 << 29;
// What a ring's stage takes besides its data.
constexpr int kBarrierBytes = 128;

// The least of all GPUs from 8.0 on is 99 KiB.
int shared_bytes_of(const Target& target) { return (target.is_hopper ? 227 : 99) << 10; }

int divide_up(int64_t number, int64_t by) { return static_cast<int>((number + by - 1) / by); }

Divisor divisor(int value) {
  const auto shift = static_cast<int>(std::bit_width(static_cast<unsigned>(value - 1)));
  return {value, static_cast<unsigned>((((int64_t{1} << shift) - value) << 32) / value + 1), shift};
}

// Equal pieces of at most `most`, in whole units.
int piece_size(int total, int most, int unit) {
  return divide_up(divide_up(total, divide_up(total, most)), unit) * unit;
}

unsigned threads_for(int teams, int width, const Target& target) {
  return teams * kTeamThreads + (target.is_hopper && width > 64 ? kTeamThreads : 32);
}

std::optional<Problem> lay_on_grid(const Shape& shape) {
  Problem p{};
  std::array<int, 2> phases{};
  double pixels = shape.x[0];
  for (size_t axis = 0; axis < 2; ++axis) {
    const int stride = shape.strides[axis];
    const int pad = shape.pads[axis];
    const int window = shape.w[2 + axis];
    const int taps = divide_up(window, stride);
    p.dilation[axis] = window > 1 ? shape.dilations[axis] : 1;
    if ((stride > 1 && p.dilation[axis] > 1) ||
        std::max({stride, pad, p.dilation[axis], window}) > 1 << 12 ||
        shape.x[2 + axis] > kMostItems)
      return std::nullopt;
    // The data gradient must also write the phases that no weight reaches.
    phases[axis] = shape.pass == Pass::kData ? stride : std::min(stride, window);
    // A tap may run over the end of a line, into the padding at the start of the next.
    const int reach = shape.y[2 + axis] + (taps - 1) * p.dilation[axis] - pad / stride;
    p.grid[axis] =
        divisor(std::max({shape.y[2 + axis], divide_up(shape.x[2 + axis] + pad, stride), reach}));
    p.window[axis] = window;
    p.taps[axis] = divisor(taps);
    p.x.size[axis] = shape.x[2 + axis];
    p.x.stride[axis] = stride;
    p.x.pad[axis] = pad;
    p.y.size[axis] = shape.y[2 + axis];
    p.y.stride[axis] = 1;
    pixels *= p.grid[axis].value;
  }
  const double lanes = 1.0 * shape.x[1] * phases[0] * phases[1];
  const double reach = 1.0 * p.taps[0].value * p.dilation[0] * p.grid[1].value;
  if (std::max({pixels + reach, lanes * p.taps[0].value * p.taps[1].value * shape.w[0],
                (pixels + reach) * (lanes + shape.w[0]) / kPlainThreads}) > kMostItems)
    return std::nullopt;
  p.images = shape.x[0];
  p.pixels = static_cast<int>(pixels);
  p.tap_shift[0] = p.dilation[0] * p.grid[1].value;
  p.tap_shift[1] = p.dilation[1];
  p.x.channels = divisor(shape.x[1]);
  p.x.column_phases = divisor(phases[1]);
  p.x.lanes = static_cast<int>(lanes);
  p.y.channels = divisor(shape.y[1]);
  p.y.column_phases = divisor(1);
  p.y.lanes = shape.y[1];
  return p;
}

int tap_count(const Problem& p) { return p.taps[0].value * p.taps[1].value; }

int longest_shift(const Problem& p) {
  return (p.taps[0].value - 1) * p.tap_shift[0] + (p.taps[1].value - 1) * p.tap_shift[1];
}

int taps_within_halo(const Problem& p) {
  return std::min(p.taps[1].value, kHalo / p.tap_shift[1] + 1);
}

void lay_out(Plan& plan, const std::array<int64_t, 4>& sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    plan.offsets[i] = plan.workspace_bytes;
    plan.workspace_bytes += (sizes[i] + 255) / 256 * 256;
  }
}

Variant variant_of(std::string_view file, const Problem& p, const Target& target,
                   decltype(Variant::macros) macros) {
  macros.insert(macros.end(),
                {{"HOPPER", target.is_hopper}, {"PHASED", p.x.lanes != p.x.channels.value}});
  return {file, std::move(macros)};
}

void plan_gather(const Problem& p, const Target& target, Plan& plan) {
  const bool is_backward = plan.pass == Pass::kData;
  const int inputs = (is_backward ? p.y : p.x).lanes;
  const int outputs = (is_backward ? p.x : p.y).lanes;
  const int width = piece_size(outputs, target.is_hopper ? 128 : 64, 32);
  const int depth = piece_size(inputs, target.is_hopper ? 64 : 32, 16);
  const int teams = 2;
  // A narrow tile is soon done, and a second thread block hides the time that writing it takes.
  const int residents = target.is_hopper && width <= 64 ? 2 : 1;
  const int tile_rows = teams * kTeamRows;
  const int row_bytes = 2 * depth / kGroupLanes * kGroupBytes;

  Gather g{};
  g.problem = p;
  g.blocks = divide_up(inputs, depth);
  g.origin = is_backward ? longest_shift(p) : 0;
  g.taps_in_slab = taps_within_halo(p);
  g.pixel_tiles = divide_up(p.pixels, tile_rows);
  g.lane_tiles = divide_up(outputs, width);
  g.rows = divide_up(g.pixel_tiles * tile_rows + longest_shift(p) + kHalo, 8) * 8;
  g.doubt = 256 * std::sqrt(static_cast<float>(inputs * tap_count(p)));
  plan.arguments = g;
  lay_out(plan, {int64_t{g.lane_tiles} * g.blocks * tap_count(p) * width * row_bytes,
                 int64_t{g.blocks} * g.rows * row_bytes, int64_t{4} * g.lane_tiles * width,
                 int64_t{4} * g.blocks * g.rows});

  const int room = shared_bytes_of(target) / residents - 1024;
  const int slab = (tile_rows + kHalo) * row_bytes + kBarrierBytes;
  const int stage = width * row_bytes + kBarrierBytes;
  const int slabs = std::min(room / (slab + stage), 4);
  const int stages = std::min((room - slabs * slab) / stage, 8);
  plan.variant = variant_of("gather", p, target,
                            {{"BACKWARD", is_backward},
                             {"WIDTH", width},
                             {"DEPTH", depth},
                             {"TEAMS", teams},
                             {"RESIDENTS", residents},
                             {"SLABS", slabs},
                             {"STAGES", stages}});
  plan.launches = {
      {"split", static_cast<unsigned>(outputs + g.blocks * divide_up(g.rows, kPlainThreads))},
      {"product",
       static_cast<unsigned>(
           std::min(g.pixel_tiles * g.lane_tiles, residents * target.multiprocessors)),
       threads_for(teams, width, target), static_cast<unsigned>(slabs * slab + stages * stage)}};
}

// More slices fill the GPU more evenly, but each has to be written and read again.
int best_slice_count(int tiles, int chunks, const Target& target) {
  constexpr int kChunksWorthASlice = 6;
  int best = 1;
  int64_t least = INT64_MAX;
  for (int count = 1; count <= std::min(chunks, 2 * target.multiprocessors); ++count) {
    const int64_t waves = divide_up(int64_t{tiles} * count, target.multiprocessors);
    const int64_t time = waves * (divide_up(chunks, count) + kChunksWorthASlice);
    // A long sum in float loses bits too.
    if (time >= least || (divide_up(chunks, count) > 2048 && count < target.multiprocessors))
      continue;
    least = time;
    best = count;
  }
  return best;
}

void plan_filter_gradient(const Problem& p, const Target& target, Plan& plan) {
  const bool shares = taps_within_halo(p) > 1;
  const int teams = shares && p.taps[1].value != 4 ? std::min(taps_within_halo(p), 3) : 2;
  const int width = piece_size(p.y.lanes, target.is_hopper ? 128 : 64, 32);
  const int tile_lanes = (shares ? 1 : teams) * kTeamRows;

  FilterGradient f{};
  f.problem = p;
  f.x_groups = divide_up(p.x.lanes, kGroupLanes);
  f.y_groups = divide_up(p.y.lanes, kGroupLanes);
  f.chunks = divide_up(p.pixels, kChunk);
  f.rows = divide_up(f.chunks * kChunk + longest_shift(p) + kHalo, 8) * 8;
  f.lane_tiles = divide_up(p.x.lanes, tile_lanes);
  f.filter_tiles = divide_up(p.y.lanes, width);
  f.tap_runs = divide_up(p.taps[1].value, shares ? teams : 1);
  const int tiles = f.lane_tiles * f.filter_tiles * f.tap_runs * p.taps[0].value;
  f.slices = best_slice_count(tiles, f.chunks, target);
  plan.arguments = f;
  const int groups = f.x_groups + f.y_groups;
  const int results = p.x.lanes * p.y.lanes * tap_count(p);
  plan.cleared_bytes = sizeof(LaneSurvey) * kGroupLanes * groups;
  lay_out(
      plan,
      {static_cast<int64_t>(plan.cleared_bytes), int64_t{2} * kGroupBytes * f.x_groups * f.rows,
       int64_t{2} * kGroupBytes * f.y_groups * f.chunks * kChunk, int64_t{4} * f.slices * results});

  const int stage = 2 * kGroupBytes / kGroupLanes *
                        (tile_lanes * (kChunk + (shares ? kHalo : 0)) + width * kChunk) +
                    kBarrierBytes;
  const int stages = std::min(shared_bytes_of(target) / stage, 6);
  plan.variant = variant_of("filter_gradient", p, target,
                            {{"SHARES", shares},
                             {"WIDTH", width},
                             {"TEAMS", teams},
                             {"RESIDENTS", 1},
                             {"STAGES", stages}});
  const auto shares_of_all = static_cast<unsigned>(
      groups * divide_up(f.rows, int64_t{kPixelsOfSurveyThread} * kPlainThreads));
  plan.launches = {{"survey", shares_of_all},
                   {"split", shares_of_all},
                   {"product", static_cast<unsigned>(tiles * f.slices),
                    threads_for(teams, width, target), static_cast<unsigned>(stages * stage)},
                   {"finish", static_cast<unsigned>(divide_up(results, kPlainThreads))}};
}

}  // namespace

std::optional<Plan> Plan::of(const Shape& shape, const Target& target) {
  for (const auto& dims : {shape.x, shape.w, shape.y}) {
    if (*std::min_element(dims.begin(), dims.end()) < 1) return std::nullopt;
  }
  const std::optional<Problem> problem = lay_on_grid(shape);
  if (!problem) return std::nullopt;
  Plan plan{};
  plan.pass = shape.pass;
  (shape.pass == Pass::kFilter ? plan_filter_gradient : plan_gather)(*problem, target, plan);
  return plan;
}

Plan::Arguments Plan::arguments_for(const Data& data, void* workspace) const {
  Arguments bound = arguments;
  Problem& p = std::visit([](auto& each) -> Problem& { return each.problem; }, bound);
  p.x.view = data.x;
  p.y.view = data.y;
  p.w = data.w;
  p.alpha = data.alpha;
  p.beta = data.beta;
  p.addend = data.addend.data != nullptr
                 ? data.addend
                 : std::array{data.y, data.x, data.w}[static_cast<size_t>(pass)];
  p.bias = data.bias;
  p.activation = data.activation;
  const auto buffer = [&](size_t i) { return static_cast<char*>(workspace) + offsets[i]; };
  if (auto* g = std::get_if<Gather>(&bound)) {
    g->weights = buffer(0);
    g->inputs = buffer(1);
    g->weight_scales = reinterpret_cast<float*>(buffer(2));
    g->input_scales = reinterpret_cast<float*>(buffer(3));
  } else if (auto* f = std::get_if<FilterGradient>(&bound)) {
    f->surveys = reinterpret_cast<LaneSurvey*>(buffer(0));
    f->x = buffer(1);
    f->y = buffer(2);
    f->sums = reinterpret_cast<float*>(buffer(3));
  }
  return bound;
}

}  // namespace cudnn_shim::kernels
