#include "code/ptx/marks.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim::ptx {
namespace {

// The word after the directive that starts a line; empty if there is none.
std::string_view name_of_target(std::string_view text) {
  constexpr std::string_view kDirective = ".target";
  for (std::size_t at = 0; (at = text.find(kDirective, at)) != std::string_view::npos; ++at) {
    const std::string_view line = text.substr(0, at).substr(text.rfind('\n', at) + 1);
    if (line.find("//") != std::string_view::npos) continue;
    const std::string_view rest = trim(text.substr(at + kDirective.size()));
    return rest.substr(0, rest.find_first_of(" ,\t\r\n/"));
  }
  return {};
}

bool needs_mark(std::string_view kernel) {
  constexpr std::string_view kSigns[] = {"wgmma.",   "setmaxnreg.",  "tensormap.replace",
                                         "tcgen05.", ".block_scale", ".kind::",
                                         ".e2m1",    ".e2m3",        ".e3m2",
                                         ".ue8m0"};
  return std::ranges::any_of(kSigns,
                             [kernel](auto sign) { return kernel.find(sign) != kernel.npos; });
}

}  // namespace

std::optional<DeviceImage> marked_target_of(std::string_view text) {
  const std::string_view name = name_of_target(text);
  if (!name.starts_with("sm_") || (!name.ends_with('a') && !name.ends_with('f')))
    return std::nullopt;
  return DeviceImage{
      DeviceImage::Kind::kPtx, target_of(number_in_target(name)),
      name.ends_with('a') ? DeviceImage::Scope::kExact : DeviceImage::Scope::kFamily};
}

void remove_mark(std::string& text) {
  if (marked_target_of(text)) text.erase(&name_of_target(text).back() - text.data(), 1);
}

KernelCount count_kernels(std::string_view text) {
  constexpr std::string_view kStart = ".entry ";
  KernelCount count;
  for (std::size_t at = text.find(kStart); at != std::string_view::npos;) {
    const std::size_t next = text.find(kStart, at + 1);
    ++count.all;
    count.special += needs_mark(text.substr(at, next - at)) ? 1 : 0;
    at = next;
  }
  return count;
}

}  // namespace cudnn_shim::ptx
