// `run` behind the programs that start other programs.
#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

using testing::StartsWith;

constexpr const char* kThroughShim = "version 7605\ndescriptor CUDNN_STATUS_SUCCESS\n";

TEST(Children, ReachTheShimBehindEveryStarter) {
  const std::string host = host_file("linked_host");
  const std::string own_first =
      concat("LD_LIBRARY_PATH=", fake_cudnn_folder(7), ":", fake_driver_folder());
  for (Words starter : std::vector<Words>{{"env"},
                                          {"nice", "timeout", "60"},
                                          {"setsid", "-w"},
                                          {"sh", "-c", "cd /; \"$0\""},
                                          {"bash", "-c", "sh -c \"$0\" & wait"},
                                          {"env", own_first},
                                          {"env", "LD_PRELOAD=libm.so.6"},
                                          {"env", "-i", own_first},
                                          {"find", "/", "-maxdepth", "0", "-exec"}}) {
    starter.push_back(host);
    if (starter.front() == "find") starter.emplace_back(";");
    const Outcome outcome = run_through_shim({}, starter);
    EXPECT_THAT(outcome.out, StartsWith(kThroughShim)) << join(starter, " ");
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(Children, AreFollowedThroughEveryCallOfTheCLibrary) {
  const ScratchFolder scratch;
  const Path starter = make_program(scratch.path() / "starter", R"(
      extern char** environ;
      int main(int count, char** words) {
        char *path = words[2], *name = "linked_host", *list[] = {name, "one", 0}, *end = 0;
        int child;
        switch (atoi(words[1])) {
          case 0: return execv(path, list);
          case 1: return execvp(name, list);
          case 2: return execvpe(name, list, environ);
          case 3: return execl(path, name, "one", end);
          case 4: return execlp(name, name, "one", end);
          case 5: return execle(path, name, "one", end, environ);
          case 6: return posix_spawn(&child, path, end, end, list, environ), wait(end);
          case 7: return posix_spawnp(&child, name, end, end, list, environ), wait(end);
          case 8: return vfork() ? wait(end) : execve(path, list, environ);
          default: return system("linked_host one");
        }
      })");
  const Path host = host_file("linked_host");
  for (int way = 0; way < 10; ++way)
    EXPECT_THAT(run_through_shim({}, {starter, concat(way), host},
                                 {{"PATH", concat("/nowhere:", host.parent_path())}})
                    .out,
                StartsWith("version 7605\nargument one\n"))
        << way;
}

TEST(Children, GetOnlyOneSmallLibraryIfTheyArePlain) {
  const Outcome outcome =
      run_through_shim({}, {"sh", "-c", "printenv LD_PRELOAD LD_LIBRARY_PATH; ./absent"},
                       {{"LD_PRELOAD", "libm.so.6"}});
  EXPECT_EQ(outcome.out,
            concat(hook_file(kExecLibrary), ":libm.so.6\n", fake_driver_folder(), "\n"));
  EXPECT_EQ(outcome.status, 127);
}

TEST(Children, ReachTheShimFromAnAwkwardFolderAfterTheyDetach) {
  const ScratchFolder scratch;
  const Path prefix = scratch.make("my tools");
  scratch.make("my tools/bin", build_folder() / "bin");
  scratch.make("my tools/lib");
  std::filesystem::create_directory_symlink(shim_folder(7).parent_path(),
                                            prefix / "lib/cudnn-shim");
  const Outcome outcome = run_program(
      {"sh", "-c",
       R"("$0" run -- sh -c 'exec 3>&-; (while kill -0 $$ 2>&-; do sleep 0.01; done; "$0") &' "$1" | cat)",
       prefix / "bin/shimcheck", host_file("linked_host")},
      {{"LD_LIBRARY_PATH", fake_driver_folder()},
       {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)},
       {"XDG_CACHE_HOME", scratch.path()}});
  EXPECT_THAT(outcome.out, StartsWith(kThroughShim));
}

TEST(Children, MayUseAddressSanitizer) {
  const ScratchFolder scratch;
  const Path host =
      make_program(scratch.path() / "host", "int main(void) { return cudnnGetVersion() != 7605; }",
                   {"-fsanitize=address", fake_cudnn_folder(7) / "libcudnn.so.7"});
  for (const Words& command : {Words{host}, Words{"env", host}})
    EXPECT_EQ(run_through_shim({}, command, {{"ASAN_OPTIONS", "detect_leaks=0"}}).status, 0);
}

TEST(Children, ThatLinkOnlyTheSystemsLibrariesGetTheHooksWithoutAPlan) {
  const ScratchFolder scratch;
  const Path interpreter = make_program(scratch.path() / "interpreter", R"(
      #include <dlfcn.h>
      #include <stdlib.h>
      int main(int count, char** words) {
        if (count > 2) execv(words[1], words);
        puts(getenv("LD_LIBRARY_PATH"));
        return printf("%d\n", ((int (*)(void))dlsym(dlopen(words[1], 2), "cudnn_version"))()) < 0;
      })");
  EXPECT_EQ(run_through_shim({}, {"env", interpreter, host_file("libold_plugin.so")}).out,
            concat(fake_driver_folder(), "\n7605\n"));
}

}  // namespace
}  // namespace cudnn_shim::test
