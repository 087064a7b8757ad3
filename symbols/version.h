// Version numbers: of libraries, of CUDA, and compute capabilities.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace cudnn_shim {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  // From "9", "9.10" or "9.10.2"; missing numbers are zero.
  static std::optional<Version> parse(std::string_view text);
  // A compute capability or a CUDA version, such as "6.1".
  static std::optional<Version> parse_pair(std::string_view text);
  // The same, or as nvcc spells it: "sm_61", "compute_61" or "61".
  static std::optional<Version> parse_capability(std::string_view text);
  // From the encoding of cuDriverGetVersion: 12040.
  static Version from_cuda_number(int number) { return {number / 1000, number % 1000 / 10}; }

  int cuda_number() const { return major * 1000 + minor * 10; }
  std::string text() const;        // "9.10.2"
  std::string short_text() const;  // "9.10"

  friend auto operator<=>(const Version&, const Version&) = default;
};

// A compute capability as the number in compute_86, and back.
inline int number_of_target(Version target) { return target.major * 10 + target.minor; }
inline Version target_of(int number) { return {number / 10, number % 10}; }
// The number in "sm_90a" or "compute_90"; 0 if it is no such name.
int number_in_target(std::string_view name);

}  // namespace cudnn_shim
