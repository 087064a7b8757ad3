// Labelled images of 8 by 8 pixels.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace example {

inline constexpr int kImageSide = 8;
inline constexpr int kClasses = 10;

struct Digit {
  std::vector<float> pixels;  // 0 to 1
  int label = 0;
};

// Throws std::runtime_error, naming the line at fault.
std::vector<Digit> read_digits(const std::string& file);

// Unlike std::shuffle, it gives one order with every standard library.
void shuffle(std::vector<Digit>& digits, std::mt19937& random);

}  // namespace example
