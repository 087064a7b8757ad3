// What a program under `run` must not notice when it starts others.
#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

class Harmless : public testing::Test {
 protected:
  Path at(const Path& relative) const { return scratch_.path() / relative; }

  ScratchFolder scratch_;
  // The hook asks shimcheck about it.
  Path child_ = make_unfit_application(at("app"));
};

TEST_F(Harmless, KeepsAUsersPreloadsHoweverTheyAreSeparated) {
  const Path mine = make_library(at("libmine.so"), R"(
      __attribute__((destructor)) static void sign(void) { write(1, "mine\n", 5); })");
  for (const char* list :
       {"$LD_PRELOAD $0", "$0 $LD_PRELOAD", "$LD_PRELOAD:$0", " $0 :libm.so.6"}) {
    for (const Path& child : {child_, Path("/bin/true")}) {
      const std::string line = concat("LD_PRELOAD=\"", list, "\" exec \"$1\"");
      EXPECT_EQ(occurrences(run_through_shim({}, {"sh", "-c", line, mine, child}).out, "mine"), 1U)
          << list << " " << child;
    }
  }
}

TEST_F(Harmless, PassesThroughAnotherLibrarysHook) {
  const Path hook = make_library(at("libhook.so"), R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <string.h>
      int execve(char* path, char** words, char** variables) {
        if (strstr(path, "bin/program")) write(1, "hooked\n", 7);
        return ((int (*)())dlsym(RTLD_NEXT, "execve"))(path, words, variables);
      })");
  for (const Words& command : {Words{"sh", "-c", "exec \"$0\"", child_}, Words{"env", child_}})
    EXPECT_EQ(run_through_shim({}, command, {{"LD_PRELOAD", hook}}).out, "hooked\nserved\n");
}

TEST_F(Harmless, ShowsNoChildOfItsOwn) {
  // It reaps all that ends, while it starts children and then makes the shim ask for the GPU.
  const Path parent = make_program(at("parent"), R"(
      #include <pthread.h>
      #include <signal.h>
      extern char** environ;
      static volatile int reaped, signals, is_over;
      static void count(int signal) { ++signals; }
      static void* reap(void* nothing) { while (!is_over) reaped += wait(0) > 0; return 0; }
      int main(int number, char** words) {
        pthread_t reaper;
        int child, started;
        void* descriptor;
        signal(SIGCHLD, count);
        pthread_create(&reaper, 0, reap, 0);
        cudnnCreateTensorDescriptor(&descriptor);
        printf("%d signals\n", signals);
        for (started = 0; started < 8; ++started) posix_spawn(&child, words[1], 0, 0, words + 1, environ);
        while (reaped < 8) usleep(1000);
        usleep(100000);
        printf("%d reaped\n", reaped);
        return 0;
      })",
                                   {"-pthread", fake_cudnn_folder(7) / "libcudnn.so.7"});
  const Outcome outcome = run_through_shim({}, {parent, child_});
  EXPECT_THAT(outcome.out, testing::EndsWith("served\n0 signals\n8 reaped\n"));
  EXPECT_EQ(occurrences(outcome.out, "served"), 8U);
}

TEST_F(Harmless, StartsAChildFromASmallStackWithALongLibraryPath) {
  const Path parent = make_program(at("parent"), R"(
      #include <pthread.h>
      extern char** environ;
      static void* start(void* words) {
        int child;
        posix_spawnp(&child, *(char**)words, 0, 0, words, environ), wait(0);
        vfork() ? wait(0) : execvp(*(char**)words, words);
        return 0;
      }
      int main(int count, char** words) {
        pthread_t thread;
        pthread_attr_t small;
        pthread_attr_init(&small), pthread_attr_setstacksize(&small, 32 << 10);
        return pthread_create(&thread, &small, start, words + 1) || pthread_join(thread, 0);
      })",
                                   {"-pthread"});
  for (const std::size_t length : {0, 1000, 60'000}) {
    const std::string path = concat(fake_driver_folder(), ":/", std::string(length, 'x'));
    const Outcome outcome = run_through_shim({}, {parent, child_}, {{"LD_LIBRARY_PATH", path}});
    EXPECT_EQ(outcome.out + outcome.err, "served\nserved\n") << length;
  }
}

TEST_F(Harmless, LetsAParentWithAddressSanitizerUseVfork) {
  const Path parent = make_program(at("parent"), R"(
      #include <unistd.h>
      int main(int count, char** words) {
        if (vfork() == 0) execv(words[1], words + 1), _exit(1);
        return wait(0), 7;
      })",
                                   {"-fsanitize=address"});
  const Outcome outcome =
      run_through_shim({}, {parent, child_}, {{"ASAN_OPTIONS", "detect_leaks=0"}});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "served\n");
}

TEST_F(Harmless, GivesAShellsStatusForAProgramThatCannotStart) {
  EXPECT_EQ(run_through_shim({}, {"no-such-program"}).status, 127);
  EXPECT_EQ(run_through_shim({}, {at("absent")}).status, 127);
  EXPECT_EQ(run_through_shim({}, {make_text(at("text"), "")}).status, 126);
}

}  // namespace
}  // namespace cudnn_shim::test
