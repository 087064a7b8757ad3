// `shimcheck lift`: which of a program's own kernels can be turned from machine code into PTX.
#include "lift/lift.h"

#include <cxxabi.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <random>

#include "capability/lifting/decoder.h"
#include "shimcheck/lift/inventory.h"
#include "shimcheck/lift/lifting.h"
#include "shimcheck/report.h"
#include "shimcheck/terminal.h"
#include "shimcheck/workers.h"

namespace cudnn_shim::shimcheck {
namespace {

// Some of one module's kernels, by their places in its list.
struct LiftJob {
  const OwnModule* module;
  std::vector<std::size_t> kernels;
};

std::string readable_name(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return text != nullptr ? text.get() : name;
}

void lift_job(const LiftJob& job, const Path& decoder, const std::string& last_pass,
              const std::function<void(std::size_t kernel, const Lifted&)>& take) {
  const std::string cubin = cubin_of_image(job.module->image());
  std::optional<lift::SourceModule> module;
  const Lifted whole = attempt([&] {
    lift::require(job.module->has_source,
                  "a lack of machine code from sm_70 to sm_90, and no newer than the GPU");
    module.emplace(cubin);
    return "";
  });
  std::vector<std::uint32_t> symbols;
  for (const std::size_t kernel : job.kernels)
    module ? symbols.push_back(module->kernels().at(kernel)) : take(kernel, whole);
  if (!module) return;
  auto next = job.kernels.begin();
  lift_each(*module, symbols, {decoder}, last_pass,
            [&](std::uint32_t /*symbol*/, const Lifted& lifted) { take(*next++, lifted); });
}

// The symbol itself, or else the only kernel whose name in the source holds the text.
LiftJob kernel_named(const Inventory& inventory, const std::string& text) {
  std::map<std::string, LiftJob> matches;
  for (const bool is_exact : {true, false}) {
    for (const OwnModule& module : inventory.modules) {
      for (std::size_t i = 0; i < module.kernels.size(); ++i) {
        const std::string& name = module.kernels[i];
        if (is_exact ? name == text : readable_name(name).find(text) != std::string::npos)
          matches.emplace(name, LiftJob{&module, {i}});
      }
    }
    if (matches.size() == 1) return matches.begin()->second;
  }
  if (matches.empty()) throw UsageError(concat("none of its own kernels is named ", text));
  constexpr std::size_t kMostShown = 5;
  std::vector<std::string> names;
  for (auto match = matches.begin(); match != matches.end() && names.size() < kMostShown; ++match)
    names.push_back(match->first);
  throw UsageError(concat(matches.size(), " kernels match ", text, "; give one symbol, such as\n  ",
                          join(names, "\n  ")));
}

int print_kernel(const Invocation& invocation, const LiftJob& job, const Path& decoder,
                 const std::string& last_pass, Json report) {
  Lifted result;
  lift_job(job, decoder, last_pass,
           [&result](std::size_t /*kernel*/, const Lifted& lifted) { result = lifted; });
  const bool is_lifted = result.reason.empty();
  report.update({{"kernel", job.module->kernels[job.kernels[0]]},
                 {"tried", 1},
                 {"lifted", is_lifted ? 1 : 0}});
  report.update(is_lifted ? Json{{"ptx", result.ptx}}
                          : Json{{"reason", result.reason}, {"place", result.place}});
  if (invocation.json) {
    print_json(report);
  } else if (is_lifted) {
    std::cout << result.ptx;
  } else {
    std::cerr << "shimcheck: the kernel is refused for " << result.reason
              << (result.place.empty() ? "" : "\n  ") << result.place << '\n';
  }
  return is_lifted ? kWorks : kWillNotWork;
}

// Each kernel draws a lot, and the lowest win. The largest modules come first, so that no core is
// left with a long one at the end.
std::vector<LiftJob> sample_of(const Inventory& inventory, const LiftOptions& options) {
  std::mt19937_64 random(options.seed);
  std::vector<std::tuple<std::uint64_t, const OwnModule*, std::size_t>> lots;
  for (const OwnModule& module : inventory.modules) {
    for (std::size_t i = 0; i < module.kernels.size(); ++i) lots.emplace_back(random(), &module, i);
  }
  std::ranges::sort(lots);
  if (options.sample > 0 && options.sample < lots.size()) lots.resize(options.sample);
  std::map<const OwnModule*, std::vector<std::size_t>> chosen;
  for (const auto& [lot, module, kernel] : lots) chosen[module].push_back(kernel);
  std::vector<LiftJob> jobs;
  jobs.reserve(chosen.size());
  for (auto& [module, kernels] : chosen) jobs.push_back({module, std::move(kernels)});
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const LiftJob& job) { return job.module->bytes; });
  return jobs;
}

void prepare_folder(const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK) != 0 || !std::filesystem::is_empty(folder))
    throw UsageError(
        concat("cannot save PTX in ", folder, "; give --write a new or empty folder of yours"));
}

// For each job, the kernels that were refused, with the reason and the place.
std::vector<std::optional<std::string>> refusals_in(const std::vector<LiftJob>& jobs,
                                                    const Path& decoder,
                                                    const LiftOptions& options) {
  if (!options.folder.empty()) prepare_folder(options.folder);
  const int workers = options.jobs > 0 ? options.jobs : available_cores();
  return in_workers(jobs.size(), workers, "Lifted", [&](std::size_t index) {
    Json refused = Json::array();
    lift_job(jobs[index], decoder, "", [&](std::size_t kernel, const Lifted& lifted) {
      // A kernel's name may be too long for a file's.
      const Path file = Path(options.folder) / concat(index, "-", kernel, ".ptx");
      if (!lifted.reason.empty()) {
        refused.push_back({kernel, lifted.reason, lifted.place});
      } else if (!options.folder.empty() && !(std::ofstream(file) << lifted.ptx << std::flush)) {
        throw UsageError(concat("cannot write ", file, "; check the free space there"));
      }
    });
    return refused.dump(-1, ' ', false, Json::error_handler_t::replace);
  });
}

// Returns how many of the kernels that need lifting were refused.
std::size_t count_results(const std::vector<LiftJob>& jobs,
                          const std::vector<std::optional<std::string>>& answers, Json& report) {
  std::map<std::string, Json> by_reason;
  std::size_t tried = 0;
  std::size_t needed = 0;
  std::size_t refused = 0;
  std::size_t lacking = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const OwnModule& module = *jobs[i].module;
    Json refusals = answers[i] ? Json::parse(*answers[i]) : Json::array();
    for (const std::size_t kernel : answers[i] ? std::vector<std::size_t>() : jobs[i].kernels)
      refusals.push_back(
          {kernel, "a worker that ended early. If it has not said why, try fewer with --jobs", ""});
    for (const Json& refusal : refusals) {
      const Json example{{"reason", refusal[1]},
                         {"kernels", 0},
                         {"file", module.shown},
                         {"kernel", module.kernels.at(refusal[0])},
                         {"place", refusal[2]}};
      Json& count = by_reason.try_emplace(refusal[1], example).first->second["kernels"];
      count = count.get<std::size_t>() + 1;
    }
    tried += jobs[i].kernels.size();
    refused += refusals.size();
    needed += module.is_needed ? jobs[i].kernels.size() : 0;
    lacking += module.is_needed ? refusals.size() : 0;
  }
  std::vector<Json> groups;
  groups.reserve(by_reason.size());
  for (auto& [reason, group] : by_reason) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Json& group) { return group["kernels"].get<std::size_t>(); });
  report.update(
      {{"tried", tried}, {"lifted", tried - refused}, {"needed", needed}, {"refusals", groups}});
  return lacking;
}

void print_lifted(const Json& report) {
  print_machine(report);
  if (report["kernels"] == 0) {
    std::cout << "It has no kernel of its own whose machine code could be lifted.\n";
  } else {
    std::cout << report["lifted"] << " of " << report["tried"] << " kernels lift"
              << (report["tried"] != report["kernels"]
                      ? ", in a sample from " + text_of(report["kernels"])
                      : "")
              << ".\nOf those tried, " << report["needed"]
              << " have no code that this GPU can run.\n";
  }
  for (const Json& group : report["refusals"]) {
    std::cout << "\n"
              << group["kernels"] << " refused for " << text_of(group["reason"]) << ", such as\n  "
              << text_of(group["kernel"]) << "\n  in " << text_of(group["file"])
              << (text_of(group["place"]).empty() ? "" : ", at " + text_of(group["place"])) << '\n';
  }
  if (report["modules_of_nvidia"] != 0)
    std::cout << "\nModules left alone, since they may be NVIDIA's: " << report["modules_of_nvidia"]
              << "\n";
}

}  // namespace

int lift_kernels(const Invocation& invocation, const LiftOptions& options) {
  const Machine machine = machine_for(options.imagined);
  if (machine.gpus.empty())
    throw UsageError(concat(machine.problem, ". To lift for another machine, give --gpu"));
  // What lifts for the oldest GPU runs on the others too.
  const Version capability = std::ranges::min(machine.gpus, {}, &Gpu::capability).capability;
  const Inventory inventory = take_inventory(options.path, invocation.environment, capability);
  const Path decoder = find_decoder(invocation.environment);
  if (decoder.empty() && std::ranges::any_of(inventory.modules, &OwnModule::has_source))
    throw UsageError(concat("lifting needs NVIDIA's ", kDecoder,
                            ". To install it, run: ", invocation.self, " fetch --decoder"));

  Json report = start_report(machine);
  report["decoder"] = decoder.empty() ? Json() : Json(decoder.string());
  if (!options.kernel.empty())
    return print_kernel(invocation, kernel_named(inventory, options.kernel), decoder,
                        options.last_pass, report);
  std::size_t kernels = 0;
  for (const OwnModule& module : inventory.modules) kernels += module.kernels.size();
  report.update({{"kernels", kernels}, {"modules_of_nvidia", inventory.modules_of_nvidia}});
  const std::vector<LiftJob> jobs = sample_of(inventory, options);
  const std::size_t lacking = count_results(jobs, refusals_in(jobs, decoder, options), report);
  print_report(invocation, report, print_lifted);
  return lacking == 0 ? kWorks : kWillNotWork;
}

}  // namespace cudnn_shim::shimcheck
