#include "symbols/version.h"

#include <charconv>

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

std::optional<Version> Version::parse_capability(std::string_view text) {
  for (const std::string_view prefix : {"sm_", "SM_", "sm", "SM", "compute_"}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  if (text.ends_with('a') || text.ends_with('f')) text.remove_suffix(1);
  // A lone 10 or 12 is a major version, since no GPU before 2.0 counts.
  const auto number = parse(text);
  if (number && number->major >= 20 && text.find('.') == std::string_view::npos)
    return parse_pair(Version{number->major / 10, number->major % 10}.short_text());
  return parse_pair(text);
}

std::string Version::text() const { return short_text() + "." + std::to_string(patch); }

std::string Version::short_text() const {
  return std::to_string(major) + "." + std::to_string(minor);
}

int number_in_target(std::string_view name) {
  int number = 0;
  if (name.starts_with("sm_") || name.starts_with("compute_"))
    std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), number);
  return number;
}

}  // namespace cudnn_shim
