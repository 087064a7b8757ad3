// GPU time of the three passes of each layer in a set.
#include <algorithm>
#include <numeric>

#include "shim/cudnn/backend/speed/graph.h"
#include "support/text.h"
#include "tests/benchmarks/layer.h"
#include "tests/benchmarks/report.h"

namespace cudnn_shim::bench {
namespace {

// From well-known networks.
constexpr LayerShape kLayers[] = {{128, 3, 227, 96, 11, 4, 0},  {128, 96, 27, 256, 5, 1, 2},
                                  {128, 256, 13, 384, 3, 1, 1}, {32, 64, 224, 64, 3, 1, 1},
                                  {32, 256, 56, 256, 3, 1, 1},  {32, 512, 28, 512, 3, 1, 1},
                                  {64, 1024, 14, 256, 1, 1, 0}, {64, 256, 14, 256, 3, 1, 1},
                                  {64, 256, 28, 256, 3, 2, 1},  {128, 20, 12, 50, 5, 1, 0}};
// The 3D U-Net of Çiçek and others (2016) on two cubes of 64 voxels, with padding. Each of its
// three upsamplings is the data gradient of a layer with a stride.
constexpr LayerShape kUnetLayers[] = {
    {2, 3, 64, 32, 3, 1, 1, 3},    {2, 32, 64, 64, 3, 1, 1, 3},   {2, 64, 32, 64, 3, 1, 1, 3},
    {2, 64, 32, 128, 3, 1, 1, 3},  {2, 128, 16, 128, 3, 1, 1, 3}, {2, 128, 16, 256, 3, 1, 1, 3},
    {2, 256, 8, 256, 3, 1, 1, 3},  {2, 256, 8, 512, 3, 1, 1, 3},  {2, 512, 16, 512, 2, 2, 0, 3},
    {2, 768, 16, 256, 3, 1, 1, 3}, {2, 256, 16, 256, 3, 1, 1, 3}, {2, 256, 32, 256, 2, 2, 0, 3},
    {2, 384, 32, 128, 3, 1, 1, 3}, {2, 128, 32, 128, 3, 1, 1, 3}, {2, 128, 64, 128, 2, 2, 0, 3},
    {2, 192, 64, 64, 3, 1, 1, 3},  {2, 64, 64, 64, 3, 1, 1, 3},   {2, 64, 64, 3, 1, 1, 0, 3}};
constexpr size_t kLargestWorkspace = size_t{6} << 30U;

struct Outcome {
  double milliseconds = 0;
  double error = 0;
};

struct Entrant {
  std::string name;
  std::function<Outcome(const LayerData&, Direction)> measure;
  size_t baseline = 0;  // its place among the entrants
  // In each pass, that of the first entrant counts instead where it is larger.
  double allowed_error = kFloatError;
  std::vector<double> layers{};
  double error = 0;
  bool is_wrong = false;

  double total() const { return std::accumulate(layers.begin(), layers.end(), 0.0); }
};

Outcome outcome_of(const LayerData& data, Direction direction, const std::function<void()>& pass) {
  data.result(direction).spoil();
  const double milliseconds = gpu_milliseconds(pass);
  return {milliseconds, data.error(direction)};
}

auto as_asked(const Contestant& library, size_t limit) {
  return [&library, limit](const LayerData& data, Direction direction) {
    const Layer layer(library, data.shape);
    const ConvolutionAlgo algo = layer.choose(direction, limit);
    const Floats workspace((layer.workspace_size(direction, algo) + 3) / sizeof(float));
    return outcome_of(data, direction,
                      [&] { layer.run(direction, algo, data.operands(direction, workspace)); });
  };
}

// The first by the heuristic that keeps FP32's accuracy.
auto ranked_first_and_accurate(const Contestant& port, const Floats& workspace) {
  return [&](const LayerData& data, Direction direction) {
    const Layer layer(port, data.shape);
    Outcome outcome;
    for (const AlgoPerf& result : layer.rank(direction)) {
      if (!succeeded(result)) continue;
      outcome = outcome_of(data, direction, [&] {
        layer.run(direction, result.algo, data.operands(direction, workspace));
      });
      if (outcome.error <= kFloatError) break;
    }
    return outcome;
  };
}

auto with_factors(const Contestant& library) {
  return [&library](const LayerData& data, Direction direction) {
    const float alpha = 0.5;
    const float beta = 0.25;
    const Layer layer(library, data.shape);
    const ConvolutionAlgo algo = layer.choose(direction, kAnyWorkspace);
    const Floats workspace((layer.workspace_size(direction, algo) + 3) / sizeof(float));
    Operands operands = data.operands(direction, workspace);
    operands.alpha = &alpha;
    operands.beta = &beta;
    const auto pass = [&] { layer.run(direction, algo, operands); };
    data.result(direction).clear();
    const double milliseconds = gpu_milliseconds(pass);
    data.result(direction).clear();
    pass();
    pass();
    return Outcome{milliseconds, data.error(direction, alpha + beta * alpha)};
  };
}

// The quickest that keeps FP32's accuracy.
Outcome best_of(const std::vector<Outcome>& outcomes) {
  return *std::min_element(outcomes.begin(), outcomes.end(),
                           [](const Outcome& a, const Outcome& b) {
                             return std::pair(a.error > kFloatError, a.milliseconds) <
                                    std::pair(b.error > kFloatError, b.milliseconds);
                           });
}

Outcome by_find(const Contestant& port, const LayerData& data, Direction direction,
                const Floats& workspace) {
  const Layer layer(port, data.shape);
  const Operands operands = data.operands(direction, workspace);
  std::vector<Outcome> outcomes;
  for (const AlgoPerf& result : layer.time_algorithms(direction, operands)) {
    if (succeeded(result) && (outcomes.empty() || outcomes.back().error > kFloatError))
      outcomes.push_back(
          outcome_of(data, direction, [&] { layer.run(direction, result.algo, operands); }));
  }
  return best_of(outcomes);
}

Outcome by_tuned_plan(const Contestant& port, const LayerData& data, Direction direction,
                      const Floats& workspace) {
#define FUNCTION(field, name) \
  reinterpret_cast<decltype(graph::Api::field)>(port.address_of(ids::cudnn##name))
  const graph::Api api = {
      FUNCTION(create, BackendCreateDescriptor), FUNCTION(destroy, BackendDestroyDescriptor),
      FUNCTION(set, BackendSetAttribute),        FUNCTION(get, BackendGetAttribute),
      FUNCTION(finalize, BackendFinalize),       FUNCTION(execute, BackendExecute)};
  const auto wide = [](const std::vector<int>& dims) {
    return graph::Integers(dims.begin(), dims.end());
  };
  const LayerShape& shape = data.shape;
  const graph::Operation operation(api, port.handle,
                                   {direction,
                                    DataType::kFloat,
                                    DataType::kFloat,
                                    ConvolutionMode::kCrossCorrelation,
                                    false,
                                    wide(shape.x()),
                                    wide(shape.w()),
                                    wide(shape.y()),
                                    {shape.pad, shape.pad},
                                    {shape.stride, shape.stride},
                                    {1, 1},
                                    16,
                                    0});
  std::vector<Outcome> outcomes;
  for (const graph::Offer& offer : operation.offers(graph::heuristic::kInstant, 96)) {
    const bool is_rounded = offer.notes[graph::numerical_note::kTensorCores] ||
                            offer.notes[graph::numerical_note::kNarrowsInputs];
    const auto plan = is_rounded || offer.is_compiled_at_run_time || outcomes.size() == 10
                          ? nullptr
                          : graph::Plan::of(operation, offer);
    if (plan != nullptr && plan->workspace_bytes() <= workspace.bytes())
      outcomes.push_back(outcome_of(data, direction, [&] {
        must(plan->run(port.handle, data.operands(direction, workspace)));
      }));
  }
  return best_of(outcomes);
}

auto tuned_with_find(const Contestant& port, const Floats& workspace) {
  return [&](const LayerData& data, Direction direction) {
    return by_find(port, data, direction, workspace);
  };
}

Bars compare(const std::string& title, std::span<const LayerShape> layers,
             std::vector<Entrant> entrants, Report& report) {
  for (const LayerShape& shape : layers) {
    const LayerData data(shape);
    for (Entrant& entrant : entrants) entrant.layers.push_back(0);
    for (const Direction direction : kDirections) {
      std::optional<double> ports_error;
      for (Entrant& entrant : entrants) {
        const Outcome outcome = entrant.measure(data, direction);
        if (!ports_error) ports_error = outcome.error;
        entrant.is_wrong = entrant.is_wrong ||
                           outcome.error > std::max(entrant.allowed_error, *ports_error * 1.01);
        entrant.layers.back() += outcome.milliseconds;
        entrant.error = std::max(entrant.error, outcome.error);
      }
    }
  }

  report.table(title + ", in milliseconds", {"", "Total", "Baseline's time / this",
                                             "Worst layer / baseline's", "Error", "Each layer"});
  Bars bars;
  for (const Entrant& entrant : entrants) {
    const Entrant& baseline = entrants[entrant.baseline];
    double worst = 0;
    std::vector<std::string> times(entrant.layers.size());
    for (size_t i = 0; i < times.size(); ++i) {
      worst = std::max(worst, entrant.layers[i] / baseline.layers[i]);
      times[i] = number(entrant.layers[i]);
    }
    report.row({entrant.name, number(entrant.total()), number(baseline.total() / entrant.total()),
                number(worst), report.checked(entrant.error, entrant.is_wrong ? 0 : entrant.error),
                join(times, " ")});
    bars.emplace_back(entrant.name, entrant.total());
  }
  return bars;
}

}  // namespace

Bars measure_ten_layers(Contestants& contestants, Report& report) {
  const Contestant& port = contestants.port();
  const Contestant& fast = contestants.shim("fast = 1");
  const Floats workspace(kLargestWorkspace / sizeof(float));
  const double free_before = free_mebibytes();
  // A shim keeps to the least limit that it has been told, so that one comes last.
  Bars bars = compare(
      "Ten layers", kLayers,
      {{"Direct port", as_asked(port, kAnyWorkspace), 0, kRoundedError},
       {"cuDNN 9, Find", tuned_with_find(port, workspace)},
       {"cuDNN 9, tuned graph plan",
        [&](const LayerData& data, Direction direction) {
          return by_tuned_plan(port, data, direction, workspace);
        }},
       {"Shim, no own kernels", as_asked(contestants.shim("kernels = 'off'"), kAnyWorkspace)},
       {"Shim", as_asked(contestants.shim(), kAnyWorkspace)},
       {"Shim, FAST", as_asked(fast, kAnyWorkspace)},
       {"Direct port, accurate", ranked_first_and_accurate(port, workspace), 6},
       {"Shim, accurate", as_asked(contestants.shim(), kAnyWorkspace), 6},
       {"Direct port, factors", with_factors(port), 8, kRoundedError},
       {"Shim, factors", with_factors(contestants.shim()), 8},
       {"Direct port, 8 MiB", as_asked(port, kCaffeWorkspace), 10, kRoundedError},
       {"Shim, 8 MiB", as_asked(contestants.shim(), kCaffeWorkspace), 10},
       {"Shim, FAST, 8 MiB", as_asked(fast, kCaffeWorkspace), 10},
       {"Shim, tf32", as_asked(contestants.shim("math = 'tf32'"), kAnyWorkspace), 0, kRoundedError},
       {"Shim, FAST, tf32", as_asked(contestants.shim("fast = 1\nmath = 'tf32'"), kAnyWorkspace), 0,
        kRoundedError}},
      report);
  report.table("GPU memory that the process kept, for scratch memory and kernels", {"MiB"});
  report.row({number(free_before - free_mebibytes())});
  return bars;
}

void measure_unet(Contestants& contestants, Report& report) {
  const Floats workspace(kLargestWorkspace / sizeof(float));
  compare("The convolutions of a 3D U-Net", kUnetLayers,
          {{"cuDNN 9, Find", tuned_with_find(contestants.port(), workspace), 0, kRoundedError},
           {"Shim", as_asked(contestants.shim(), kAnyWorkspace)},
           {"Shim, FAST", as_asked(contestants.shim("fast = 1"), kAnyWorkspace)}},
          report);
}

}  // namespace cudnn_shim::bench
