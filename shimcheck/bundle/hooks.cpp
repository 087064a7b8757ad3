// Which hooks a bundle gets, and how the application's files come to link our libraries.
#include <sys/stat.h>

#include <algorithm>

#include "capability/elf/elf_file.h"
#include "shimcheck/bundle/linking.h"
#include "shimcheck/bundle/planning.h"
#include "shimcheck/bundle/settings_files.h"
#include "shimcheck/bundle/texts.h"
#include "shimcheck/bundle/unlinking.h"
#include "shimcheck/programs.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

// The first folder from this one up in which others than we and root could replace what lies below.
Path first_open_folder(Path folder) {
  for (bool is_above = false;; folder = folder.parent_path(), is_above = true) {
    const Access access = Access::of(folder);
    const bool is_shared =
        (access.mode & (S_IWGRP | S_IWOTH)) != 0 && !(is_above && (access.mode & S_ISVTX) != 0);
    if (is_shared || (access.owner != 0 && access.owner != geteuid())) return folder;
    if (!folder.has_relative_path()) return {};
  }
}

// The folder of a link's target, for a copy in the link's place. It moves if the target would.
Path origin_of_target(const Path& link) {
  Path folder = fs::canonical(link).parent_path();
  for (Path step = link; fs::is_symlink(step); step = step.parent_path() / fs::read_symlink(step)) {
    if (fs::read_symlink(step).is_absolute()) return folder;
  }
  return "$ORIGIN" / folder.lexically_relative(link.parent_path());
}

class Linker {
 public:
  Linker(const Planning& planning, Wiring wiring)
      : planning_(planning),
        root_(planning.draft.root()),
        keeps_path_(!planning.request.asked.kept_path.empty()),
        draft_(planning.draft),
        wiring_(std::move(wiring)) {}

  void add_hooks() {
    const Diagnosis& diagnosis = planning_.diagnosis;
    const Settings settings = settings_for(root_);
    std::set<Path>& hooks = wiring_.for_all_programs;
    const std::set<Path>& programs = wiring_.programs;
    if (settings.report_capability) {
      hooks.insert(kMaskLibrary);
    } else if (!programs.empty() && has_plugin_to_mask()) {
      // The hook on dlopen loads it with that plug-in, on a GPU where that is safe.
      draft_.put_library(Path(kBundleFolder) / kMaskLibrary, kMaskLibrary);
      hooks.insert(kOpenLibrary);
    }
    if (!diagnosis.found_elsewhere.empty()) hooks.insert(kOpenLibrary);
    if ((diagnosis.has_deferred_ptx && !settings.compiles_eagerly) || diagnosis.has_old_nvrtc ||
        (diagnosis.has_dead_kernels && !programs.empty()))
      hooks.insert(kJitLibrary);
    std::string variables;
    for (const auto& [variable, value] : settings.for_this_program) {
      if (!variable.starts_with("CUDNN_SHIM_")) variables += concat(variable, "=", value, "\n");
    }
    if (!variables.empty() && !programs.empty()) {
      draft_.put(Path(kBundleFolder) / "variables", {.end = variables}, false);
      hooks.insert(kVariablesLibrary);
    }
    if (!programs.empty() || hooks.empty()) return;
    const std::string why = concat(root_, " has no compiled program that is known to start it");
    // Without the compiling hook it may only be slow to start, which is no reason to refuse it.
    if (hooks != std::set<Path>{kJitLibrary})
      throw UsageError(why +
                       ", and needs one to load the shim's hooks. Give --program PATH, bundle "
                       "the Python environment that runs it, or use shimcheck run");
    draft_.note(why +
                ", so all of its kernels are compiled at its start. `shimcheck run` avoids that");
  }

  void add_links() {
    const std::set<Path>& hooks = wiring_.for_all_programs;
    for (const Path& program : hooks.empty() ? std::set<Path>() : wiring_.programs)
      wiring_.links[program].insert(hooks.begin(), hooks.end());
    for (const auto& [file, libraries] : wiring_.links) {
      for (const Path& library : libraries) draft_.put_library(kBundleFolder / library, library);
    }
    for (const auto& [file, sonames] : wiring_.relied_on) wiring_.links.try_emplace(file);
    check_earlier_programs();
    for (const auto& [file, libraries] : wiring_.links) {
      const bool is_privileged = check_privileges(file, root_ / file);
      const MoreLinks more = links_for(file, libraries, is_privileged);
      if (more.libraries.empty()) continue;
      try {
        draft_.put(file, with_more_links(root_ / file, more), true);
      } catch (const BadFile& problem) {
        if (!wiring_.relied_on[file].empty())
          throw UsageError(concat(file, " must be made to link ", wiring_.relied_on[file].front(),
                                  ", but it ", problem.what(), ". Use shimcheck run"));
        if (is_privileged)
          throw UsageError(concat(file, " ", problem.what(),
                                  ", and with its privileges no launcher can give it the shim. "
                                  "Take them away with setcap -r and chmod ug-s"));
        put_launcher(file, libraries, problem.what());
      }
    }
  }

 private:
  // A quirk belongs to the application. The user's own files stay with the user.
  Settings settings_for(const Path& file) const {
    const Request& request = planning_.request;
    std::vector<Path> edited = edited_settings_files(root_, request);
    for (Path& path : edited) path = root_ / path;
    // They only decide which of our hooks are linked.
    Environment asked(request.asked.settings);
    asked.set(kTrustVariable, root_);
    return read_settings(asked, edited, {{file}});
  }

  bool has_plugin_to_mask() const {
    const std::vector<const Binary*>& in_use = planning_.survey.in_use();
    return std::any_of(in_use.begin(), in_use.end(), [this](const Binary* binary) {
      return !binary->is_program && settings_for(binary->path).report_capability.has_value();
    });
  }

  // Either may have been given privileges since it was bundled.
  void check_earlier_programs() const {
    if (!planning_.remains.is_in_place) return;
    for (const Manifest::File& file : planning_.request.earlier->files) {
      if (!file.source.empty() || !has_our_links(root_ / file.path)) continue;
      check_privileges(file.path, root_ / file.path);
      check_privileges(file.path, root_ / file.original);
    }
  }

  // Whether the program gains rights, which then pass to whoever can replace our libraries.
  bool check_privileges(const Path& program, const Path& file) const {
    if (!Access::of(file).is_privileged() || !is_program_file(file)) return false;
    const std::string start = concat(program, " has capabilities or a set-id bit, so ");
    const std::string remedy = "take them away with setcap -r and chmod ug-s";
    if (!keeps_path_ || !is_plain_file(file))
      throw UsageError(concat(start, "the loader finds the shim only by an absolute path. Add ",
                              "--keep-path if the folder will stay where it is, or ", remedy));
    if (const Path open = first_open_folder(root_); !open.empty())
      throw UsageError(concat(start, "whoever can write to ", open,
                              " would gain its rights. Let only root or you do so, or ", remedy));
    return true;
  }

  // `chmod -R g+s` reaches libraries too, where it means nothing.
  static bool is_program_file(const Path& file) {
    try {
      return ElfFile(file).section(".interp") != nullptr;
    } catch (const BadFile&) {
      return true;
    }
  }

  // A hook is found by its name, so that a copy of a python, which a virtual environment may make,
  // can find it too. A shim's name could lead to the real library, so it is given by its path.
  MoreLinks links_for(const Path& file, const std::set<Path>& libraries, bool is_privileged) {
    const Path own = root_ / kBundleFolder;
    const bool names_own = is_privileged || (keeps_path_ && is_python(file));
    if (names_own && own.string().find_first_of(":$") != std::string::npos)
      throw UsageError(concat("the loader cannot be given ", root_,
                              ", which has a colon or a dollar sign; rename it"));
    const Path start =
        is_privileged ? own : "$ORIGIN" / own.lexically_relative((root_ / file).parent_path());
    const std::vector<std::string> present = linkage_or_nothing(root_ / file).needed;
    MoreLinks more;
    for (const Path& library : libraries) {
      const bool is_present =
          std::any_of(present.begin(), present.end(), [&](const std::string& needed) {
            return needed == library || same_file(needed, own / library);
          });
      if (!is_present)
        more.libraries.push_back(library.has_parent_path() ? start / library : library);
      if (!library.has_parent_path()) more.folders = {start};
    }
    const std::vector<std::string>& relied_on = wiring_.relied_on[file];
    more.libraries.insert(more.libraries.end(), relied_on.begin(), relied_on.end());
    if (!more.folders.empty() && names_own && !is_privileged) more.folders.push_back(own);
    for (const Path& folder : wiring_.folders[file]) more.folders.push_back(start / folder);
    if (fs::is_symlink(root_ / file)) more.old_origin = origin_of_target(root_ / file);
    return more;
  }

  void put_launcher(const Path& program, const std::set<Path>& libraries, const std::string& why) {
    if (access((root_ / program).c_str(), X_OK) != 0 || program.extension() == ".real") return;
    // Beside its launcher, so that it still finds what lies around it.
    const Path original = concat(program, ".real");
    const std::set<Path>& folders = wiring_.folders[program];
    const Launch launch{original.filename(),
                        (root_ / kBundleFolder).lexically_relative((root_ / program).parent_path()),
                        {libraries.begin(), libraries.end()},
                        {folders.begin(), folders.end()}};
    draft_.put(program, {.end = launcher_text(launch)}, true, {}, original);
    draft_.note(
        concat(program, " ", why, ". So a script takes its place, and it runs as ", original));
  }

  const Planning& planning_;
  const Path& root_;
  bool keeps_path_;
  Draft& draft_;
  Wiring wiring_;
};

}  // namespace

void link_hooks(const Planning& planning, Wiring wiring) {
  Linker linker(planning, std::move(wiring));
  linker.add_hooks();
  linker.add_links();
}

}  // namespace cudnn_shim::shimcheck
