#include "support/version.h"

#include <charconv>

#include "support/text.h"

namespace cudnn_shim {

std::optional<Version> Version::parse(std::string_view text) {
  constexpr int kLargestComponent = 9999;  // keeps the encodings within an int
  Version version;
  const char* at = text.data();
  const char* const end = at + text.size();
  for (int* component : {&version.major, &version.minor, &version.patch}) {
    const auto [next, error] = std::from_chars(at, end, *component);
    if (error != std::errc{} || *component < 0 || *component > kLargestComponent) break;
    if (next == end) return version;
    if (*next != '.') break;
    at = next + 1;
  }
  return std::nullopt;
}

std::optional<Version> Version::parse_pair(std::string_view text) {
  // Far above today's, and below a driver's own number (580) or a capability without its dot (52).
  constexpr int kLargestMajor = 29;
  const auto version = parse(text);
  const bool plausible = version && version->major >= 1 && version->major <= kLargestMajor &&
                         version->minor <= 9 && version->patch == 0;
  return plausible ? version : std::nullopt;
}

Version Version::from_cudnn_number(int number) {
  const int scale = number >= 90000 ? 10000 : 1000;
  return {number / scale, number % scale / 100, number % 100};
}

Version Version::from_cuda_number(int number) { return {number / 1000, number % 1000 / 10}; }

std::string Version::text() const { return concat(major, ".", minor, ".", patch); }

std::string Version::short_text() const { return concat(major, ".", minor); }

}  // namespace cudnn_shim
