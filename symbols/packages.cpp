#include "symbols/packages.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

#include "symbols/companions.h"

namespace cudnn_shim {
namespace {

struct Described {
  std::string_view stem;
  Distribution distribution;
};

std::vector<Described> distributions() {
  // These are programs.
  std::vector<Described> all{{"nvdisasm", {{}, 5}}, {"nvcc", {{}, 40}}};
  for (const Companion& each : companions()) all.push_back({each.stem, each.distribution});
  for (const Library* library : catalogue()) all.push_back({library->stem, library->distribution});
  return all;
}

std::string_view package_in(std::string_view requirement) {
  return requirement.substr(0, requirement.find_first_of("=~<>!"));
}

// The releases that a requirement allows. The range excludes its end.
struct Releases {
  using Numbers = std::array<int, 6>;
  Numbers first{};
  Numbers end{INT_MAX};

  bool holds(const Releases& other) const { return first <= other.first && other.end <= end; }
  bool meets(const Releases& other) const { return first < other.end && other.first < end; }
};

// Nothing unless it is a bare name, or has one "==" or "~=".
std::optional<Releases> releases_allowed_by(std::string_view requirement) {
  const std::string_view pin = requirement.substr(package_in(requirement).size());
  Releases allowed;
  if (pin.empty()) return allowed;
  if (!pin.starts_with("==") && !pin.starts_with("~=")) return std::nullopt;
  const char* const end = pin.data() + pin.size();
  std::size_t count = 0;
  for (const char* at = pin.data() + 1; at != end; ++count) {
    const auto [next, error] = std::from_chars(at + 1, end, allowed.first[count]);
    if (error != std::errc() || (next != end && *next != '.') || count + 1 == allowed.first.size())
      return std::nullopt;
    at = next;
  }
  // "~=" leaves its last number free.
  const std::size_t fixed = pin.starts_with("==") ? allowed.end.size() : count - 1;
  if (fixed == 0 || count == 0) return std::nullopt;
  std::copy_n(allowed.first.begin(), fixed, allowed.end.begin());
  ++allowed.end[fixed - 1];
  return allowed;
}

}  // namespace

std::vector<RealPackage> real_packages() {
  std::vector<RealPackage> all;
  for (const auto& [stem, distribution] : distributions())
    all.insert(all.end(), distribution.builds.begin(), distribution.builds.end());
  return all;
}

std::string_view last_wheel_for_old_glibc(std::string_view requirement) {
  const auto wanted = releases_allowed_by(requirement);
  for (const auto& [stem, distribution] : distributions()) {
    const std::size_t at =
        distribution.last_for_old_glibc.find(std::string(package_in(requirement)) + "==");
    if (at == std::string_view::npos) continue;
    const std::string_view rest = distribution.last_for_old_glibc.substr(at);
    const std::string_view last = rest.substr(0, rest.find(' '));
    if (!wanted || wanted->end > releases_allowed_by(last).value_or(Releases()).end) return last;
  }
  return {};
}

std::string add_requirements(std::vector<std::string>& list, const std::vector<std::string>& more) {
  std::vector<std::string> merged = list;
  for (const std::string& requirement : more) {
    const auto wanted = releases_allowed_by(requirement);
    bool is_covered = false;
    for (std::string& other : merged) {
      const auto allowed = releases_allowed_by(other);
      if (package_in(other) != package_in(requirement) || !wanted || !allowed) continue;
      if (!allowed->meets(*wanted))
        return std::string("no release is both ").append(other).append(" and ").append(requirement);
      if (allowed->holds(*wanted)) other = requirement;
      is_covered = is_covered || allowed->holds(*wanted) || wanted->holds(*allowed);
    }
    if (!is_covered) merged.push_back(requirement);
  }
  list = std::move(merged);
  return {};
}

int download_megabytes(std::string_view requirement) {
  constexpr int kWholeToolkit = 700;
  if (requirement.starts_with("cudatoolkit")) return kWholeToolkit;
  for (const auto& [stem, distribution] : distributions()) {
    if (requirement.find(stem) != std::string_view::npos) return distribution.megabytes;
  }
  return 1;
}

}  // namespace cudnn_shim
