// The benchmark's output, and its sections.
#pragma once

#include "tests/benchmarks/contestants.h"

namespace cudnn_shim::bench {

inline constexpr double kFloatError = 5e-5;
inline constexpr double kRoundedError = 2e-3;

// Prints Markdown tables as it goes.
class Report {
 public:
  void table(const std::string& title, const std::vector<std::string>& columns);
  void row(const std::vector<std::string>& cells);
  // The error as text. One above the limit makes the whole run fail.
  std::string checked(double error, double limit);
  bool has_wrong_result() const { return has_wrong_result_; }

 private:
  bool has_wrong_result_ = false;
};

// Three significant digits.
std::string number(double value);

using Bars = std::vector<std::pair<std::string, double>>;
std::string bar_chart(const std::string& title, const Bars& bars);

void measure_host_calls(Contestants& contestants, Report& report);
Bars measure_ten_layers(Contestants& contestants, Report& report);
void measure_unet(Contestants& contestants, Report& report);
void measure_networks(Contestants& contestants, Report& report);
void measure_lstm_and_products(Contestants& contestants, Report& report);
void measure_footprint(Contestants& contestants, Report& report);

}  // namespace cudnn_shim::bench
