#include "capability/search/inspection.h"

#include <algorithm>
#include <set>

#include "capability/elf/module_kinds.h"
#include "capability/search/inspected_file.h"
#include "support/settings.h"
#include "support/text.h"

namespace cudnn_shim {
namespace {

std::string shim_defect(const Library& library) {
  return concat("is a copy of cudnn-shim, not of ", library.name);
}

ElfFile open_library(const Path& file) {
  try {
    return ElfFile(file);
  } catch (const BadFile& problem) {
    throw BadFile(concat(problem.what(), "; reinstall it"));
  }
}

class Inspector {
 public:
  Inspector(const Installation& installation, DependencyCheck& dependencies, Candidate& candidate)
      : installation_(installation),
        library_(*installation.generation.library),
        dependencies_(dependencies),
        candidate_(candidate) {}

  // Throws BadFile.
  void inspect(const Path& path) {
    const ElfFile elf = open_library(path);
    candidate_.is_ours = elf.exports(kShimMarker);
    if (candidate_.is_ours) throw BadFile(shim_defect(library_));
    candidate_.is_stand_in = candidate_.is_stand_in || elf.exports(kStandInMarker);
    const InspectedFile file(elf, path, library_);
    note_release(library_.identify(file));
    if (!installation_.main.empty() || !installation_.parts.empty()) check_name(elf, path, file);
    if (path == candidate_.libraries.back()) guess_release(file);
    if (library_.holds_gpu_code) note_code(elf, path, file);
    dependencies_.check_linked(elf, candidate_);
    if (library_.opened_by != nullptr)
      note_opened(library_.opened_by(file, {candidate_.version, candidate_.cuda}), elf);
  }

 private:
  void note_release(const Release& stated) {
    if (stated.version && candidate_.version && stated.version != candidate_.version) {
      throw BadFile(concat("is from ", *stated.version, " and the other parts from ",
                           *candidate_.version, "; reinstall it"));
    }
    if (stated.version) candidate_.version = stated.version;
    if (!candidate_.cuda) candidate_.cuda = stated.cuda;
  }

  // Links such as libcudnn.so.7 -> libcudnn.so.9 are a common attempt at a cure.
  void check_name(const ElfFile& elf, const Path& path, const LibraryFile& file) const {
    const Generation own{&library_, file.generation};
    if (path != installation_.main) {
      if (own != installation_.generation ||
          file.part != parse_library_name(path.filename().string())->part)
        throw BadFile(concat("is not that part of ", library_.name, "; reinstall it"));
    } else if (!elf.exports(library_.first_call)) {
      throw BadFile(concat("is not ", library_.name, "; remove or reinstall it"));
    } else if (own != installation_.generation &&
               (installation_.is_split() || !own.parts().empty())) {
      throw BadFile(
          concat("is ", elf.linkage().soname, " under another name, which cannot work; remove it"));
    }
  }

  // Where no file states its version: the one in the name, or else the generation's first.
  void guess_release(const LibraryFile& file) {
    const auto is_of_generation = [&](Version version) {
      return file.generation == 0 || library_.numbering->of_release(version) == file.generation;
    };
    const Generation own{&library_, file.generation};
    const Version named = Version::parse(own.name()).value_or(Version());
    for (const std::optional<Version> guess :
         {file.version_in_name, std::optional(named), std::optional(Version{named.major, 1})}) {
      if (!candidate_.version && guess && guess->major != 0 && is_of_generation(*guess))
        candidate_.version = guess;
    }
    if (candidate_.version && !candidate_.cuda && library_.toolkit_of != nullptr)
      candidate_.cuda = library_.toolkit_of(*candidate_.version);
  }

  void note_code(const ElfFile& elf, const Path& path, const LibraryFile& file) {
    const std::span<const Part> parts = installation_.generation.parts();
    const auto is_telling = [&](const Part& part) {
      return part.name == file.part && part.shows_its_gpus;
    };
    if (!file.part.empty() && std::none_of(parts.begin(), parts.end(), is_telling)) return;
    const bool needs_every_module = library_.ptx_trust == PtxTrust::kIfComplete;
    for (const std::vector<DeviceImage>& images :
         needs_every_module ? kinds_of_module(elf) : std::set{common_images(elf)}) {
      if (!images.empty()) candidate_.code.push_back({path.filename(), images});
    }
  }

  void note_opened(const OpenedLibraries& opened, const ElfFile& elf) {
    if (!candidate_.cuda) candidate_.cuda = opened.cuda;
    const auto note = [&](const std::vector<std::string>& names,
                          std::vector<std::string>& missing) {
      for (const std::string& name : names) {
        if (!dependencies_.check_opened(name, elf.linkage(), candidate_)) missing.push_back(name);
      }
    };
    note(opened.required, candidate_.missing_required);
    note(opened.optional, candidate_.missing_optional);
  }

  const Installation& installation_;
  const Library& library_;
  DependencyCheck& dependencies_;
  Candidate& candidate_;
};

}  // namespace

Candidate inspect(const Installation& installation, DependencyCheck& dependencies) {
  const Library& library = *installation.generation.library;
  Candidate candidate;
  candidate.library = &library;
  candidate.path = installation.path();
  candidate.libraries = installation.libraries();
  Inspector inspector(installation, dependencies, candidate);
  for (const Path& file : candidate.libraries) {
    try {
      inspector.inspect(file);
    } catch (const BadFile& problem) {
      candidate.defect = concat(file.filename(), " ", problem.what());
      return candidate;
    }
  }
  if (is_on_noexec_mount(candidate.path)) {
    candidate.defect =
        concat(kNoexecFault, "; copy it to another, and name that in ", backend_variable(library));
  } else if (candidate.libraries.empty() && is_shim(candidate.path)) {
    candidate.is_ours = true;
    candidate.defect = concat(candidate.path.filename(), " ", shim_defect(library));
  } else if (!installation.missing_parts.empty()) {
    if (!candidate.version) candidate.version = version_in_name(candidate.path);
    candidate.defect =
        concat("incomplete: no ", join(installation.missing_parts, ", "), "; reinstall it");
  } else if (!candidate.version) {
    candidate.defect = concat("its files do not state a ", library.name, " version; reinstall it");
  }
  return candidate;
}

Candidate inspect_alone(const Path& file, Generation generation, DependencyCheck& dependencies) {
  const Installation nameless{
      .main = {}, .parts = {}, .missing_parts = {}, .generation = generation};
  Candidate candidate;
  candidate.library = generation.library;
  candidate.path = file;
  candidate.libraries = {file};
  try {
    Inspector(nameless, dependencies, candidate).inspect(file);
  } catch (const BadFile& problem) {
    candidate.defect = concat(file.filename(), " ", problem.what());
  }
  return candidate;
}

}  // namespace cudnn_shim
