#include "symbols/packages.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>

namespace cudnn_shim {
namespace {

constexpr Version kAny{99};

// clang-format off
constexpr RealPackage kPackages[] = {
    {"libcudart.so.13", {13}, {}, kAny, "nvidia-cuda-runtime~=13.0", "cuda-cudart=13"},
    {"libcudart.so.12", {12}, {}, kAny, "nvidia-cuda-runtime-cu12", "cuda-cudart=12"},
    {"libcudart.so.11.0", {11}, {}, kAny, "nvidia-cuda-runtime-cu11", "cudatoolkit=11.8"},
    {"libnvrtc.so.13", {13}, {}, kAny, "nvidia-cuda-nvrtc~=13.0", "cuda-nvrtc=13"},
    {"libnvrtc.so.12", {12}, {}, kAny, "nvidia-cuda-nvrtc-cu12", "cuda-nvrtc=12"},
    {"libnvrtc.so.11.2", {11}, {}, kAny, "nvidia-cuda-nvrtc-cu11", "cudatoolkit=11.8"},
    {"libnvrtc.so.11.1", {11}, {}, kAny, "", "cudatoolkit=11.1"},
    {"libnvrtc.so.11.0", {11}, {}, kAny, "", "cudatoolkit=11.0"},
    {"libnvrtc.so.10.2", {10}, {}, kAny, "", "cudatoolkit=10.2"},
    {"libnvrtc.so.10.1", {10}, {}, kAny, "", "cudatoolkit=10.1"},
    {"libnvrtc.so.10.0", {10}, {}, kAny, "", "cudatoolkit=10.0"},
    {"libnvrtc.so.9.2", {9}, {}, kAny, "", "cudatoolkit=9.2"},
    {"libnvJitLink.so.13", {13}, {}, kAny, "nvidia-nvjitlink~=13.0", "libnvjitlink=13"},
    {"libnvJitLink.so.12", {12}, {}, kAny, "nvidia-nvjitlink-cu12", "libnvjitlink=12"},

    {"libcudnn.so.8", {12}, {5}, {10}, "nvidia-cudnn-cu12==8.9.7.29 nvidia-cuda-nvrtc-cu12",
     "cudnn=8.9.7 cuda-version=12"},
    {"libcudnn.so.8", {11}, {5}, {10}, "nvidia-cudnn-cu11==8.9.6.50 nvidia-cuda-nvrtc-cu11",
     "cudnn=8.9.7 cudatoolkit=11.8"},
    {"libcublas.so.13", {13}, {7, 5}, {13}, "nvidia-cublas~=13.1", "libcublas=13"},
    {"libcublas.so.12", {12}, {5}, {13}, "nvidia-cublas-cu12~=12.9", "libcublas=12"},
    {"libcublas.so.11", {11}, {3, 5}, {10}, "nvidia-cublas-cu11~=11.11", "cudatoolkit=11.8"},
    {"libcufft.so.12", {13}, {7, 5}, {13}, "nvidia-cufft~=12.0.0 nvidia-nvjitlink~=13.0.0",
     "libcufft=12.0 libnvjitlink=13"},
    {"libcufft.so.11", {12}, {5}, {13}, "nvidia-cufft-cu12~=11.4", "libcufft=11.4 libnvjitlink=12"},
    {"libcufft.so.10", {11}, {3, 5}, {10}, "nvidia-cufft-cu11~=10.9", "cudatoolkit=11.8"},
    {"libcurand.so.10", {13}, {7, 5}, {13}, "nvidia-curand~=10.4.0", "libcurand=10.4"},
    {"libcurand.so.10", {12}, {5}, {13}, "nvidia-curand-cu12~=10.3.10", "libcurand=10.3.10"},
    {"libcurand.so.10", {11}, {3, 5}, {10}, "nvidia-curand-cu11~=10.3.0", "cudatoolkit=11.8"},
    {"libcusolver.so.12", {13}, {7, 5}, {13},
     "nvidia-cusolver~=12.0.4.0 nvidia-cublas~=13.1.0 nvidia-cusparse~=12.6.3 "
     "nvidia-nvjitlink~=13.0.0",
     "libcusolver=12.0.4"},
    {"libcusolver.so.11", {12}, {5}, {13}, "nvidia-cusolver-cu12~=11.7.5", "libcusolver=11.7.5"},
    {"libcusolver.so.11", {11}, {3, 5}, {10}, "nvidia-cusolver-cu11~=11.4.1", "cudatoolkit=11.8"},
    {"libcusparse.so.12", {13}, {7, 5}, {13}, "nvidia-cusparse~=12.6.3 nvidia-nvjitlink~=13.0",
     "libcusparse=12.6"},
    {"libcusparse.so.12", {12}, {5}, {13},
     "nvidia-cusparse-cu12~=12.5.10 nvidia-nvjitlink-cu12~=12.9", "libcusparse=12.5.10"},
    {"libcusparse.so.11", {11}, {3, 5}, {10}, "nvidia-cusparse-cu11~=11.7.5", "cudatoolkit=11.8"},
};

constexpr std::string_view kLastForOldGlibc[] = {
    "nvidia-cudnn-cu11==9.5.0.50", "nvidia-cudnn-cu12==9.5.0.50", "nvidia-cublas-cu12==12.6.4.1",
    "nvidia-curand-cu12==10.3.7.77", "nvidia-cusolver-cu12==11.7.1.2"};

// With what each package brings along.
constexpr std::pair<std::string_view, int> kMegabytes[] = {
    {"cudnn", 1200}, {"cublas", 600}, {"cusolver", 700}, {"cusparse", 350}, {"cufft", 200},
    {"curand", 70}, {"nvrtc", 90}, {"nvjitlink", 40}, {"cudatoolkit", 700}};
// clang-format on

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

std::span<const RealPackage> real_packages() { return kPackages; }

std::string_view last_wheel_for_old_glibc(std::string_view requirement) {
  // Every wheel of cuDNN 8 suits the old glibc, and the list's release would be another generation.
  if (requirement.find("==8.") != std::string_view::npos) return {};
  for (const std::string_view last : kLastForOldGlibc) {
    if (package_in(last) == package_in(requirement)) return last;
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
  for (const auto& [name, megabytes] : kMegabytes) {
    if (requirement.find(name) != std::string_view::npos) return megabytes;
  }
  return 1;
}

}  // namespace cudnn_shim
