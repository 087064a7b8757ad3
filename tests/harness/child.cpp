#include "tests/harness/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capability/elf/elf_file.h"
#include "capability/search/process.h"
#include "support/command.h"
#include "symbols/driver.h"
#include "tests/fakes/recorder.h"

namespace cudnn_shim::test {
namespace {

constexpr unsigned kSecondsBeforeGivingUp = 300;

void prepare_child(const Variables& variables, const Path& outputs) {
  const Environment inherited = Environment::current();
  for (const auto& [name, value] : inherited.variables()) {
    if (name.starts_with("CUDNN_SHIM_")) unsetenv(name.c_str());
  }
  for (const char* folder : {"XDG_CONFIG_HOME", "XDG_DATA_HOME"})
    setenv(folder, outputs.c_str(), 1);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  dup2(creat((outputs / "out").c_str(), 0600), STDOUT_FILENO);
  dup2(creat((outputs / "err").c_str(), 0600), STDERR_FILENO);
  alarm(kSecondsBeforeGivingUp);
}

// LeakSanitizer would do it at an ordinary exit, which a forked child never makes.
void report_leaks_if_sanitized() {
  if (void* check = dlsym(RTLD_DEFAULT, "__lsan_do_recoverable_leak_check"))
    reinterpret_cast<int (*)()>(check)();
}

Outcome run_forked(const Variables& variables, const std::function<int()>& body) {
  const ScratchFolder outputs;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    prepare_child(variables, outputs.path());
    const int status = body();
    std::fflush(nullptr);
    report_leaks_if_sanitized();
    _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(outputs.path() / "out"), read_file(outputs.path() / "err")};
}

template <class Result>
Result ask_fake_driver(const char* name) {
  return reinterpret_cast<Result (*)()>(
      dlsym(dlopen(kDriverSoname, RTLD_NOW | RTLD_NOLOAD), name))();
}

}  // namespace

Recorder* fake_cudnn_recorder() {
  // Never destroyed: exit handlers call the fakes too.
  static auto* const the_recorder = new Recorder;
  return the_recorder;
}

Outcome run_program(const std::vector<std::string>& command, const Variables& variables) {
  return run_forked(variables, [&command] {
    const Command program(command, Environment::current());
    execvpe(program.argv()[0], program.argv(), program.envp());
    return 127;
  });
}

Outcome run_through_shim(const std::vector<std::string>& flags,
                         const std::vector<std::string>& command, Variables variables) {
  variables.emplace("LD_LIBRARY_PATH", fake_driver_folder());
  variables.emplace("CUDNN_SHIM_BACKEND", fake_cudnn_folder(9));
  std::vector<std::string> words{shimcheck_program(), "run"};
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  return run_program(words, variables);
}

std::string in_child(const Variables& variables, const std::function<void()>& body) {
  const Outcome outcome = run_forked(variables, [&body] {
    try {
      body();
    } catch (const std::exception& problem) {
      ADD_FAILURE() << problem.what();
    }
    return 0;
  });
  // GoogleTest prints each failure as it happens, so this also carries the body's failures.
  EXPECT_TRUE(outcome.out.empty()) << outcome.out << outcome.err;
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.err;
}

std::string over_fake(int backend, Variables variables, const std::function<void()>& body) {
  variables.emplace("CUDNN_SHIM_BACKEND", fake_cudnn_folder(backend));
  // The newest GPU on which such a release is healthy.
  variables.emplace("FAKE_CUDA_GPUS", backend < 8 ? "7.0" : "9.0");
  return in_child(variables, [&body] {
    load_fake_driver();
    body();
  });
}

std::string restarted(const Variables& variables, const std::function<void()>& body) {
  const auto* test = testing::UnitTest::GetInstance()->current_test_info();
  // Not zero, which is also the status of a child that has run no test.
  constexpr int kPassed = 42;
  if (!Environment::current().get("TEST_RESTARTED").empty()) {
    body();
    std::exit(testing::Test::HasFailure() ? 1 : kPassed);
  }
  Variables all = variables;
  all["TEST_RESTARTED"] = "1";
  all["GTEST_TOTAL_SHARDS"] = "1";
  all["GTEST_SHARD_INDEX"] = "0";
  const Outcome outcome =
      run_program({"/proc/self/exe",
                   std::string("--gtest_filter=") + test->test_suite_name() + "." + test->name()},
                  all);
  EXPECT_EQ(outcome.status, kPassed) << outcome.out << outcome.err;
  return outcome.err;
}

void load_fake_driver() {
  recorder();  // before any thread: TSan cannot see the guard of a static in the tests

  if (dlopen((fake_driver_folder() / kDriverSoname).c_str(), RTLD_NOW) == nullptr)
    throw std::runtime_error(dlerror());
}

bool fake_driver_is_initialized() { return ask_fake_driver<bool>("fake_cuda_initialized"); }
int fake_device_allocations() { return ask_fake_driver<int>("fake_cuda_live_allocations"); }

std::vector<Path> loaded_backend_files() {
  std::vector<Path> files = this_process().loaded;
  std::erase_if(files, [](const Path& file) {
    return !file.filename().string().starts_with("libcudnn") || is_shim(file);
  });
  return files;
}

std::size_t occurrences(const std::string& text, const std::string& piece) {
  std::size_t count = 0;
  for (std::size_t at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1))
    ++count;
  return count;
}

}  // namespace cudnn_shim::test
