// scan, run, the dlopen hook, bundle and fetch, all held to one plan on random applications.
#include <random>

#include "support/text.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

using Names = std::set<std::string>;

Names names_planned_in(const nlohmann::json& report) {
  Names names;
  for (const auto& step : report["plan"]) names.insert(step["name"].get<std::string>());
  return names;
}

// `use` prints those of the names that a shim answers to.
std::string reporter_of(const std::vector<Generation>& linked) {
  std::string source = "#include <dlfcn.h>\nint use(void) {";
  for (const Generation generation : linked) {
    source += concat("if (dlsym(dlopen(\"", generation.soname(),
                     "\", RTLD_NOW | RTLD_NOLOAD), \"cudnn_shim_marker\")) puts(\"",
                     generation.soname(), "\");");
  }
  return source + "return 0; }\nint main(void) { return use(); }";
}

Names names_printed_by(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  Names names;
  for (const std::string& line : split(outcome.out, "\n")) {
    if (line.starts_with("lib")) names.insert(line);
  }
  return names;
}

TEST(OnePlan, IsWhatEveryCommandAndTheHookGoBy) {
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  std::set<Names> plans;
  for (int trial = 0; trial < 12; ++trial) {
    const ScratchFolder scratch;
    const Path app = scratch.make("app");
    std::vector<Generation> linked{of_cudnn(7 + static_cast<int>(random() % 3))};
    if (random() % 3 > 0) linked.push_back(of_cublas(random() % 3 > 0 ? 120 : 100));
    Words flags{random() % 2 == 0 ? rpath_to("../lib") : runpath_to("../lib")};
    for (const Generation generation : linked) {
      flags.push_back(fake_folder(generation) / generation.soname());
      if (random() % 4 > 0) scratch.make("app/lib", fake_folder(generation));
    }
    Variables variables{{"LD_LIBRARY_PATH", fake_driver_folder()},
                        {"FAKE_CUDA_GPUS", std::array{"7.0", "9.0", "12.0"}[random() % 3]},
                        {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}};
    // The fake has no RUNPATH to its parts, and this machine may have real ones.
    if (linked.front() == of_cudnn(9)) variables["LD_LIBRARY_PATH"] += concat(":", app / "lib");
    if (random() % 2 == 0) variables["CUDNN_SHIM_CUBLAS_BACKEND"] = fake_cublas_folder(130);
    const bool is_plugin = random() % 2 == 0;
    Words command{app / "bin/program"};
    if (is_plugin) {
      std::filesystem::copy(host_file("opening_host"), scratch.make("app/bin") / "program");
      command.insert(command.end(),
                     {make_library(app / "bin/module.so", reporter_of(linked), flags), "use"});
    } else {
      make_program(command.front(), reporter_of(linked), flags);
    }
    const auto report_of = [&](Words words) {
      words.insert(words.begin(), shimcheck_program());
      return nlohmann::json::parse(run_program(words, variables).out);
    };
    const nlohmann::json scan = report_of({"scan", "--json", app});
    SCOPED_TRACE(concat("trial ", trial, ": ", scan.dump(1)));
    const Names plan = names_planned_in(scan);
    plans.insert(plan);

    EXPECT_EQ(names_planned_in(report_of({"run", "--json", "--dry-run", "--", command.front()})),
              is_plugin ? Names() : plan);
    EXPECT_EQ(names_printed_by(run_through_shim({}, command, variables)), plan);
    Words behind_starter{"env"};
    behind_starter.insert(behind_starter.end(), command.begin(), command.end());
    EXPECT_EQ(names_printed_by(run_through_shim({}, behind_starter, variables)), plan);
    EXPECT_EQ(report_of({"fetch", "--json", "--dry-run", app})["verdict"], scan["verdict"]);
    report_of({"bundle", "--json", app});
    EXPECT_EQ(names_printed_by(run_program(command, variables)), plan);
  }
  EXPECT_GE(plans.size(), 5U);
}

}  // namespace
}  // namespace cudnn_shim::test
