// However a program with an unfit library is started below `run`, it never computes with that.
#include <random>

#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;

// Its first argument says how it starts the rest. With the second it first drops our variables.
constexpr const char* kStarter = R"c(
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    extern char** environ;
    int main(int count, char** words) {
      static char line[1 << 16];
      char **rest = words + 3, **word, *at, *how = words[1];
      int status = 1, child, each;
      FILE* stream;
      if (words[2][0] == 'y') unsetenv("LD_PRELOAD");
      for (word = rest; *word; ++word) {
        strcat(line, " '");
        for (at = *word; *at; ++at) *at == '\'' ? strcat(line, "'\\''") : strncat(line, at, 1);
        strcat(line, "'");
      }
      if (!strcmp(how, "execv")) execv(*rest, rest);
      if (!strcmp(how, "execvp")) execvp(*rest, rest);
      if (!strcmp(how, "fexecve")) fexecve(open(*rest, 0), rest, environ);
      if (!strcmp(how, "syscall")) syscall(59, *rest, rest, environ);
      if (!strcmp(how, "system")) status = system(line);
      if (!strcmp(how, "spawn") && !posix_spawn(&child, *rest, 0, 0, rest, environ)) wait(&status);
      if (!strcmp(how, "vfork")) vfork() ? wait(&status) : execv(*rest, rest);
      if (!strcmp(how, "popen")) {
        for (stream = popen(line, "r"); (each = getc(stream)) != EOF;) putchar(each);
        status = pclose(stream);
      }
      return status != 0;
    })c";

struct Starter {
  Words words;
  bool needs_dynamic_program = false;
};

std::vector<Starter> starters_in(const Path& folder, const std::string& own_first) {
  const Path starter = make_program(folder / "starter", kStarter);
  const Path alone = make_program(folder / "static", kStarter, {"-static"});
  const std::string loader = "/lib64/ld-linux-x86-64.so.2";
  const Path chatty = make_library(folder / "libchatty.so", R"(
      __attribute__((constructor)) static void greet(void) { write(1, "hello\n", 6); })");
  std::vector<Starter> all{
      {{"/usr/bin/env"}},
      {{"/usr/bin/env", "-i", "LD_LIBRARY_PATH=" + own_first}},
      {{"/usr/bin/env", "-u", "LD_PRELOAD"}},
      {{"/usr/bin/env", "-C", "/"}},
      {{"/usr/bin/env", concat("LD_PRELOAD=", chatty)}},
      {{"/usr/bin/env", concat("LD_PRELOAD=", folder / "app/lib/libcudnn.so.7")}},
      {{"/usr/bin/nice"}},
      {{"/usr/bin/timeout", "60"}},
      {{"/usr/bin/setsid", "-w"}},
      {{"/usr/bin/stdbuf", "-oL"}},
      {{"/usr/bin/flock", "-s", folder}},
      {{"/bin/sh", "-c", R"("$@")", "sh"}},
      {{"/bin/bash", "-c", R"("$@" & wait $!)", "bash"}},
      {{"/usr/bin/perl", "-e", "exec @ARGV"}},
      {{make_script(folder / "spaced.sh", R"(LD_PRELOAD="$LD_PRELOAD libm.so.6" exec "$@")")}},
      {{make_script(folder / "own.sh", concat("LD_LIBRARY_PATH=", own_first, R"( "$@")"))}},
      {{alone, "execv", "no"}},
      {{alone, "system", "no"}},
      {{starter, "syscall", "no"}},
      {{loader}, true},
      {{loader, "--library-path", own_first}, true}};
  for (const char* how : {"execv", "execvp", "fexecve", "system", "popen", "spawn", "vfork"}) {
    for (const char* drops : {"no", "yes"}) all.push_back({{starter, how, drops}});
  }
  return all;
}

TEST(Starters, InRandomChainsNeverLetAnUnfitLibraryCompute) {
  const ScratchFolder scratch;
  const Path program = make_unfit_application(scratch.path() / "app");
  const std::string own_first = concat(scratch.path() / "app/lib", ":", fake_driver_folder());
  const std::vector<Starter> starters = starters_in(scratch.path(), own_first);
  // An installation whose shimcheck is out of sight.
  const Path helpless = scratch.make("helpless/lib");
  fs::create_directory(helpless / "cudnn-shim");
  for (const char* file : {kExecLibrary, kJitLibrary, kOpenLibrary, kCoreLibrary, "cudnn7"})
    fs::copy(hook_file(file), helpless / "cudnn-shim" / file);
  std::string long_path = fake_driver_folder();
  while (long_path.size() < 40'000) long_path += concat(":/spack/", std::string(2000, 'x'));

  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  const auto draw = [&random](std::size_t end) { return random() % end; };
  for (std::size_t trial = 0; trial < 3 * starters.size(); ++trial) {
    // Each is the last before the program in turn.
    Words command{program};
    for (std::size_t length = 1 + draw(3), next = trial % starters.size(); length-- > 0;
         next = draw(starters.size())) {
      const Starter& starter = starters[next];
      const Path first = command.front();
      if (starter.needs_dynamic_program && first != program && first.parent_path() != "/usr/bin")
        continue;
      command.insert(command.begin(), starter.words.begin(), starter.words.end());
    }
    Variables variables;
    if (draw(4) == 0) variables["LD_LIBRARY_PATH"] = long_path;
    Outcome outcome;
    if (draw(4) == 0) {
      variables.insert({{"LD_PRELOAD", helpless / "cudnn-shim" / kExecLibrary},
                        {"LD_LIBRARY_PATH", fake_driver_folder()},
                        {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}});
      outcome = run_program(command, variables);
    } else {
      outcome = run_through_shim({}, command, variables);
    }
    SCOPED_TRACE(concat("trial ", trial, ": ", join(command, " "), "\n", outcome.err));
    EXPECT_THAT(outcome.out, testing::Not(HasSubstr("COMPUTED")));
    EXPECT_THAT(outcome.out, HasSubstr("served"));
  }
}

}  // namespace
}  // namespace cudnn_shim::test
