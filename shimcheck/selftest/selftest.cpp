// `shimcheck selftest`: runs the checks through each shim, or on a program's own library.
#include <deque>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "capability/lifting/decoder.h"
#include "capability/search/installation.h"
#include "capability/startup/judge.h"
#include "shimcheck/child.h"
#include "shimcheck/layout.h"
#include "shimcheck/report.h"
#include "shimcheck/selftest/checks.h"
#include "shimcheck/selftest/lifting/checks.h"
#include "shimcheck/selftest/magma/checks.h"
#include "shimcheck/terminal.h"
#include "symbols/magma/types.h"

namespace cudnn_shim::shimcheck {
namespace {

// What the user allows with tf32 or fp16.
constexpr double kTradedTolerance = 5e-3;

// What has checks, but is no library of the catalogue.
struct OtherSubject {
  std::string_view name;
  const char* generation;
  std::span<const Check> (*checks)();
};
constexpr OtherSubject kMagmaSubject{"MAGMA", "2", magma::checks};
constexpr OtherSubject kLiftingSubject{"Lifting", "", lift::checks};

struct Subject {
  // For MAGMA, the one that it computes through. For lifting, its number is the GPU's architecture.
  Generation generation;
  std::vector<Path> files;  // to open in order; the last is the library itself
  int gpu = 0;
  bool forces_own_kernels = false;
  const OtherSubject* other = nullptr;

  std::string_view name() const {
    return other != nullptr ? other->name : generation.library->name;
  }
  Json generation_shown() const {
    return other != nullptr ? Json(other->generation) : generation_to_json(generation);
  }
  std::string text() const { return other != nullptr ? std::string(name()) : generation.text(); }
  std::span<const Check> checks() const {
    return other != nullptr ? other->checks() : checks_of(*generation.library);
  }
  bool takes(const Check& check) const {
    return check.is_of_own_kernels == forces_own_kernels &&
           (forces_own_kernels ? generation.number == check.first_generation
                               : generation.number >= check.first_generation);
  }
};

Subject own_library(const Path& path) {
  const Path file = std::filesystem::absolute(path);
  try {
    const std::string soname = ElfFile(file).linkage().soname;
    const auto name = parse_library_name(soname);
    if (!name || !name->generation.is_known() || !name->part.empty())
      throw BadFile("is not the main file of a library that we stand in for");
    // Its parts find each other by name, so those beside it are loaded first.
    for (const Installation& installation : installations_in(file.parent_path(), name->library())) {
      if (!installation.contains(file)) continue;
      Subject subject{name->generation, installation.parts};
      subject.files.push_back(file);
      return subject;
    }
    return {name->generation, {file}};
  } catch (const BadFile& problem) {
    throw UsageError(concat(path, " ", problem.what(),
                            "; give a file such as libcudnn.so.7 or libcublas.so.10.0"));
  }
}

// A machine is not broken for want of a library that its programs may never use.
std::vector<Generation> usual_generations(const Invocation& invocation, const Machine& machine) {
  std::vector<Generation> generations;
  for (const Library* library : catalogue()) {
    const std::vector<Candidate> found =
        library->has_backend ? discover_for_new_process(invocation, *library).candidates
                             : std::vector<Candidate>();
    for (const Generation generation : generations_of(*library)) {
      if (library->is_essential || !library->has_backend ||
          invocation.settings.backend_of(*library).is_given() ||
          select(machine, found, generation, invocation.settings).chosen() != nullptr)
        generations.push_back(generation);
    }
  }
  return generations;
}

std::vector<Subject> subjects_for(const Invocation& invocation, const SelftestOptions& options,
                                  const Machine& machine) {
  if (!options.library.empty()) return {own_library(options.library)};
  std::vector<Subject> subjects;
  for (const Generation generation :
       options.generations.empty() ? usual_generations(invocation, machine) : options.generations)
    subjects.push_back({generation, {installed_file(shim_file(generation))}});
  if (std::ranges::find(subjects, magma::kSolver, &Subject::generation) != subjects.end())
    subjects.push_back({.generation = magma::kSolver,
                        .files = {installed_file(magma::kStandIn)},
                        .other = &kMagmaSubject});
  return subjects;
}

// Elsewhere the backend would do their work, and the check would prove nothing.
bool can_have_own_kernels(const Subject& subject, const Invocation& invocation,
                          const Machine& machine) {
  const std::span<const Check> checks = subject.checks();
  if (machine.gpus[subject.gpu].capability.major < 8 || machine.driver < Version{12, 0} ||
      invocation.settings.kernels == KernelSetting::kOff ||
      std::none_of(checks.begin(), checks.end(),
                   [&](const Check& check) { return subject.takes(check); }))
    return false;
  const Decision decision =
      select(machine, discover_for_new_process(invocation, *subject.generation.library).candidates,
             subject.generation, invocation.settings);
  return decision.chosen() != nullptr && !decision.chosen()->candidate.is_stand_in;
}

// One line for each check: its error, or "!" and what went wrong, or "?" and why it cannot run.
void run_checks(const Subject& subject, const std::deque<const Check*>& checks,
                const Environment& environment, const Child::Report& report) {
  for (const auto& [name, value] : environment.variables()) setenv(name.c_str(), value.c_str(), 1);
  if (subject.forces_own_kernels) {
    if (!environment.get("CUDNN_SHIM_KERNELS").starts_with("forced"))
      setenv("CUDNN_SHIM_KERNELS", "forced", 1);
    setenv("CUDNN_SHIM_SCRATCH_MB", "256", 1);
  }
  for (const Check* check : checks) {
    try {
      Device device(subject.gpu);
      std::ostringstream error;
      error << check->run(OpenedLibrary(subject.generation, subject.files), device);
      report(error.str());
    } catch (const NotAvailable& problem) {
      report(concat("?", problem.what()));
    } catch (const std::exception& problem) {
      report(concat("!", problem.what()));
      return;  // a failed kernel spoils the context for those that follow
    }
  }
}

class Tester {
 public:
  Tester(const Invocation& invocation, int seconds)
      : invocation_(invocation),
        seconds_(seconds),
        tolerance_(invocation.settings.math == MathSetting::kExact ? kFloatTolerance
                                                                   : kTradedTolerance) {}

  void test(const Subject& subject, Json& results) {
    std::deque<const Check*> left;
    for (const Check& check : subject.checks()) {
      if (subject.takes(check)) left.push_back(&check);
    }
    const auto note = [&](const char* outcome, const Json& error, const std::string& detail) {
      results.push_back({{"library", subject.name()},
                         {"generation", subject.generation_shown()},
                         {"path", subject.files.back().string()},
                         {"gpu", subject.gpu},
                         {"check", left.front()->name},
                         {"outcome", outcome},
                         {"error", error},
                         {"detail", detail.empty() ? Json() : Json(detail)}});
      left.pop_front();
    };
    while (!left.empty()) {
      Child child([&](const Child::Report& report) {
        run_checks(subject, left, invocation_.environment, report);
      });
      for (bool goes_on = true; goes_on && !left.empty();) {
        const auto line = await(child, concat(subject.text(), ": ", left.front()->name));
        goes_on = line && !line->starts_with('!');
        if (goes_on && line->starts_with('?')) {
          note("not-run", nullptr, line->substr(1));
        } else if (goes_on) {
          const double error = std::strtod(line->c_str(), nullptr);
          note(error <= tolerance_ ? "passed" : "wrong", error,
               error <= tolerance_ ? "" : "a wrong result with a success status");
        } else if (line) {
          note("failed", nullptr, line->substr(1));
        } else if (child.has_ended()) {
          note("crashed", nullptr, child.finish());
        } else {
          note("timed-out", nullptr,
               concat("no result in ", seconds_,
                      " s; it hangs, or is compiling PTX. --time-limit allows more"));
          while (!left.empty()) note("not-run", nullptr, "");
        }
      }
    }
  }

 private:
  std::optional<std::string> await(Child& child, const std::string& doing) {
    for (int waited = 0; waited < seconds_ && !child.has_ended(); ++waited) {
      progress_.show(concat("Testing ", doing, waited > 0 ? concat(" (", waited, " s)") : ""));
      if (auto line = child.next_line(std::chrono::seconds(1))) return line;
    }
    return std::nullopt;
  }

  const Invocation& invocation_;
  int seconds_;
  double tolerance_;
  Progress progress_;
};

void print_checks(const Json& report) {
  print_machine(report);
  std::cout << "\nErrors are fractions of the result's norm.\n";
  for (const Json& result : report["results"]) {
    std::cout << std::left
              << (report["gpus"].size() > 1 ? concat("GPU ", text_of(result["gpu"]), "  ") : "")
              << std::setw(19) << text_of(result["library"]) + " " + text_of(result["generation"])
              << std::setw(23) << text_of(result["check"])
              << painted(result["outcome"] == "passed" ? Tone::kGood : Tone::kBad,
                         result["outcome"]);
    if (!result["error"].is_null())
      std::cout << "  " << std::scientific << std::setprecision(1) << result["error"].get<double>();
    std::cout << (result["detail"].is_null() ? "" : "  " + text_of(result["detail"])) << '\n';
  }
  print_verdict(report);
}

}  // namespace

int selftest(const Invocation& invocation, const SelftestOptions& options) {
  const Machine machine = probe_machine_in_child();
  const std::vector<Subject> subjects = subjects_for(invocation, options, machine);
  Json report = start_report(machine);
  Json results = Json::array();
  for (const int gpu : machine.one_of_each_kind()) {
    Tester tester(invocation, options.seconds);
    for (Subject subject : subjects) {
      subject.gpu = gpu;
      tester.test(subject, results);
      subject.forces_own_kernels = true;
      if (options.library.empty() && can_have_own_kernels(subject, invocation, machine))
        tester.test(subject, results);
    }
    const Version capability = machine.gpus[gpu].capability;
    if (options.library.empty() && options.generations.empty() &&
        !find_decoder(invocation.environment).empty())
      tester.test({.generation = {nullptr, number_of_target(capability)},
                   .files = {kDriverSoname},
                   .gpu = gpu,
                   .other = &kLiftingSubject},
                  results);
  }
  const bool works =
      !results.empty() && std::all_of(results.begin(), results.end(), [](const Json& result) {
        return result["outcome"] == "passed" || result["outcome"] == "not-run";
      });
  report["results"] = std::move(results);
  report["verdict"] = works ? "works" : "will-not-work";
  const bool is_own = !options.library.empty();
  if (machine.gpus.empty()) {
    report["next_step"] = "Cure this first: " + machine.problem;
  } else if (works == is_own) {
    report["next_step"] =
        works
            ? "This library needs no shim for these computations"
            : concat("To see which libraries were chosen, and why: ", invocation.self, " explain");
  } else {
    report["next_step"] =
        concat("Start your program with: ", invocation.self, " run -- PROGRAM ARGS");
  }

  print_report(invocation, report, print_checks);
  return works ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
