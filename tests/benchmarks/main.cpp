// Measures an old program through the shim against the same program ported to cuDNN 9.
// Usage: benchmark_shim [calls] [layers] [unet] [networks] [sequences] [footprint] [PLOT.svg]
#include <iostream>
#include <set>

#include "capability/gpu/machine.h"
#include "tests/benchmarks/report.h"

namespace cudnn_shim::bench {
namespace {

int run(const std::vector<std::string>& arguments) {
  const std::set<std::string> all = {"calls",    "layers",    "unet",
                                     "networks", "sequences", "footprint"};
  std::set<std::string> sections;
  std::string plot;
  for (const std::string& argument : arguments) {
    if (argument.ends_with(".svg")) {
      plot = argument;
    } else if (!all.contains(*sections.insert(argument).first)) {
      throw std::runtime_error(argument +
                               " is not a section; give calls, layers, unet, networks, sequences, "
                               "footprint, or a .svg file for the plot");
    }
  }
  if (sections.empty()) sections = all;

  Contestants contestants;
  Report report;
  const Machine machine = probe_machine();
  std::cout << machine.gpus.front().name << ", " << machine.text() << ", cuDNN "
            << contestants.backend().version_text() << std::endl;
  if (sections.contains("calls")) measure_host_calls(contestants, report);
  if (sections.contains("layers")) {
    const Bars bars = measure_ten_layers(contestants, report);
    if (!plot.empty())
      test::write_file(plot, bar_chart("Ten layers, all three passes, in milliseconds on an " +
                                           machine.gpus.front().name,
                                       bars));
  }
  if (sections.contains("unet")) measure_unet(contestants, report);
  if (sections.contains("networks")) measure_networks(contestants, report);
  if (sections.contains("sequences")) measure_lstm_and_products(contestants, report);
  if (sections.contains("footprint")) measure_footprint(contestants, report);
  return report.has_wrong_result() ? 1 : 0;
}

}  // namespace
}  // namespace cudnn_shim::bench

int main(int argc, char** argv) {
  try {
    return cudnn_shim::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& problem) {
    std::cerr << "benchmark_shim: " << problem.what() << '\n';
    return 2;
  }
}
