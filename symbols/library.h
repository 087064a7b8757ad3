// All that the project knows about one of NVIDIA's libraries, apart from its functions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/library_file.h"
#include "symbols/version.h"

namespace cudnn_shim {

// A sub-library.
struct Part {
  std::string_view name;
  // The parts that the real one links, separated by spaces. Programs call them without linking
  // them.
  std::string_view links = {};
  // False where the code is sorted by architecture, so that a sample of it says nothing.
  bool shows_its_gpus = true;
  // What its shim exports beside the table's functions, separated by spaces.
  std::string_view private_exports = {};
};

// When a generation's shim takes the place of the real library.
enum class Replacement {
  kAlways,
  // The later generations still come with programs, and work unaided on most GPUs.
  kIfLinked,
  kIfUnfit,
  kIfMissing,
  kNoShim,
};

// One ABI of a library.
struct GenerationFacts {
  int number;
  Replacement replacement = Replacement::kAlways;
  // What a program is shown, unless calls pass through: the last release and its toolkit.
  Version last_release = {};
  Version last_toolkit = {};
  // Each after those that it needs.
  std::span<const Part> parts = {};
  // What follows ".so.", where that is not the generation's name.
  std::string_view suffix = {};
  // Where it has no shim: an earlier generation with the same ABI, for a static copy to go to.
  int same_abi_as = 0;
  // Whether its dispatcher first tries names that end in its own release, such as .so.9.10.2.
  bool opens_parts_by_release = false;
};

// A generation's number orders it within its library, and means nothing outside.
struct Numbering {
  int (*of_release)(Version release);
  // From the numbers in a file's name, with -1 for those that it lacks; 0 if they name none.
  int (*of_suffix)(Version numbers);
  std::string (*name_of)(int number);
};

// For the libraries that were named after their toolkit until CUDA 10.0, and by their own major
// version since: 92 is .so.9.2, 100 is .so.10.0, 101 is .so.10, and 110 is .so.11.
extern const Numbering kToolkitNumbering;
// For those whose files kept a minor number until CUDA 12: 112 is "11.2", and 120 is "12".
std::string name_with_minor_before_12(int number);

inline constexpr Version kNoEnd{9999};

// Releases that fail on some GPUs whatever code they hold. Each range excludes its end.
struct KnownFault {
  Version first_release;
  Version end_release;
  Version first_capability;
  Version end_capability;
  std::optional<Version> only_cuda_before;
  const char* effect;
};

// When a release that has only PTX for a GPU may be used.
enum class PtxTrust {
  // In builds for CUDA 12 and later, as NVIDIA promises. Before, a third of the modules have none,
  // and calls into them give wrong numbers with a success status.
  kWherePromised,
  // If every module has some.
  kIfComplete,
};

// What a release opens by name when it computes.
struct OpenedLibraries {
  std::vector<std::string> required;
  std::vector<std::string> optional;
  std::optional<Version> cuda;  // the toolkit that those names imply
};

// A build that NVIDIA distributes. Of those with one soname, the newer toolkit comes first.
struct RealPackage {
  std::string_view soname;
  Version toolkit;
  // The GPUs that it has machine code for. The range excludes its end.
  Version oldest_gpu;
  Version end_gpu;
  // Separated by spaces, and empty where that installer has none.
  std::string_view pip;
  std::string_view conda;
};

struct Distribution {
  std::span<const RealPackage> builds = {};
  // Of a download, with what it brings along.
  int megabytes = 1;
  // Where later wheels need a newer C library: pip's requirements, separated by spaces.
  std::string_view last_for_old_glibc = {};
};

// What to install for a machine. A list is empty where that installer has nothing that fits.
struct Packages {
  std::vector<std::string> pip;
  std::vector<std::string> conda;
  std::string_view why_none = {};  // empty if a newer driver is the remedy
};

// CUDA 13 has no code for older GPUs, though their last driver offers it.
inline constexpr Version kOldestGpuOfCuda13{7, 5};
// No package that we know has machine code from this capability on.
inline constexpr Version kFirstUnknownGpu{13};

struct Library {
  std::string_view name;  // "cuDNN"
  // "cudnn". It names its files, its shims' folders and its settings.
  std::string_view stem;
  // What follows "lib" in its files' names, where that is not the stem.
  std::string_view other_file_stem = {};
  // How its functions start, where that is not the stem.
  std::string_view other_function_prefix = {};
  // What stands between the stem and a part's name. With one, any name after it is a part.
  std::string_view part_separator = {};
  // The function that every program calls first, and every release has.
  std::string_view first_call;

  const Numbering* numbering = &kToolkitNumbering;
  std::span<const GenerationFacts> generations;  // oldest first
  // Newest first: each toolkit that began a generation whose number is not the toolkit's.
  std::span<const std::pair<Version, int>> first_toolkits = {};
  bool is_released_apart = false;  // from the toolkit
  // Whether the main file only passes calls on to the parts, which it opens by bare name.
  bool main_is_dispatcher = false;
  // Whether each shim carries the core, and so works when it is copied alone.
  bool shims_work_alone = false;
  // Whether the machine counts as broken without it. Programs link the others more often than they
  // call them.
  bool is_essential = false;
  // Whether the program's own kernels are registered with it.
  bool is_the_runtime = false;
  // Whether programs that name it, and do not link it, go on without it or try other names.
  bool is_opened_on_trial = false;

  Distribution distribution = {};

  // False if its shims do the work themselves, over the driver. Nothing below is then used.
  bool has_backend = true;
  bool holds_gpu_code = true;

  // The releases that can serve an older generation, and how a message lists them.
  Version oldest_backend = {};
  std::string_view backends_text = {};
  // In place of those two, if it is not null: why a release cannot serve another generation. Of
  // those that can, the oldest generation is then preferred.
  std::string_view (*objection_to_standing_in)(Version release, int generation,
                                               std::optional<Version> driver) = nullptr;
  std::span<const KnownFault> known_faults = {};
  PtxTrust ptx_trust = PtxTrust::kIfComplete;
  Version first_release_with_trusted_ptx = {};

  // What the file states for certain.
  Release (*identify)(const LibraryFile& file) = nullptr;
  // The oldest toolkit that a release may have come with, where no file states one. May be null.
  Version (*toolkit_of)(Version release) = nullptr;
  // `release` is what the files up to this one have stated. May be null.
  OpenedLibraries (*opened_by)(const LibraryFile& file, const Release& release) = nullptr;
  // Whether a program can be shown this version. Null if none can be chosen.
  bool (*can_show)(Version version) = nullptr;
  // How texts start that only the library's own code holds. They betray a static copy.
  std::span<const std::string_view> inner_texts = {};
  // The stems of the libraries whose private functions a static copy calls.
  std::span<const std::string_view> calls = {};

  // Below site-packages: its own folders, then those of the libraries that it needs.
  std::span<const std::string_view> wheel_folders = {};
  // The backend to install. Null if that is the newest of its builds that fits.
  Packages (*backend_packages)(Version oldest_gpu, Version driver, int generation) = nullptr;

  std::string_view file_stem() const { return other_file_stem.empty() ? stem : other_file_stem; }
  std::string file_prefix() const { return "lib" + std::string(file_stem()); }
  std::string_view function_prefix() const {
    return other_function_prefix.empty() ? stem : other_function_prefix;
  }
};

}  // namespace cudnn_shim
