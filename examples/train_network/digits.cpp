#include "examples/train_network/digits.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace example {
namespace {

constexpr int kBrightest = 16;
constexpr int kPixels = kImageSide * kImageSide;

Digit parse_digit(std::string line, const std::string& where) {
  std::replace(line.begin(), line.end(), ',', ' ');
  std::istringstream fields(line);
  const std::vector<int> values{std::istream_iterator<int>(fields), {}};
  const bool in_range = std::all_of(values.begin(), values.end(),
                                    [](int value) { return value >= 0 && value <= kBrightest; });
  if (!fields.eof() || values.size() != kPixels + 1 || !in_range || values.back() >= kClasses) {
    throw std::runtime_error(
        where + ": expected 64 pixels from 0 to 16 and a label from 0 to 9, separated by commas");
  }
  Digit digit{{values.begin(), values.end() - 1}, values.back()};
  for (float& pixel : digit.pixels) pixel /= kBrightest;
  return digit;
}

}  // namespace

std::vector<Digit> read_digits(const std::string& file) {
  std::ifstream input(file);
  if (!input) throw std::runtime_error("cannot read " + file + "; give the digits with --data");
  std::vector<Digit> digits;
  std::string line;
  for (int number = 1; std::getline(input, line); ++number) {
    if (line.find_first_not_of(" \r") != std::string::npos)
      digits.push_back(parse_digit(line, file + ":" + std::to_string(number)));
  }
  return digits;
}

void shuffle(std::vector<Digit>& digits, std::mt19937& random) {
  for (std::size_t count = digits.size(); count > 1; --count)
    std::swap(digits[count - 1], digits[random() % count]);
}

}  // namespace example
