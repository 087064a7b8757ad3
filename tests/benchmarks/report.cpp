#include "tests/benchmarks/report.h"

#include <algorithm>
#include <cstdio>

#include "support/text.h"

namespace cudnn_shim::bench {
namespace {

std::string formatted(const char* format, double value) {
  char text[32];
  std::snprintf(text, sizeof(text), format, value);
  return text;
}

}  // namespace

void Report::table(const std::string& title, const std::vector<std::string>& columns) {
  std::printf("\n%s\n\n", title.c_str());
  row(columns);
  row(std::vector<std::string>(columns.size(), "---"));
}

void Report::row(const std::vector<std::string>& cells) {
  std::printf("| %s |\n", join(cells, " | ").c_str());
  std::fflush(stdout);
}

std::string Report::checked(double error, double limit) {
  has_wrong_result_ = has_wrong_result_ || error > limit;
  return formatted("%.0e", error) + (error > limit ? " WRONG" : "");
}

std::string number(double value) { return formatted(value >= 100 ? "%.0f" : "%#.3g", value); }

std::string bar_chart(const std::string& title, const Bars& bars) {
  double longest = 0;
  for (const auto& bar : bars) longest = std::max(longest, bar.second);
  int y = 40;
  std::string svg = concat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="720" height=")", y + 26 * bars.size(),
      R"(" font-family="sans-serif" font-size="14">)", "\n",
      R"(<rect width="100%" height="100%" fill="white"/><text x="10" y="22" font-weight="bold">)",
      title, "</text>\n");
  for (const auto& [name, value] : bars) {
    const auto length = static_cast<int>(430 * value / longest);
    svg += concat(R"(<text x="10" y=")", y + 14, "\">", name, R"(</text><rect x="230" y=")", y,
                  R"(" width=")", length, R"(" height="18" fill=")",
                  name.starts_with("Shim") ? "#2a7ab9" : "#999", R"("/><text x=")", 236 + length,
                  R"(" y=")", y + 14, "\">", number(value), "</text>\n");
    y += 26;
  }
  return svg + "</svg>\n";
}

}  // namespace cudnn_shim::bench
