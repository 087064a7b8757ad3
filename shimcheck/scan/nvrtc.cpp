#include <algorithm>

#include "capability/gpu/gpu_traits.h"
#include "shimcheck/scan/examination.h"
#include "symbols/nvrtc/library.h"

namespace cudnn_shim::shimcheck {
namespace {

// Its soname stopped following the toolkit at 11.2. Its companion's never did.
std::optional<Version> toolkit_of_nvrtc(const Binary& binary) {
  std::error_code error;
  std::vector<std::string> names = names_in(binary.path.parent_path(), "libnvrtc-builtins.so.");
  names.push_back(std::filesystem::weakly_canonical(binary.path, error).filename());
  const std::string& soname = binary.linkage.soname;
  const std::vector<std::string> own = split(soname.substr(soname.find(".so") + 3), ".");
  std::optional<Version> found;
  for (const std::string& name : names) {
    const std::vector<std::string> numbers =
        split(name.substr(std::min(name.find(".so"), name.size() - 3) + 3), ".");
    if (numbers.size() >= 2 && !own.empty() && numbers[0] == own[0])
      found = std::max(found, Version::parse(concat(numbers[0], ".", numbers[1])));
  }
  return found;
}

}  // namespace

void examine_nvrtc(const Examination& exam, Version capability) {
  const Survey& survey = exam.survey;
  Diagnosis& result = exam.result;
  // A shim of an old generation refuses what that refused, and the JIT's hook then lowers it.
  for (const Use& use : survey.uses()) {
    if (use.generation.library == &nvrtc::kLibrary && result.failing.contains(use.generation) &&
        !has_bundled_hook(*use.user, kJitLibrary))
      result.has_old_nvrtc = true;
  }
  for (const Binary& binary : survey.binaries()) {
    if (binary.is_shim) continue;
    if (!binary.linkage.soname.starts_with("libnvrtc.") &&
        !(binary.linkage.soname.starts_with("libnvrtc-") &&
          binary.linkage.soname.find("builtins") == std::string::npos))
      continue;
    const auto toolkit = toolkit_of_nvrtc(binary);
    const auto newest = toolkit ? newest_target_of(*toolkit) : std::nullopt;
    if (!newest || capability <= *newest) continue;
    result.add(
        "nvrtc", Severity::kWarning, binary.path,
        concat("NVRTC ", toolkit->short_text(), " at ", survey.shown(binary.path),
               " is too old for this GPU: it compiles for ", newest->short_text(),
               " at most. Through the shim, it makes code that this GPU loads all the same"));
    if (!has_bundled_hook(binary, kJitLibrary)) result.has_old_nvrtc = true;
  }
}

}  // namespace cudnn_shim::shimcheck
