// `shimcheck warm`: has the driver compile a program's PTX now, on every core, and keep the result.
#include <algorithm>
#include <iostream>
#include <list>

#include "capability/gpu/module_loading.h"
#include "shimcheck/child.h"
#include "shimcheck/compile_cache.h"
#include "shimcheck/gpu_context.h"
#include "shimcheck/lift/ahead.h"
#include "shimcheck/report.h"
#include "shimcheck/scan/diagnosis.h"
#include "shimcheck/terminal.h"
#include "shimcheck/workers.h"

namespace cudnn_shim::shimcheck {
namespace {

// Each worker takes some hundred megabytes of the GPU's memory, and gigabytes of the host's at
// times.
constexpr int kMostWorkersUnasked = 16;
// Bytes of cache for each byte of compressed PTX: CuPy and cuRAND took 6.4.
constexpr std::uint64_t kGrowth = 8;

struct Job {
  const Binary* binary;
  const Module* module;
};

// Largest first, so that no core is left with a long one at the end.
std::vector<Job> jobs_for(const Survey& survey, Version capability, bool own_only) {
  std::vector<Job> jobs;
  for (const Binary* binary : survey.in_use()) {
    if (own_only && binary->is_nvidias) continue;
    for (const Module& module : binary->modules) {
      if (module.fate_on(capability) == Fate::kFromPtx) jobs.push_back({binary, &module});
    }
  }
  std::stable_sort(jobs.begin(), jobs.end(), [](const Job& a, const Job& b) {
    return a.module->ptx_bytes > b.module->ptx_bytes;
  });
  return jobs;
}

// Returns the driver's result.
int load_once(const Driver& driver, const Job& job) {
  const BinaryFile file(job.binary->path);
  const std::string image = file.read_bytes(job.module->offset, job.module->size);
  std::list<std::string> objects;
  std::vector<const char*> object_list;
  for (const Module& object : job.module->is_linked ? job.binary->objects : std::vector<Module>())
    object_list.push_back(objects.emplace_back(file.read_bytes(object.offset, object.size)).data());
  object_list.push_back(nullptr);
  const fat_binary::Wrapper code{
      .version = job.module->is_linked ? fat_binary::kRelocatableVersion : 1,
      .module = image.data(),
      .objects = object_list.data()};
  void* loaded = nullptr;
  const int result = load_registered_code(driver, &loaded, code);
  if (result == driver_result::kSuccess) driver.cuModuleUnload(loaded);
  return result;
}

// The driver's result for each job; nothing where a worker died.
std::vector<std::optional<int>> compile(const std::vector<Job>& jobs, int gpu, int asked_workers) {
  const int workers =
      asked_workers > 0 ? asked_workers : std::min(available_cores(), kMostWorkersUnasked);
  // Each worker opens its own.
  std::optional<Driver> driver;
  std::vector<std::optional<int>> results;
  for (const auto& answer : in_workers(jobs.size(), workers, "Compiled", [&](std::size_t index) {
         if (!driver) {
           setenv("CUDA_MODULE_LOADING", "EAGER", 1);
           driver = open_gpu(gpu);
         }
         return concat(load_once(*driver, jobs[index]));
       }))
    results.push_back(answer ? std::optional(std::stoi(*answer)) : std::nullopt);
  return results;
}

void print_compiled(const Json& report) {
  for (const Json& file : report["lifted"])
    std::cout << text_of(file["path"]) << ": " << file["lifted"] << " of " << file["kernels"]
              << " kernels lifted\n";
  for (const Json& file : report["files"]) {
    std::cout << text_of(file["path"]) << ": " << file["compiled"] << " of " << file["modules"]
              << " modules compiled"
              << (file["problem"].is_null() ? "" : "; " + text_of(file["problem"])) << '\n';
  }
  if (!report["files"].empty())
    std::cout << "Cache: " << text_of(report["cache"]["path"]) << ", "
              << megabytes(report["cache"]["bytes"]) << " of "
              << megabytes(report["cache"]["limit"]) << '\n';
  print_verdict(report);
}

// Returns whether all were compiled.
bool note_results(const Survey& survey, const std::vector<Job>& jobs,
                  const std::vector<std::optional<int>>& results, Json& files) {
  for (const Binary* binary : survey.in_use()) {
    int modules = 0;
    int compiled = 0;
    Json problem;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (jobs[i].binary != binary) continue;
      ++modules;
      if (results[i] == driver_result::kSuccess) ++compiled;
      if (results[i] != driver_result::kSuccess)
        problem = results[i] ? concat("the driver gave CUDA error ", *results[i])
                             : "a worker ended early; try fewer with --jobs";
    }
    if (modules > 0)
      files.push_back({{"path", survey.shown(binary->path)},
                       {"modules", modules},
                       {"compiled", compiled},
                       {"problem", problem}});
  }
  return std::all_of(results.begin(), results.end(),
                     [](std::optional<int> result) { return result == driver_result::kSuccess; });
}

Json lift_all(const Survey& survey, const Machine& machine, const Environment& environment,
              int workers) {
  Json files = Json::array();
  for (const auto& [binary, capability] : diagnose(survey, machine).lifted) {
    const LiftedAhead result = lift_ahead(*binary, capability, environment, workers);
    files.push_back({{"path", survey.shown(binary->path)},
                     {"kernels", result.kernels},
                     {"lifted", result.lifted}});
  }
  return files;
}

}  // namespace

int warm(const Invocation& invocation, const WarmOptions& options) {
  const Survey survey(find_target(options.path, invocation.environment), invocation.environment);
  const Machine machine = probe_machine_in_child();
  // The cache must be the one that `run` gives the program.
  Environment environment = invocation.environment;
  for (const auto& [name, value] :
       read_settings(environment, {}, {{survey.root()}}).for_this_program) {
    environment.set(name, value);
    setenv(name.c_str(), value.c_str(), 1);
  }
  const CompileCache cache(environment);

  std::map<int, std::vector<Job>> jobs;
  std::uint64_t expected_bytes = 0;
  for (const int gpu : machine.one_of_each_kind()) {
    jobs[gpu] = jobs_for(survey, machine.gpus[gpu].capability, options.own_only);
    for (const Job& job : jobs[gpu]) expected_bytes += kGrowth * job.module->ptx_bytes;
  }
  std::erase_if(jobs, [](const auto& entry) { return entry.second.empty(); });
  std::string problem = machine.gpus.empty() ? machine.problem
                        : jobs.empty()       ? ""
                                             : cache.problem(expected_bytes);

  Json report = start_report(machine);
  report["files"] = Json::array();
  report["lifted"] = lift_all(survey, machine, environment, options.jobs);
  bool compiled_all = problem.empty();
  for (const auto& [gpu, list] : problem.empty() ? jobs : decltype(jobs)())
    compiled_all = note_results(survey, list, compile(list, gpu, options.jobs), report["files"]) &&
                   compiled_all;
  // A full cache has been dropping entries, perhaps these.
  const std::uint64_t used = cache.bytes_used();
  if (problem.empty() && !jobs.empty()) problem = cache.problem(used + used / 20);

  const bool works = compiled_all && problem.empty();
  report["cache"] = {{"path", cache.folder().string()}, {"bytes", used}, {"limit", cache.limit()}};
  report["verdict"] = works ? "works" : "will-not-work";
  report["next_step"] =
      !problem.empty() ? "Cure this first: " + problem
      : !compiled_all  ? "What did not compile here will fail in the program too, if it is used"
      : !report["lifted"].empty()
          ? "The program's kernels are lifted. The driver compiles each at its first use"
      : jobs.empty() ? "Nothing in it needs compiling for this GPU"
                     : "The program's PTX is compiled, until the driver is next updated";
  print_report(invocation, report, print_compiled);
  return works ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
