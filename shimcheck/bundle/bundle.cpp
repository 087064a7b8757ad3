// `shimcheck bundle`: puts the shim inside an application, or takes it out.
#include <algorithm>
#include <iostream>

#include "capability/lifting/lifted_code.h"
#include "capability/lifting/sources.h"
#include "shimcheck/bundle/plan.h"
#include "shimcheck/bundle/settings_files.h"
#include "shimcheck/bundle/traces.h"
#include "shimcheck/report.h"
#include "shimcheck/scan/conclusion.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

bool is_of_this_release(const Manifest::File& file) {
  const Path library = library_root() / file.source;
  return file.source.empty() || has_digest(library, file.digest) ||
         (is_regular_file(library) && labelled(library, file.path).digest() == file.digest);
}

// A copy of an interpreter that has been removed is all that is left of it.
bool has_outdated_interpreter(const Path& root, const Manifest::File& file) {
  if (file.interpreter.empty()) return false;
  std::error_code error;
  const Path link = fs::read_symlink(root / file.original, error);
  const Path target = fs::canonical((root / file.path).parent_path() / link, error);
  return !link.empty() && !error && !has_digest(target, file.interpreter);
}

bool lists(const Manifest& manifest, const Manifest::File& file) {
  return std::any_of(manifest.files.begin(), manifest.files.end(), [&file](const auto& listed) {
    return listed.path == file.path && listed.digest == file.digest;
  });
}

// `fresh` was planned for the folder as it is, bundle and all.
bool is_current(const ConfinedFolder& folder, const Manifest& manifest, const Manifest& fresh) {
  const auto asked_of = [](const Manifest& of) {
    return std::tie(of.release, of.settings, of.programs, of.generations, of.with_backends,
                    of.kept_path);
  };
  const auto stays = [&](const Manifest::File& file) {
    return is_of_this_release(file) && !has_outdated_interpreter(folder.root(), file) &&
           (!is_carried_backend(file.path) || lists(fresh, file));
  };
  const auto is_done = [&manifest](const Manifest::File& file) { return lists(manifest, file); };
  return asked_of(manifest) == asked_of(fresh) && is_whole(folder, manifest) &&
         std::all_of(manifest.files.begin(), manifest.files.end(), stays) &&
         std::all_of(fresh.files.begin(), fresh.files.end(), is_done);
}

// Two bundles must never own one file.
[[noreturn]] void refuse_as_part_of(const Path& root, const Path& outer) {
  throw UsageError(concat(root, " is a part of the bundle in ", outer, "; give that folder"));
}

void refuse_part_of_bundle(const Path& root) {
  const Path outer = bundle_around(root);
  if (outer.empty() || is_bundled(root)) return;
  const std::string start = (root.lexically_relative(outer) / "").string();
  for (const Manifest::File& file : Manifest::parse(start_of_text(outer / manifest_path())).files) {
    if (file.path.string().starts_with(start)) refuse_as_part_of(root, outer);
  }
}

struct Result {
  bool works;
  std::string next_step;
};

class Bundler {
 public:
  Bundler(const Invocation& invocation, const BundleOptions& options, const Path& root,
          Json& report)
      : invocation_(invocation), options_(options), folder_(root), report_(report) {}

  Result run(const Machine& machine) {
    const Path& root = folder_.root();
    const std::optional<Manifest> earlier = read_manifest(folder_);
    if (const auto trace = earlier ? std::nullopt : trace_in(root))
      return {false, concat(*trace, " belongs to a bundle, but ", manifest_path(),
                            " is missing, so nothing was changed. ", kLostBundleAdvice)};
    if (options_.undo) return undo_all(earlier);
    const Request request = request_for(root, invocation_, options_, earlier);
    if (!earlier) return make(request, {}, machine);
    const bool has_flags = edits_agree_with_flags(root, request);
    if (!was_interrupted(folder_, *earlier)) {
      // Whatever is wrong with the request shows here, while the earlier bundle is still in place.
      const BundlePlan lacking = plan_bundle(root, request, {.is_in_place = true}, machine);
      if (has_flags && is_current(folder_, *earlier, lacking.manifest))
        return judged(machine, "The folder is bundled already, so nothing was changed");
      if (const Path pack = Path(kBundleFolder) / kLiftedPack;
          earlier->has(pack) && (machine.gpus.empty() || find_decoder(request.environment).empty()))
        throw UsageError(
            "the bundle carries lifted kernels, which renewing it makes anew. That needs "
            "`shimcheck fetch --decoder`, and a GPU or --gpu. Nothing was changed");
      if (!options_.dry_run) check_access_for_renewal(*earlier, lacking);
    }
    if (options_.dry_run)
      return {true, "The folder's bundle is unfinished or out of date, and would be made anew"};
    return make(request, take_out_for_renewal(request), machine);
  }

 private:
  // A component that was copied within a bundle has that bundle's folder above it.
  static std::optional<Path> trace_in(const Path& root) {
    auto trace = trace_of_bundle(root);
    if (trace && !bundle_around(root).empty()) refuse_as_part_of(root, bundle_around(root));
    return trace;
  }

  void check_access_for_renewal(const Manifest& earlier, const BundlePlan& lacking) const {
    for (const Manifest::File& file : earlier.files) {
      if (!file.original.empty() && is_plain_file(folder_.root() / file.original))
        check_access(folder_, file.path, Access::required_of(folder_.root() / file.original));
    }
    for (std::size_t i = 0; i < lacking.writings.size(); ++i) {
      const Path& path = lacking.manifest.files[i].path;
      if (lacking.writings[i].access.is_required && !earlier.has(path))
        check_access(folder_, path, lacking.writings[i].access);
    }
  }

  // The user's edits stay, and so do the backends, since this machine may have no others to copy.
  Remains take_out_for_renewal(const Request& request) {
    const Path& root = folder_.root();
    for (const std::string& folder : unnamed_search_folders(root, request))
      report_["notes"].push_back(concat("The bundle no longer searches ", folder,
                                        ". To keep that folder, add --search ",
                                        shell_word(folder)));
    finish_backends(folder_, *request.earlier);
    const std::vector<Path> edited = edited_settings_files(root, request);
    Remains remains{.left_over = {edited.begin(), edited.end()}};
    for (const Manifest::File& file : request.earlier->files) {
      if (is_carried_backend(file.path) && folder_.has(file.path))
        remains.left_over.insert(file.path);
    }
    take_out(*request.earlier, remains.left_over);
    return remains;
  }

  Result make(const Request& request, const Remains& remains, const Machine& machine) {
    const BundlePlan plan = plan_bundle(folder_.root(), request, remains, machine);
    for (const std::string& note : plan.notes) report_["notes"].push_back(note);
    std::set<Path> staying;
    for (std::size_t i = 0; i < plan.writings.size(); ++i) {
      if (plan.writings[i].is_there) staying.insert(plan.manifest.files[i].path);
    }
    if (request.earlier && staying != remains.left_over) take_out(*request.earlier, staying);
    if (plan.manifest.files.empty()) {
      if (!request.earlier)
        return judged(machine, "Nothing in the folder needs the shim, so nothing was changed");
      remove_manifest(folder_);
      return judged(machine, "Nothing in the folder needs the shim any more");
    }
    list(plan.manifest, "replace", "add");
    if (options_.dry_run) return judged(machine, kDryRun);
    try {
      apply(folder_, plan);
    } catch (const std::runtime_error&) {
      take_out(plan.manifest, staying);
      if (!request.earlier) remove_manifest(folder_);
      throw;
    }
    return judged(machine, concat("Start the application as before. To take the shim out: ",
                                  invocation_.self, " bundle --undo ", shell_word(folder_.root())));
  }

  Result undo_all(const std::optional<Manifest>& earlier) {
    if (earlier) list(*earlier, "restore", "remove");
    if (options_.dry_run) return {true, kDryRun};
    const std::vector<Path> stuck = take_out(earlier.value_or(Manifest()), {});
    remove_manifest(folder_);
    if (!stuck.empty())
      return {false, concat("The originals of these files are no longer in ", kBundleFolder,
                            ", so the shim's stay in their place. Reinstall them: ",
                            join({stuck.begin(), stuck.end()}, ", "))};
    return {true, !earlier                   ? "The folder holds no bundle, so nothing was changed"
                  : report_["notes"].empty() ? "The folder is as it was before"
                                             : "The shim has been taken out"};
  }

  // As scan would. Before the changes are made, only what no bundle cures can count.
  Result judged(const Machine& machine, const std::string& otherwise) {
    const Path& root = folder_.root();
    const Survey survey({root, {root}, {}}, invocation_.environment);
    const Diagnosis diagnosis = diagnose(survey, machine);
    const std::string done =
        options_.dry_run ? "No bundle can make it work: " : "It will not work yet: ";
    for (const auto severity : {Finding::Severity::kCannotHelp, Finding::Severity::kNeedsShim,
                                Finding::Severity::kWarning}) {
      for (const Finding& finding : diagnosis.findings) {
        const bool counts =
            severity == Finding::Severity::kCannotHelp ||
            (!options_.dry_run && !machine.gpus.empty() &&
             (severity == Finding::Severity::kNeedsShim || finding.layer == "settings"));
        if (finding.severity != severity || !counts) continue;
        const bool can_fetch =
            severity == Finding::Severity::kNeedsShim && !diagnosis.wants.empty();
        return {false, concat(done, finding.message,
                              can_fetch ? ". This installs what it lacks: " +
                                              fetch_line(survey, invocation_, options_.imagined)
                                        : "")};
      }
    }
    for (const Finding& finding : diagnosis.findings) {
      if (finding.severity == Finding::Severity::kInPart)
        report_["notes"].push_back("This part will still fail: " + finding.message);
      if (finding.severity == Finding::Severity::kCannotTell)
        report_["notes"].push_back("This is not known: " + finding.message);
    }
    if (machine.gpus.empty())
      report_["notes"].push_back(
          "With no GPU here, the result was not judged; give --gpu for that");
    return {true, otherwise};
  }

  static constexpr const char* kDryRun = "Nothing was changed. Run it again without --dry-run";

  void list(const Manifest& manifest, const char* with_original, const char* without) {
    for (const Manifest::File& file : manifest.files) {
      report_["changes"].push_back(
          {{"action", file.original.empty() ? without : with_original},
           {"path", file.path.string()},
           {"original", file.original.empty() ? Json() : Json(file.original.string())}});
    }
  }

  std::vector<Path> take_out(const Manifest& manifest, const std::set<Path>& spared) {
    Undone undone = undo(folder_, manifest, spared);
    for (const std::string& note : undone.notes) report_["notes"].push_back(note);
    return std::move(undone.stuck);
  }

  const Invocation& invocation_;
  const BundleOptions& options_;
  ConfinedFolder folder_;
  Json& report_;
};

}  // namespace

int bundle(const Invocation& invocation, const BundleOptions& options) {
  std::error_code error;
  const Path root = std::filesystem::canonical(options.folder, error);
  if (error || !std::filesystem::is_directory(root))
    throw UsageError(concat(options.folder, " is not a folder; give the application's"));
  refuse_part_of_bundle(root);
  const Machine machine = machine_for(options.imagined);
  Json report = start_report(machine);
  report["folder"] = root.string();
  report["changes"] = report["notes"] = Json::array();
  bool works = true;
  try {
    const Result result = Bundler(invocation, options, root, report).run(machine);
    works = result.works;
    report["next_step"] = result.next_step;
  } catch (const std::system_error& problem) {
    works = false;
    report["changes"] = Json::array();
    report["next_step"] = concat("Nothing is lost, but shimcheck ", problem.what(),
                                 ". Make room or make it writable, and run this again");
  }
  report["verdict"] = works ? "works" : "will-not-work";

  if (invocation.json) {
    print_json(report);
  } else {
    for (const Json& change : report["changes"]) {
      std::cout << text_of(change["action"]) << ' ' << text_of(change["path"])
                << (change["action"] == "replace" ? ", keeping it as " + text_of(change["original"])
                                                  : "")
                << '\n';
    }
    for (const Json& note : report["notes"]) std::cout << text_of(note) << '\n';
    (works ? std::cout : std::cerr) << text_of(report["next_step"]) << '\n';
  }
  return works ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
