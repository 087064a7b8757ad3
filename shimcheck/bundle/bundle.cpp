// `shimcheck bundle`: puts the shim inside an application, or takes it out.
#include <algorithm>
#include <iostream>

#include "shimcheck/bundle/plan.h"
#include "shimcheck/report.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

// What was asked before stays, unless it is asked anew.
Manifest request_for(const Invocation& invocation, const BundleOptions& options,
                     const std::optional<Manifest>& earlier) {
  Manifest request;
  if (earlier) request = {earlier->settings, earlier->programs, earlier->generations, {}, {}};
  for (const auto& [variable, value] : invocation.flags)
    request.settings[variable] = invocation.settings.standalone_value(variable, value);
  if (!options.programs.empty()) request.programs = options.programs;
  if (!options.generations.empty()) request.generations = options.generations;
  return request;
}

bool is_current(const ConfinedFolder& folder, const Manifest& manifest, const Manifest& request) {
  const auto is_this_release = [](const Manifest::File& file) {
    return file.source.empty() || file.digest == digest_of(installed_bytes(file.source));
  };
  return manifest.settings == request.settings && manifest.programs == request.programs &&
         manifest.generations == request.generations && is_whole(folder, manifest) &&
         std::all_of(manifest.files.begin(), manifest.files.end(), is_this_release);
}

class Bundler {
 public:
  Bundler(const Invocation& invocation, const BundleOptions& options, const Path& root,
          Json& report)
      : invocation_(invocation), options_(options), folder_(root), report_(report) {}

  // Returns the next step.
  std::string run(const Machine& machine) {
    const std::optional<Manifest> earlier = read_manifest(folder_);
    if (options_.undo) {
      if (earlier) list(*earlier, "restore", "remove");
      if (options_.dry_run) return kDryRun;
      take_out(earlier.value_or(Manifest()));
      return earlier ? "The folder is as it was before"
                     : "The folder holds no bundle, so nothing was changed";
    }
    const Manifest request = request_for(invocation_, options_, earlier);
    if (earlier && is_current(folder_, *earlier, request))
      return "The folder is bundled already, so nothing was changed";
    if (earlier && options_.dry_run)
      return "The folder's bundle is unfinished or out of date, and would be made anew";
    if (earlier) take_out(*earlier);

    const Plan plan = plan_bundle(folder_.root(), request, invocation_, machine);
    for (const std::string& note : plan.notes) report_["notes"].push_back(note);
    if (plan.manifest.files.empty())
      return "Nothing in the folder needs the shim, so nothing was changed";
    list(plan.manifest, "replace", "add");
    if (options_.dry_run) return kDryRun;
    try {
      apply(folder_, plan);
    } catch (const std::system_error&) {
      take_out(plan.manifest);
      throw;
    }
    return concat("Start the application as before. To take the shim out: ", invocation_.self,
                  " bundle --undo ", shell_word(folder_.root()));
  }

 private:
  static constexpr const char* kDryRun = "Nothing was changed. Run it again without --dry-run";

  void list(const Manifest& manifest, const char* with_original, const char* without) {
    for (const Manifest::File& file : manifest.files) {
      report_["changes"].push_back(
          {{"action", file.original.empty() ? without : with_original},
           {"path", file.path.string()},
           {"original", file.original.empty() ? Json() : Json(file.original.string())}});
    }
  }

  void take_out(const Manifest& manifest) {
    for (const Path& kept : undo(folder_, manifest))
      report_["notes"].push_back(
          concat("A file that was changed after bundling is kept as ", kept));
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
  const Machine machine = machine_for(options.imagined);
  Json report = start_report(machine);
  report["folder"] = root.string();
  report["changes"] = report["notes"] = Json::array();
  bool works = true;
  try {
    const std::string next_step = Bundler(invocation, options, root, report).run(machine);
    report["next_step"] = next_step;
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
