// A program's own shared library that is unfit for the GPU, and that loads in spite of the plan.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>

#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::StartsWith;

class SharedCopies : public testing::Test {
 protected:
  Path at(const Path& relative) const { return scratch_.path() / relative; }

  // As on another node, with no more than the guard.
  static Outcome past_the_plan(const Words& command, Variables variables = {},
                               const Path& guard = hook_file(kExecLibrary)) {
    variables.insert({{"LD_PRELOAD", guard},
                      {"LD_LIBRARY_PATH", fake_driver_folder()},
                      {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}});
    return run_program(command, variables);
  }

  ScratchFolder scratch_;
  Path program_ = make_unfit_application(at("app"));
};

TEST_F(SharedCopies, AreRedirectedOnlyWhereTheyAreUnfit) {
  const Outcome unfit = past_the_plan({program_});
  EXPECT_EQ(unfit.out + unfit.err, "served\n");
  const Outcome fit = past_the_plan({program_}, {{"FAKE_CUDA_GPUS", "6.1"}});
  EXPECT_EQ(fit.out + fit.err, "COMPUTED\nserved\n");
  EXPECT_EQ(past_the_plan({program_}, {{"FAKE_CUDA_GPUS", "6.1,9.0"}}).out.find("COMPUTED"),
            std::string::npos);
}

TEST_F(SharedCopies, AreRedirectedUnderAHashedNameThatIsBoundDeeply) {
  const Outcome outcome =
      run_through_shim({}, {host_file("opening_host"), "libwheel_plugin.so", "cudnn_version"},
                       {{"OPENING_MODE", concat(RTLD_NOW | RTLD_DEEPBIND)}});
  EXPECT_THAT(outcome.out, StartsWith("7605 from"));
}

TEST_F(SharedCopies, AreRedirectedWhateverTheirFilesAreCalled) {
  const Path opener = make_program(at("opener"), R"c(
      #include <dlfcn.h>
      #include <stdio.h>
      int main(int count, char** words) {
        static char bytes[1 << 20];
        char name[64];
        void* handle;
        int memory = memfd_create("library", 0);
        write(memory, bytes, read(open(words[1], 0), bytes, sizeof(bytes)));
        sprintf(name, "/proc/self/fd/%d", memory);
        int (*create)(void**) = dlsym(dlopen(count > 2 ? name : words[1], RTLD_NOW), "cudnnCreate");
        return create(&handle) || !puts("served");
      })c");
  const Path own = at("app/lib/libcudnn.so.7");
  std::vector<Words> commands{{opener, own, "from memory"}};
  for (const char* name : {"jni1234.tmp", "libcudnn.so.7.bak.so", "libcudnn.so.8", "libcufft.so"}) {
    fs::copy(own, at(name));
    commands.push_back({opener, at(name)});
  }
  for (const Words& command : commands) {
    EXPECT_EQ(past_the_plan(command).out, "served\n") << command.back();
    EXPECT_THAT(past_the_plan(command, {{"FAKE_CUDA_GPUS", "6.1"}}).out, StartsWith("COMPUTED"));
  }
}

TEST_F(SharedCopies, AreRedirectedPartByPart) {
  const Outcome outcome =
      past_the_plan({host_file("opening_host"), fake_cudnn_folder(8) / "libcudnn_ops_infer.so.8",
                     "cudnnGetVersion"},
                    {{"FAKE_CUDA_GPUS", "12.0"}, {"CUDNN_SHIM_LOG", "trace"}});
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("functions are redirected"), HasSubstr("cudnnGetVersion(")));
}

TEST_F(SharedCopies, AreRefusedAtTheirFirstWorkIfTheyHaveNoShim) {
  const Path library = make_library(at("libcublas.so.13"), kernels_for({75}) + R"(
      unsigned long cublasLtGetVersion(void) { return 130100; }
      int cublasCreate_v2(void) { return puts("COMPUTED"), 0; })");
  fs::rename(library, at("libcublas.so.13.1.0"));
  fs::create_symlink("libcublas.so.13.1.0", library);
  make_library(at("libcublasLt.so.13"), kernels_for({75}));
  const Path program = make_program(
      at("program"), R"(int main(void) { return puts("on the CPU"), cublasCreate_v2(); })",
      {library, rpath_to(".")});
  const Outcome refused =
      run_through_shim({}, {program}, {{"FAKE_CUDA_GPUS", "6.1"}, {"FAKE_CUDA_VERSION", "12020"}});
  EXPECT_EQ(refused.status, 128 + SIGABRT);
  EXPECT_EQ(refused.out, "on the CPU\n");
  EXPECT_THAT(refused.err, AllOf(HasSubstr("no shim for cuBLAS 13"), HasSubstr("UNFIT=allow")));

  const Outcome allowed = run_through_shim(
      {"--unfit", "allow"}, {program}, {{"FAKE_CUDA_GPUS", "6.1"}, {"FAKE_CUDA_VERSION", "12020"}});
  EXPECT_EQ(allowed.out, "on the CPU\nCOMPUTED\n");
  EXPECT_THAT(allowed.err, HasSubstr("may fail or give wrong results"));
}

TEST_F(SharedCopies, AreRefusedIfOurFilesAreOutOfReach) {
  const Path folder = scratch_.make("some");
  for (const char* file : {kExecLibrary, kJitLibrary, kOpenLibrary}) {
    fs::copy(hook_file(file), folder);
    const Outcome outcome = past_the_plan({program_}, {}, folder / kExecLibrary);
    EXPECT_EQ(outcome.status, 128 + SIGABRT) << file;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(folder.string()));
  }
}

TEST_F(SharedCopies, AreRefusedInAnotherNamespace) {
  const Path program = make_program(at("program"), R"(
      void* dlmopen(long, const char*, int);
      int main(int count, char** words) { return puts(dlmopen(-1, words[1], 2) ? "opened" : "no") < 0; })");
  const Path module = make_module(at("app/lib/module.so"), "return cudnnCreate(&handle);",
                                  {at("app/lib/libcudnn.so.7"), rpath_to(".")});
  EXPECT_THAT(run_through_shim({}, {program, module}).err, HasSubstr("cannot follow dlmopen"));
  EXPECT_EQ(run_through_shim({}, {program, module}, {{"FAKE_CUDA_GPUS", "6.1"}}).out, "opened\n");
  EXPECT_EQ(run_through_shim({}, {program, "libm.so.6"}).out, "opened\n");
}

TEST_F(SharedCopies, KeepAProgramThatGainsRightsFromStarting) {
  if (chown(program_.c_str(), -1, getgid() + 1) != 0) GTEST_SKIP() << "needs root";
  fs::permissions(program_, fs::perms(02755));
  for (const Words& command : {Words{program_}, Words{"env", program_}}) {
    const Outcome outcome = run_through_shim({}, command);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("chmod ug-s"));
  }
  EXPECT_THAT(run_program({shimcheck_program(), "scan", program_, "--gpu", "9.0"}).out,
              HasSubstr("Verdict: cannot-help"));
}

TEST_F(SharedCopies, ThatAnUpdatePutsBackIntoABundleAreReplacedAgain) {
  const Path site = make_venv(at("env"));
  const Path library = scratch_.make(site / "a", at("app/lib")) / "libcudnn.so.7";
  const Path module =
      make_module(site / "a/ext.so", "return cudnnCreate(&handle);", {library, rpath_to(".")});
  const Variables variables{{"LD_LIBRARY_PATH", fake_driver_folder()},
                            {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}};
  ASSERT_EQ(run_program({shimcheck_program(), "bundle", at("env")}, variables).status, 0);
  fs::remove(library);
  fs::copy(at("app/lib/libcudnn.so.7"), library);
  EXPECT_THAT(run_program({at("env/bin/python"), module, "use"}, variables).out,
              StartsWith("0 from"));
}

}  // namespace
}  // namespace cudnn_shim::test
