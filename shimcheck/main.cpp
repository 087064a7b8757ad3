// The command line.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "capability/lifting/sources.h"
#include "capability/select/advice.h"
#include "lift/lift.h"
#include "shim/guard/children.h"
#include "shimcheck/commands.h"
#include "shimcheck/terminal.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr const char* kExamples = R"(Examples:
  shimcheck                                   will old cuDNN programs work here?
  shimcheck scan ./darknet                    what stops this program, and what cures it
  shimcheck run -- ./darknet detector train   start it through the shim

Exit status: 0 works, 1 will not work, 2 wrong usage. `run` returns its program's.)";

class CommandLine {
 public:
  explicit CommandLine(const char* self) {
    // A line that we print may be pasted in another folder.
    const Path path = self;
    invocation_.self =
        shell_word(path.has_parent_path() ? absolute(path).lexically_normal() : path);
    app_.footer(kExamples)->require_subcommand(0, 1);
    app_.set_version_flag("--version", "shimcheck " PROJECT_VERSION);
    add_json(app_);
    add_settings(app_);
    add_imagined(app_, imagined_);
    add_diagnosing_commands();
    add_lift();
    add_curing_commands();
  }

  int run(int argc, char** argv) {
    // What follows "--" belongs to the program, whatever it looks like.
    char** const end = argv + argc;
    char** separator = std::find(argv, end, std::string_view("--"));
    if (std::find(argv, separator, std::string_view("run")) == separator && separator > argv + 1)
      separator = end;
    if (separator != end) run_.command.assign(separator + 1, end);
    try {
      app_.parse(static_cast<int>(separator - argv), argv);
    } catch (const CLI::ExtrasError& problem) {
      throw UsageError(concat(problem.what(), app_.got_subcommand("run")
                                                  ? "; put -- before the program"
                                                  : "; see shimcheck --help"));
    } catch (const CLI::ParseError& problem) {
      return app_.exit(problem) == 0 ? kWorks : kWrongUsage;
    }
    hand_down_imagined();
    if (app_.got_subcommand("run")) return shimcheck::run(invocation_, run_);
    // We wait for our children. `run` leaves this as it is for its program.
    std::signal(SIGCHLD, SIG_DFL);
    if (separator != end) throw UsageError("only `shimcheck run` takes a program");
    invocation_.settings = checked_settings(invocation_.environment);
    return action_ ? action_() : overview(invocation_, imagined_);
  }

 private:
  // --gpu and --driver may stand before the command, as the settings may.
  void hand_down_imagined() {
    if (imagined_.gpus.empty() && imagined_.driver.empty()) return;
    for (const CLI::App* command : app_.get_subcommands()) {
      if (!imagined_of_.contains(command))
        throw UsageError(
            concat(command->get_name(), " uses the real GPU; leave --gpu and --driver out"));
      Imagined& own = *imagined_of_.at(command);
      own.gpus.insert(own.gpus.begin(), imagined_.gpus.begin(), imagined_.gpus.end());
      if (own.driver.empty()) own.driver = imagined_.driver;
    }
  }

  template <class Options>
  CLI::App& add_command(const char* name, const char* summary, const char* examples,
                        int (*command)(const Invocation&, const Options&), const Options& options) {
    CLI::App& app = *app_.add_subcommand(name, summary)->footer(concat("Examples:\n", examples));
    app.callback([this, command, &options] {
      action_ = [this, command, &options] { return command(invocation_, options); };
    });
    add_json(app);
    add_settings(app);
    return app;
  }

  void add_diagnosing_commands() {
    CLI::App& scan =
        add_command("scan", "Say what stops a program, without running it",
                    "  shimcheck scan ./darknet\n  shimcheck scan ~/miniforge3/envs/old --gpu 12.0",
                    shimcheck::scan, scan_);
    scan.add_option(
            "PATH", scan_.path,
            "A program or its launcher, a library, a folder, a Python environment or an image")
        ->required();
    add_imagined(scan, scan_.imagined);

    CLI::App& explain = add_command(
        "explain", "List every copy of a library that is found, with its verdict",
        "  shimcheck explain --gpu 6.1 --driver 12.2\n  shimcheck explain --cublas 10.0",
        shimcheck::explain, explain_);
    add_generation(explain, explain_.generation);
    add_imagined(explain, explain_.imagined);

    CLI::App& selftest =
        add_command("selftest", "Compute through the shim on the GPU, and compare with the CPU",
                    "  shimcheck selftest\n  shimcheck selftest /opt/app/lib/libcublas.so.10.0",
                    shimcheck::selftest, selftest_);
    CLI::Option* library = selftest.add_option("LIBRARY,--library", selftest_.library,
                                               "Test this file in place of the shims");
    for (CLI::Option* flag : add_generations(selftest, selftest_.generations, "Test only this"))
      library->excludes(flag);
    selftest
        .add_option("--time-limit", selftest_.seconds, "Seconds for each computation (default 120)")
        ->transform(CLI::AsNumberWithUnit(
            std::map<std::string, int>{{"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}}))
        ->check(CLI::Range(1, 86400));

    CLI::App& gpus =
        add_command("gpus", "Show each GPU's architecture and peak rates",
                    "  shimcheck gpus\n  shimcheck gpus --gpu 6.0 --sms 56 --clock-mhz 1480",
                    shimcheck::gpus, gpus_);
    add_imagined(gpus, gpus_.imagined);
    gpus.add_option("--sms", gpus_.multiprocessors, "Its number of multiprocessors")
        ->check(CLI::Range(1, 10000));
    gpus.add_option("--clock-mhz", gpus_.clock_mhz, "Its boost clock in MHz")
        ->transform(CLI::AsNumberWithUnit(std::map<std::string, int>{{"mhz", 1}}))
        ->check(CLI::Range(100, 20000));
  }

  void add_lift() {
    CLI::App& app = add_command(
        "lift", "Say which of a program's own kernels can be turned into PTX",
        "  shimcheck lift ./venv --gpu 12.0 --sample 1000\n  shimcheck lift ./a.out --kernel saxpy",
        lift_kernels, lift_);
    app.add_option("PATH", lift_.path, "As for scan, or a cubin or a fat binary")->required();
    add_imagined(app, lift_.imagined);
    CLI::Option* sample =
        app.add_option("--sample", lift_.sample, "Try only so many kernels, chosen at random")
            ->check(CLI::Range(1, INT_MAX));
    app.add_option("--seed", lift_.seed, "Choose another sample (default 1)")->needs(sample);
    CLI::Option* kernel =
        app.add_option("--kernel", lift_.kernel, "Print the PTX of the kernel with this name")
            ->excludes(sample);
    app.add_option("--after", lift_.last_pass, "Print it as it is after this pass")
        ->check(CLI::IsMember(lift::names_of_passes()))
        ->needs(kernel);
    app.add_option("--write", lift_.folder, "Save each kernel's PTX in this new or empty folder")
        ->excludes(kernel);
    app.add_option("--jobs", lift_.jobs, "Processes to run at once (default: one for each core)")
        ->check(CLI::Range(1, 256));
  }

  void add_curing_commands() {
    CLI::App& run =
        add_command("run", "Start a program through the shim: run [flags] -- PROGRAM ARGS",
                    "  shimcheck run -- python3 train.py\n  shimcheck run --report-cc 5.2 "
                    "--generation 4 -- ./run_app.sh",
                    shimcheck::run, run_);
    add_generations(run, run_.generations,
                    "Preload, and let a name without a version stand for, this");
    run.add_flag("--dry-run", run_.dry_run, "Only print the plan, and the variables that apply it");
    run.add_flag("--executable-stack", run_.executable_stack,
                 "Let the program open libraries that ask for one, which glibc 2.41 refuses");
    run.add_option("--mounted", run_.mounted)->group("");

    CLI::App& env = add_command("env", "Print the variables that lead every program to the shim",
                                "  eval \"$(shimcheck env)\"\n  shimcheck env --format module",
                                print_variables, env_);
    env.add_option("--format", env_.format, "sh (default), module, dockerfile or jupyter")
        ->transform(CLI::IsMember({"sh", "module", "dockerfile", "jupyter"}, CLI::ignore_case));
    add_generations(env, env_.generations,
                    "Preload, and let a name without a version stand for, this");

    CLI::App& bundle = add_command("bundle", "Put the shim inside an application, reversibly",
                                   "  shimcheck bundle /opt/app --dry-run\n  shimcheck bundle "
                                   "/opt/app --report-cc 5.2\n  shimcheck bundle /opt/app --undo",
                                   shimcheck::bundle, bundle_);
    bundle.add_option("FOLDER", bundle_.folder, "The application's folder")->required();
    bundle.add_flag("--dry-run", bundle_.dry_run, "Only list the changes");
    bundle.add_flag("--with-backends", bundle_.with_backends,
                    "Also copy the chosen NVIDIA libraries in, for a machine that has none");
    bundle.add_flag(
        "--keep-path", bundle_.keep_path,
        "Record the folder's absolute path, for a program with capabilities or a python "
        "that is copied elsewhere");
    bundle.add_flag("--undo", bundle_.undo, "Restore the folder");
    bundle
        .add_option("--program", bundle_.programs,
                    "The program in it that is started, if that is not plain")
        ->allow_extra_args(false);
    add_generations(bundle, bundle_.generations, "Also bundle this");
    add_imagined(bundle, bundle_.imagined);

    CLI::App& warm =
        add_command("warm", "Compile a program's own PTX ahead of time, in parallel",
                    "  shimcheck warm ~/miniforge3/envs/old\n  shimcheck warm ./darknet --jobs 4",
                    shimcheck::warm, warm_);
    warm.add_option("PATH", warm_.path, "As for scan")->required();
    warm.add_flag("--own-only", warm_.own_only,
                  "Leave out cuFFT, cuSOLVER and the like, which are large and often never called");
    warm.add_option("--jobs", warm_.jobs,
                    "Compilers to run at once (default: one for each core, up to 16)")
        ->check(CLI::Range(1, 256));

    CLI::App& fetch =
        add_command("fetch", "Install what a program lacks, or a backend that fits, for this user",
                    "  shimcheck fetch ./venv\n  shimcheck fetch\n  shimcheck fetch --gpu 6.1 "
                    "--driver 12.2 --with conda",
                    shimcheck::fetch, fetch_);
    CLI::Option* path = fetch.add_option("PATH", fetch_.path, "As for scan");
    CLI::Option* decoder =
        fetch.add_flag("--decoder", fetch_.decoder, "Install nvdisasm, which `lift` needs")
            ->excludes(path);
    CLI::Option* assembler = fetch
                                 .add_flag("--ptxas", fetch_.assembler,
                                           "Install ptxas and libdevice, for XLA and Triton")
                                 ->excludes(path);
    CLI::Option* nccl =
        fetch.add_flag("--nccl", fetch_.nccl, "Install an NCCL with code for the GPU")
            ->excludes(path);
    for (CLI::Option* flag : add_generation(fetch, fetch_.generation))
      flag->excludes(path, decoder, assembler, nccl);
    add_imagined(fetch, fetch_.imagined);
    fetch.add_option("--with", fetch_.installer, "pip or conda (default: pip if it is there)")
        ->transform(CLI::IsMember({"pip", "conda"}, CLI::ignore_case))
        ->transform(CLI::Transformer({{"pip3", "pip"}, {"mamba", "conda"}, {"micromamba", "conda"}},
                                     CLI::ignore_case)
                        .description(""));
    fetch.add_flag("--dry-run", fetch_.dry_run, "Only say what would be downloaded");
    fetch.add_flag("--yes,-y", fetch_.yes, "Do not ask first");
  }

  void add_json(CLI::App& app) {
    app.add_flag("--json", invocation_.json, "Print one JSON object");
  }

  void add_settings(CLI::App& app) {
    for (const SettingInfo& setting : setting_table()) {
      const bool is_switch = std::string_view(setting.key) == "fast";
      const auto take = [this, &setting, is_switch](std::string value) {
        if (is_switch && value.empty()) value = "1";
        invocation_.environment.set(setting.variable, value);
        invocation_.flags[setting.variable] = value;
      };
      app.add_option_function<std::string>(setting.flag, take,
                                           concat(setting.variable, ": ", setting.values))
          ->group("Settings")
          ->expected(is_switch ? 0 : 1, 1);
    }
  }

  void add_imagined(CLI::App& app, Imagined& imagined) {
    imagined_of_[&app] = &imagined;
    app.add_option("--gpu", imagined.gpus, "Imagine a GPU of this compute capability or name")
        ->allow_extra_args(app.get_name() == "explain");
    app.add_option("--driver", imagined.driver, "Imagine a driver for this CUDA version");
  }

  // One flag for each library. `purpose` starts the flags' help.
  static std::vector<CLI::Option*> add_generation_flags(
      CLI::App& app, std::span<const Library* const> libraries, const std::string& purpose,
      const std::function<void(Generation)>& take) {
    std::vector<CLI::Option*> flags;
    for (const Library* library : libraries) {
      const std::vector<Generation> known = generations_of(*library);
      const auto parse = [library, take](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) take(parse_generation(*library, text));
      };
      flags.push_back(app.add_option_function<std::vector<std::string>>(
                             generation_flag(*library), parse,
                             concat(purpose, " ", library->name, ", ", known.front().name(), " to ",
                                    known.back().name()))
                          ->allow_extra_args(false));
    }
    return flags;
  }

  static std::vector<CLI::Option*> add_generation(CLI::App& app, Generation& generation) {
    auto flags = add_generation_flags(app, libraries_with_backends(), "The program's",
                                      [&generation](Generation given) { generation = given; });
    flags.front()->description(
        concat(flags.front()->get_description(), " (default ", generation.name(), ")"));
    for (CLI::Option* flag : flags) {
      flag->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::Throw);
      for (CLI::Option* other : flags) {
        if (other != flag) flag->excludes(other);
      }
    }
    return flags;
  }

  static std::vector<CLI::Option*> add_generations(CLI::App& app,
                                                   std::vector<Generation>& generations,
                                                   const std::string& purpose) {
    return add_generation_flags(app, catalogue(), purpose,
                                [&generations](Generation given) { generations.push_back(given); });
  }

  CLI::App app_{"Checks and starts programs that need an older cuDNN than this GPU can use.",
                "shimcheck"};
  Invocation invocation_{Environment::current()};
  std::function<int()> action_;
  Imagined imagined_;
  std::map<const CLI::App*, Imagined*> imagined_of_;
  ScanOptions scan_;
  ExplainOptions explain_;
  SelftestOptions selftest_;
  GpusOptions gpus_;
  RunOptions run_;
  EnvOptions env_;
  BundleOptions bundle_;
  WarmOptions warm_;
  LiftOptions lift_;
  FetchOptions fetch_;
};

}  // namespace
}  // namespace cudnn_shim::shimcheck

int main(int argc, char** argv) {
  using namespace cudnn_shim::shimcheck;
  try {
    if (argc > 2 && std::string_view(argv[1]) == cudnn_shim::kPlanChildCommand)
      return plan_child(argv[0], {argv + 2, argv + argc});
    if (argc > 2 && std::string_view(argv[1]) == cudnn_shim::kLiftForHostCommand)
      return lift_for_host({argv + 2, argv + argc});
    if (argc > 3 && std::string_view(argv[1]) == cudnn_shim::kCompileCommand)
      return compile({argv + 2, argv + argc});
    const int status = CommandLine(argc > 0 ? argv[0] : "shimcheck").run(argc, argv);
    if (!std::cout.flush())
      throw UsageError("cannot write the report; check the free space where it goes");
    return status;
  } catch (const std::exception& problem) {
    std::cerr << "shimcheck: " << problem.what() << '\n';
    const auto* usage = dynamic_cast<const UsageError*>(&problem);
    return usage != nullptr ? usage->status : kWrongUsage;
  }
}
