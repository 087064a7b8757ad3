// `shimcheck fetch`: installs what a program lacks into the user's data folder.
#include <algorithm>
#include <iostream>

#include "capability/lifting/decoder.h"
#include "shimcheck/fetch/download.h"
#include "shimcheck/fetch/offer.h"
#include "shimcheck/fetch/shortfall.h"
#include "shimcheck/fetch/workshop.h"
#include "shimcheck/images/image.h"
#include "shimcheck/report.h"
#include "shimcheck/terminal.h"
#include "symbols/nccl.h"
#include "symbols/packages.h"

namespace cudnn_shim::shimcheck {
namespace {

// The first pip that takes any of NVIDIA's wheels of today.
constexpr Version kOldestPip{19, 3};

class Fetcher {
 public:
  using Examiner = std::function<Shortfall(const Machine&)>;

  Fetcher(const Invocation& invocation, const FetchOptions& options, Examiner examine = {},
          std::vector<Path> program = {})
      : invocation_(invocation),
        options_(options),
        examine_(std::move(examine)),
        machine_(machine_for(options.imagined)),
        home_(fetched_folder(invocation.environment)),
        program_(std::move(program)),
        report_(start_report(machine_)) {
    report_["installer"] = report_["folder"] = report_["chosen"] = nullptr;
    report_["packages"] = Json::array();
  }

  int run() {
    if (machine_.gpus.empty() && (!options_.decoder || options_.assembler || options_.nccl))
      return finish(false, concat("Cure this first: ", machine_.problem,
                                  ". To fetch for another machine, give --gpu and --driver"));
    if (options_.installer != "conda") pip_ = find_pip(invocation_.environment);
    if (pip_ && pip_->version < kOldestPip) pip_.reset();
    if (pip_ && pip_->version < kPipOfNewWheels) machine_.glibc = kGlibcOfOldWheels;

    const std::vector<Want> wants = find_wants();
    // A fetch that was killed has left its files, whether or not anything is lacking now.
    if (!options_.dry_run && !home_.empty()) Workshop::sweep(home_);
    if (!obstacle_.empty()) return finish(false, obstacle_);
    if (wants.empty()) return finish(true, "It lacks nothing that can be fetched");
    if (home_.empty())
      throw UsageError("there is no data folder to install into; set HOME or XDG_DATA_HOME");
    const std::vector<Download> downloads = plan(wants);
    std::vector<Download> due = downloads;
    const Destination destination{home_, machine_, {program_, invocation_.settings.trust}};
    std::erase_if(due, [&](const Download& download) { return download.is_at(destination); });
    for (const Download& download : due) announce(download);
    if (!due.empty() && options_.dry_run)
      return finish(true, "Nothing was downloaded. Run it again without --dry-run");
    if (!due.empty() && !options_.yes && !user_agrees())
      return finish(false, "Nothing was downloaded");
    for (const Download& download : due) {
      const std::string problem = download.install(destination, environment_);
      if (!problem.empty()) return finish(false, "It was not installed: " + problem);
    }
    return finish(true, describe(downloads));
  }

 private:
  std::vector<Want> named_wants() {
    std::vector<Want> wants;
    if (options_.decoder) wants.push_back(decoder_to_fetch());
    if (options_.assembler) wants.push_back(assembler_to_fetch(machine_));
    if (const std::string soname(nccl::kSoname); options_.nccl)
      wants.push_back(
          {{}, soname, real_package_of(soname, machine_, std::nullopt).value_or(Advice())});
    for (const Want& want : wants) {
      if (!want.advice.can_install())
        obstacle_ =
            concat("No package of ", want.soname, " fits ", machine_, ". Update the driver");
    }
    return wants;
  }

  std::vector<Want> find_wants() {
    if (options_.decoder || options_.assembler || options_.nccl) return named_wants();
    if (!examine_) {
      const Advice advice = what_to_install(machine_, options_.generation);
      if (!advice.can_install()) obstacle_ = advice.text;
      return {{options_.generation, {}, advice}};
    }
    Shortfall shortfall = examine_(machine_);
    obstacle_ = shortfall.obstacle;
    if (shortfall.glibc && shortfall.glibc != machine_.glibc) pose_as_glibc(*shortfall.glibc);
    return std::move(shortfall.wants);
  }

  // The installers would choose the packages' own dependencies for this system.
  void pose_as_glibc(Version glibc) {
    environment_.set("CONDA_OVERRIDE_GLIBC", glibc.short_text());
    if (pip_ && glibc < kGlibcOfNewWheels)
      pip_->command.insert(pip_->command.end() - 1, "--platform=manylinux2014_x86_64");
  }

  // Wheels of several toolkits can share a folder unless their pins conflict. conda's cannot.
  static bool joins(Download& download, const std::vector<std::string>& packages, bool is_pips) {
    if (!is_pips) return download.packages == packages;
    return download.installer.name == "pip" &&
           add_requirements(download.packages, packages).empty();
  }

  Download start_download(const Advice& advice, bool is_pips) const {
    if (!is_pips) return {conda_for(advice), advice.conda_packages, {}};
    Download download{*pip_, {}, {}};
    if (const std::string conflict = add_requirements(download.packages, advice.pip_packages);
        !conflict.empty())
      throw UsageError(conflict + "; try --with conda");
    return download;
  }

  std::vector<Download> plan(const std::vector<Want>& wants) {
    std::vector<Download> downloads;
    for (const Want& want : wants) {
      const bool is_pips = pip_ && !want.advice.pip_packages.empty();
      const std::vector<std::string>& packages =
          is_pips ? want.advice.pip_packages : want.advice.conda_packages;
      auto download = downloads.begin();
      while (download != downloads.end() && !joins(*download, packages, is_pips)) ++download;
      if (download == downloads.end())
        download = downloads.insert(download, start_download(want.advice, is_pips));
      download->wants.push_back(want);
    }
    for (const Download& download : downloads) {
      for (const std::string& package : download.packages) report_["packages"].push_back(package);
    }
    report_["installer"] = downloads.front().installer.name;
    report_["folder"] = downloads.front().folder_in(home_).string();
    return downloads;
  }

  Installer conda_for(const Advice& advice) const {
    const std::string& wanted = options_.installer;
    const bool has_conda = !advice.conda_packages.empty();
    if (auto conda =
            wanted != "pip" && has_conda ? find_conda(invocation_.environment) : std::nullopt)
      return *conda;
    const std::string pip = concat("pip ", kOldestPip.short_text(), " or later");
    const std::string tools = advice.pip_packages.empty() || (wanted == "conda" && has_conda)
                                  ? "micromamba, mamba or conda"
                              : !has_conda || wanted == "pip" ? pip
                                                              : "conda or " + pip;
    throw UsageError(concat("fetching these packages needs ", tools, " on the PATH; install that",
                            wanted.empty() ? "" : ", or leave --with out"));
  }

  void announce(const Download& download) const {
    (invocation_.json ? std::cerr : std::cout)
        << "For " << (options_.decoder ? "lifting" : machine_.text()) << ", "
        << download.installer.name << (options_.dry_run ? " would" : " will") << " download "
        << join(download.packages, ", ") << " and what they need, under NVIDIA's licence: about "
        << download.megabytes() << " MB, and twice that on disk, into\n  "
        << download.folder_in(home_).string() << std::endl;
  }

  static bool user_agrees() {
    if (isatty(STDIN_FILENO) != 1) return true;
    std::cerr << "Go on? [Y/n] ";
    std::string answer;
    return std::getline(std::cin, answer) && (answer.empty() || to_lower(answer).starts_with('y'));
  }

  std::string describe(const std::vector<Download>& downloads) {
    std::vector<std::string> lines;
    for (const Download& download : downloads) {
      for (const Want& want : download.wants) {
        const Candidate found = what_meets(want, download.folder_in(home_), machine_).candidate;
        if (found.library != nullptr && report_["chosen"].is_null())
          report_["chosen"] = {{"version", found.version_text()}, {"path", found.path.string()}};
        lines.push_back(concat(found.library != nullptr
                                   ? concat(found.library->name, " ", found.version_text())
                                   : want.soname,
                               " is at ", found.path, ", where the shim finds it by itself"));
      }
    }
    return join(lines, "\n");
  }

  // The exit status tells whether the fetching went well. What then becomes of a program is for
  // scan to say.
  int finish(bool is_done, const std::string& next_step) {
    report_["verdict"] = is_done ? "works" : "will-not-work";
    report_["next_step"] = next_step;
    if (examine_) report_["verdict"] = examine_(machine_).verdict;
    if (invocation_.json || examine_ || !is_done || !options_.dry_run) {
      print_report(invocation_, report_, print_verdict);
    } else {
      std::cout << next_step << '\n';
    }
    return is_done ? kWorks : kWillNotWork;
  }

  const Invocation& invocation_;
  const FetchOptions& options_;
  Examiner examine_;  // null without a program
  Environment environment_ = invocation_.environment;
  Machine machine_;
  Path home_;
  std::vector<Path> program_;  // whoever can change it is trusted with its libraries too
  Json report_;
  std::optional<Installer> pip_;
  std::string obstacle_;
};

}  // namespace

int fetch(const Invocation& invocation, const FetchOptions& options) {
  if (options.path.empty()) return Fetcher(invocation, options).run();
  if (const std::unique_ptr<Image> image = Image::named(options.path, invocation.environment)) {
    const auto judge = [&invocation](const Survey& survey, const Machine& machine) {
      return Shortfall::of(survey, machine, invocation).to_json();
    };
    return Fetcher(invocation, options,
                   [&](const Machine& machine) {
                     return Shortfall::from_json(image->examine(invocation, machine, judge));
                   })
        .run();
  }
  return fetch_for(
      Survey(find_target(options.path, invocation.environment), invocation.environment), invocation,
      options);
}

int fetch_for(const Survey& survey, const Invocation& invocation, const FetchOptions& options) {
  const auto examine = [&](const Machine& machine) {
    return Shortfall::of(survey, machine, invocation);
  };
  return Fetcher(invocation, options, examine, {survey.root()}).run();
}

}  // namespace cudnn_shim::shimcheck
