// The command line.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "shimcheck/commands.h"
#include "symbols/libraries.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr const char* kExamples = R"(Examples:
  shimcheck                                   will old cuDNN programs work here?
  shimcheck explain --gpu 6.1 --driver 12.2   what would be chosen on that machine, and why
  shimcheck run -- ./darknet detector train   start a program through the shim

Exit status: 0 works, 1 will not work, 2 wrong usage. `run` returns its program's.)";

void add_setting_flags(CLI::App& app, Environment& environment) {
  for (const SettingInfo& setting : setting_table()) {
    app.add_option_function<std::string>(
           setting.flag,
           [&environment, &setting](const std::string& value) {
             environment.set(setting.variable, value);
           },
           concat(setting.variable, ": ", setting.values))
        ->group("Settings");
  }
}

int dispatch(int argc, char** argv) {
  Invocation invocation{Environment::current(), {}, false};
  CLI::App app("Checks and starts programs that need an older cuDNN than this GPU can use.",
               "shimcheck");
  app.footer(kExamples)->require_subcommand(0, 1);
  app.set_version_flag("--version", "shimcheck " PROJECT_VERSION);
  const auto generations = CLI::Range(kFirstGeneration, kLastGeneration);

  ExplainOptions explain_options;
  CLI::App* explain_command =
      app.add_subcommand("explain", "List every cuDNN found, with its verdict");
  explain_command
      ->add_option("--generation", explain_options.generation, "The program's cuDNN (default 7)")
      ->check(generations);
  explain_command->add_option("--gpu", explain_options.imagined.gpus,
                              "Imagine a GPU of this compute capability");
  explain_command->add_option("--driver", explain_options.imagined.driver,
                              "Imagine a driver for this CUDA version");

  explain_command
      ->add_option_function<std::string>(
          "--cublas",
          [&](const std::string& text) {
            explain_options.generation = parse_cublas_generation(text);
          },
          "Explain the choice for this cuBLAS instead, such as 10.0")
      ->excludes("--generation");

  RunOptions run_options;
  CLI::App* run_command =
      app.add_subcommand("run", "Start a program through the shim: run [flags] -- PROGRAM ARGS");
  run_command
      ->add_option("--generation", run_options.generations,
                   "Preload this cuDNN, and let libcudnn.so stand for it")
      ->check(generations)
      ->allow_extra_args(false);
  std::string run_cublas;
  run_command->add_option("--cublas", run_cublas, "The same for cuBLAS, such as 10.0");

  for (CLI::App* report : {&app, explain_command})
    report->add_flag("--json", invocation.json, "Print one JSON object");
  for (CLI::App* command : {&app, explain_command, run_command})
    add_setting_flags(*command, invocation.environment);

  // What follows "--" belongs to the program, whatever it looks like.
  char** const end = argv + argc;
  char** const separator = std::find(argv, end, std::string_view("--"));
  if (separator != end) run_options.command.assign(separator + 1, end);
  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::ExtrasError& problem) {
    throw UsageError(concat(
        problem.what(), *run_command ? "; put -- before the program" : "; see shimcheck --help"));
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? kWorks : kWrongUsage;
  }
  if (!run_cublas.empty()) run_options.generations.push_back(parse_cublas_generation(run_cublas));
  if (*run_command) return run(invocation, run_options);
  invocation.settings = checked_settings(invocation.environment);
  if (separator != end) throw UsageError("only `shimcheck run` takes a program");
  return *explain_command ? explain(invocation, explain_options) : overview(invocation);
}

}  // namespace
}  // namespace cudnn_shim::shimcheck

int main(int argc, char** argv) {
  try {
    return cudnn_shim::shimcheck::dispatch(argc, argv);
  } catch (const std::exception& problem) {
    std::cerr << "shimcheck: " << problem.what() << '\n';
    return cudnn_shim::shimcheck::kWrongUsage;
  }
}
