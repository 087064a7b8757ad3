#include "capability/inspection.h"

#include "capability/identity.h"
#include "support/text.h"
#include "symbols/libraries.h"

namespace cudnn_shim {
namespace {

constexpr const char* kShimDefect = "is a copy of cudnn-shim, not of cuDNN";

ElfFile open_library(const Path& file) {
  try {
    return ElfFile(file);
  } catch (const BadFile& problem) {
    throw BadFile(concat(problem.what(), "; reinstall it"));
  }
}

// Links such as libcudnn.so.7 -> libcudnn.so.9 are a common attempt at a cure.
void check_single_file(const ElfFile& library, const Path& file, Candidate& candidate) {
  if (!library.exports("cudnnCreate")) throw BadFile("is not cuDNN; remove or reinstall it");
  const std::string soname = library.linkage().soname;
  const int generation = generation_of_soname(soname);
  if (!parts_of(generation).empty()) {
    throw BadFile(concat("is ", soname, " under another name, which cannot work; remove it"));
  }
  const bool named_after_toolkit = generation == 2 || generation == 3;
  if (!candidate.version)
    candidate.version = named_after_toolkit ? Version{generation} : version_in_name(file);
  if (!candidate.version && generation != 0) candidate.version = Version{generation};
}

void note_version(const ElfFile& library, const Path& file, bool is_part, Candidate& candidate) {
  auto version = stated_version(library);
  if (!version && is_part) version = version_in_name(file);
  if (version && candidate.version && version != candidate.version) {
    throw BadFile(concat("is from ", *version, " and the other parts from ", *candidate.version,
                         "; reinstall it"));
  }
  if (version) candidate.version = version;
}

void note_opened_libraries(const ElfFile& library, const DependencyCheck& dependencies,
                           Candidate& candidate) {
  const std::vector<std::string> names = cublas_names_in(library);
  if (names.empty()) return;
  const Linkage linkage = library.linkage();
  for (const std::string& name : names) {
    if (!dependencies.check_opened(name, linkage, candidate))
      candidate.missing_required.push_back(name);
  }
  const std::string cuda_major = names.front().substr(names.front().rfind('.') + 1);
  if (!candidate.cuda) candidate.cuda = Version::parse(cuda_major);
  const std::string nvrtc = "libnvrtc.so." + (cuda_major == "11" ? "11.2" : cuda_major);
  if (!dependencies.check_opened(nvrtc, linkage, candidate))
    candidate.missing_optional.push_back(nvrtc);
}

bool is_part(const Path& file, std::initializer_list<std::string_view> parts) {
  const std::string name = file.filename();
  for (const std::string_view part : parts) {
    if (name.starts_with(concat("libcudnn_", part, "."))) return true;
  }
  return false;
}

void inspect_library(const Path& file, int split_generation, DependencyCheck& dependencies,
                     Candidate& candidate) {
  const ElfFile library = open_library(file);
  if (library.exports(kShimMarker)) throw BadFile(kShimDefect);
  candidate.is_stand_in = candidate.is_stand_in || library.exports(kStandInMarker);
  note_version(library, file, split_generation != 0, candidate);
  if (!candidate.cuda) candidate.cuda = stated_cuda_version(library);
  if (split_generation == 0) {
    check_single_file(library, file, candidate);
  } else if (const std::string soname = library.linkage().soname;
             !soname.ends_with(concat(".so.", split_generation)) ||
             !file.filename().string().starts_with(soname)) {
    throw BadFile("is not that part of cuDNN; reinstall it");
  }
  // The engines are sorted by architecture and huge, so a sample of them says nothing.
  if (split_generation != 9 || is_part(file, {"ops", "cnn", "adv"})) {
    std::vector<DeviceImage> images = common_images(library);
    if (!images.empty()) candidate.code.push_back({file.filename(), std::move(images)});
  }
  dependencies.check_linked(library, candidate);
  if (is_part(file, {"ops_infer", "adv"})) note_opened_libraries(library, dependencies, candidate);
}

}  // namespace

Candidate inspect(const Installation& installation, DependencyCheck& dependencies) {
  Candidate candidate;
  candidate.path = installation.path();
  candidate.libraries = installation.libraries();
  for (const Path& file : candidate.libraries) {
    try {
      inspect_library(file, installation.split_generation, dependencies, candidate);
    } catch (const BadFile& problem) {
      candidate.defect = concat(file.filename(), " ", problem.what());
      return candidate;
    }
  }
  if (candidate.libraries.empty() && is_shim(candidate.path)) {
    candidate.defect = concat(candidate.path.filename(), " ", kShimDefect);
  } else if (!installation.missing_parts.empty()) {
    if (!candidate.version) candidate.version = version_in_name(candidate.path);
    candidate.defect =
        concat("incomplete: no ", join(installation.missing_parts, ", "), "; reinstall it");
  } else if (!candidate.version) {
    candidate.defect = "its files do not state a cuDNN version; reinstall it";
  }
  return candidate;
}

}  // namespace cudnn_shim
