// Libraries that are linked into a host's own file. hosts/static_copies.cpp plays them.
#include <dlfcn.h>

#include <csignal>

#include "support/text.h"
#include "symbols/magma/types.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

using testing::AllOf;
using testing::StartsWith;

constexpr const char* kRedirected =
    "version 7104, in a constructor 0, by address 0, cuDNN 0, cuBLAS 0, own 1234\n";
constexpr const char* kLeftAlone =
    "version 7104, in a constructor 1234, by address 1234, cuDNN 1234, cuBLAS 1234, own 1234\n";

Variables with_backends(Variables variables = {}) {
  variables.emplace("FAKE_CUDA_GPUS", "9.0");
  variables.emplace("CUDNN_SHIM_CUBLAS_BACKEND", fake_cublas_folder(130));
  variables.emplace("CUDNN_SHIM_CUSOLVER_BACKEND", fake_folder({magma::kSolver.library, 120}));
  return variables;
}

Outcome call_in(const std::string& framework, const std::string& function,
                const Variables& variables = {}) {
  return run_through_shim(
      {}, {host_file("opening_host"), concat("libstatic_", framework, ".so"), function},
      with_backends(variables));
}

TEST(StaticCopies, AreRedirectedHoweverTheyAreBoundAndOpened) {
  for (const char* framework : {"lazy", "now", "symbolic", "hidden"}) {
    for (const int mode : {RTLD_LAZY, RTLD_NOW | RTLD_GLOBAL, RTLD_LAZY | RTLD_DEEPBIND}) {
      const Outcome outcome = call_in(framework, "use_libraries", {{"OPENING_MODE", concat(mode)}});
      EXPECT_THAT(outcome.out, StartsWith(kRedirected)) << framework << " " << mode;
      EXPECT_EQ(outcome.err, "");
    }
  }
}

TEST(StaticCopies, ThatDoNotTellTheirReleaseAreOfTheToolkitOfThoseThatTheyCall) {
  const Outcome outcome = call_in("solving", "use_libraries");
  EXPECT_THAT(outcome.out + outcome.err, StartsWith(kRedirected));
  const Outcome scanned = run_program({shimcheck_program(), "scan", "--json", "--gpu", "9.0",
                                       "--driver", "13.0", host_file("libstatic_solving.so")});
  EXPECT_THAT(scanned.out, testing::ContainsRegex("cusolver_generations\": \\[\\s*\"10\""));
}

TEST(StaticCopies, AreRedirectedInAProgramAndInWhatItLinks) {
  for (const char* name : {"static_named_host", "static_linking_host"}) {
    const std::string host = host_file(name);
    EXPECT_EQ(run_program({host}).out, kLeftAlone);
    EXPECT_EQ(run_through_shim({}, {host}, with_backends()).out, kRedirected);
    EXPECT_EQ(run_through_shim({}, {"sh", "-c", "\"$0\"", host}, with_backends()).out, kRedirected);
  }
}

TEST(StaticCopies, AreLeftAloneOnlyIfTheyFitEveryGpu) {
  for (const char* gpus : {"6.1", "7.5"}) {
    const Outcome outcome = call_in("lazy", "use_libraries", {{"FAKE_CUDA_GPUS", gpus}});
    EXPECT_THAT(outcome.out + outcome.err,
                testing::MatchesRegex(concat(kLeftAlone, "0 from [^\n]*\n")));
  }
  EXPECT_THAT(call_in("lazy", "use_libraries", {{"FAKE_CUDA_GPUS", "7.5,8.0"}}).out,
              StartsWith(kRedirected));
}

const Variables kAllowed{{"CUDNN_SHIM_UNFIT", "allow"}};

TEST(StaticCopies, ThatAreOutOfReachStopTheProgramAtItsFirstGpuWork) {
  for (const char* framework : {"partial", "logging", "startless"}) {
    const Outcome outcome = call_in(framework, "start_gpu_and_use_libraries");
    EXPECT_EQ(outcome.status, 128 + SIGABRT) << framework;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("CUDNN_SHIM_UNFIT=allow"));
    EXPECT_EQ(call_in(framework, "start_gpu_and_use_libraries", {{"FAKE_CUDA_GPUS", "7.0"}}).status,
              0);
  }
  EXPECT_THAT(call_in("partial", "use_the_cpu").out, StartsWith("7104 from"));
}

TEST(StaticCopies, AreNotRedirectedInPart) {
  const Outcome partial = call_in("partial", "use_libraries", kAllowed);
  EXPECT_THAT(partial.out, StartsWith(kLeftAlone));
  EXPECT_THAT(partial.err, AllOf(HasSubstr("only some of its functions, and not cudnnCreate"),
                                 HasSubstr("the file's cuDNN calls it, and cannot be redirected")));
}

TEST(StaticCopies, AreNotRedirectedIfOnlyATextNamesAFunction) {
  const Outcome outcome = call_in("logging", "use_libraries", kAllowed);
  EXPECT_THAT(outcome.out, StartsWith(kLeftAlone));
  EXPECT_THAT(outcome.err, HasSubstr("and not cudnnCreateTensorDescriptor"));
}

TEST(StaticCopies, AreOutOfReachInAStrippedProgram) {
  const Outcome outcome =
      run_through_shim({}, {host_file("static_stripped_host")}, with_backends(kAllowed));
  EXPECT_EQ(outcome.out, kLeftAlone);
  EXPECT_THAT(outcome.err, HasSubstr("stripped of the names of its functions"));
}

TEST(StaticCopies, AreNotRedirectedIfTheirShimIsMissing) {
  const ScratchFolder scratch;
  std::filesystem::copy(hook_file(kOpenLibrary), scratch.path());
  scratch.make("cudnn7", shim_folder(7));
  const Outcome outcome = run_program(
      {host_file("static_named_host")},
      {{"LD_PRELOAD", scratch.path() / kOpenLibrary}, {"LD_LIBRARY_PATH", fake_driver_folder()}});
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(outcome.err, HasSubstr("None of its calls are redirected, because cannot load"));
}

TEST(StaticCopies, DoNotCaptureTheNamesOfABackend) {
  const ScratchFolder scratch;
  const Path cudnn = scratch.make("cudnn", fake_cudnn_folder(9));
  std::filesystem::copy(build_folder() / "tests/fake-cublas-user/libcudnn_adv.so.9", cudnn,
                        std::filesystem::copy_options::overwrite_existing);
  in_child({{"CUDNN_SHIM_BACKEND", cudnn}, {"CUDNN_SHIM_SEARCH", fake_cublas_folder(120)}}, [&] {
    load_fake_driver();
    ASSERT_TRUE(dlopen(host_file("libstatic_lazy.so").c_str(), RTLD_NOW | RTLD_GLOBAL));
    void* descriptor = nullptr;
    const auto create = reinterpret_cast<int (*)(void**)>(
        dlsym(dlopen(shim_library(7).c_str(), RTLD_NOW), "cudnnCreateTensorDescriptor"));
    ASSERT_EQ(create(&descriptor), 0);
    void* part = dlopen((cudnn / "libcudnn_adv.so.9").c_str(), RTLD_NOW | RTLD_NOLOAD);
    EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(part, "fake_use_own_names"))(), 0);
  });
}

TEST(StaticMagma, IsServedByCusolver) {
  const Outcome outcome = call_in("lazy", "use_cholesky", {{"CUDNN_SHIM_LOG", "trace"}});
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("cusolverDnSpotrs("), HasSubstr("uplo=0, n=1")));
}

TEST(StaticMagma, NeverFailsInSilence) {
  const ScratchFolder empty;
  const Variables nothing = {{"CUDNN_SHIM_CUSOLVER_BACKEND", empty.path()},
                             {"CUDNN_SHIM_CUBLAS_BACKEND", empty.path()}};
  const Outcome cholesky = call_in("lazy", "use_cholesky", nothing);
  EXPECT_THAT(cholesky.out, StartsWith(concat(magma::kUnknownError, " from")));
  EXPECT_THAT(cholesky.err, HasSubstr("MAGMA's magma_spotrs_gpu failed"));
  EXPECT_THAT(call_in("lazy", "use_complex_cholesky").out,
              StartsWith(concat(magma::kNotSupported, " from")));

  // It has no status.
  const Outcome triangle = call_in("lazy", "use_triangle", nothing);
  EXPECT_EQ(triangle.status, 128 + SIGABRT);
  EXPECT_THAT(triangle.err, HasSubstr("MAGMA's magma_strsm_v1 failed"));
  EXPECT_THAT(call_in("lazy", "use_triangle").out, StartsWith("0 from"));
}

TEST(StaticMagma, EndsTheProcessInAFunctionWhosePrototypeIsUnknown) {
  const Outcome other = call_in("lazy", "use_other_magma", {{"CUDNN_SHIM_LOG", "off"}});
  EXPECT_EQ(other.status, 128 + SIGABRT);
  EXPECT_EQ(other.out, "");
  EXPECT_THAT(other.err,
              HasSubstr("does not replace magmablas_slacpy. Do that operation on the CPU"));
}

// An older driver keeps most machines' own NCCL out of it.
Variables with_driver_for_12(Variables variables) {
  variables.insert(
      {{"FAKE_CUDA_VERSION", "12090"}, {"CUDNN_SHIM_CUBLAS_BACKEND", fake_cublas_folder(120)}});
  return with_backends(variables);
}

bool machine_has_nccl_for_12() {
  return call_in("lazy", "use_libraries", with_driver_for_12({{"CUDNN_SHIM_LOG", "info"}}))
             .err.find("takes the place") != std::string::npos;
}

class StaticNccl : public testing::Test {
 protected:
  static Outcome call(const std::string& function, const Variables& variables = {}) {
    return call_in("lazy", function, with_driver_for_12(variables));
  }

  void SetUp() override {
    if (machine_has_nccl_for_12()) GTEST_SKIP() << "needs a machine without an NCCL for CUDA 12";
  }
};

TEST_F(StaticNccl, ServesOneRank) {
  const Outcome outcome = call("use_one_rank");
  EXPECT_THAT(outcome.out, StartsWith("42 from"));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(StaticNccl, RefusesTheRestWithAMessage) {
  for (const auto& [function, cause] :
       {std::pair{"use_two_ranks", "It serves one rank only"},
        {"use_own_reduction", "replace ncclRedOpCreatePreMulSum"}}) {
    const Outcome outcome = call(function);
    EXPECT_THAT(outcome.out, StartsWith("5 from"));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("NCCL cannot run on this GPU"), HasSubstr(cause)));
  }
}

TEST_F(StaticNccl, GivesSeveralRanksToASharedOneThatFits) {
  const ScratchFolder scratch;
  const auto with_nccl = [&scratch](int architecture, const char* toolkit,
                                    const std::string& more = "") {
    make_library(scratch.path() / "libnccl.so.2",
                 concat(kernels_for({architecture}), more,
                        "const char release[] = \"NCCL version 2.27.7+cuda", toolkit,
                        "\";\n"
                        "int ncclCommInitRank(void** group, int ranks) { return 70 + ranks; }"));
    return call("use_two_ranks", {{"CUDNN_SHIM_SEARCH", scratch.path()}}).out;
  };
  EXPECT_THAT(with_nccl(90, "12.9"), StartsWith("72 from"));
  EXPECT_THAT(with_nccl(80, "12.9"), StartsWith("5 from"));
  EXPECT_THAT(with_nccl(90, "13.0"), StartsWith("5 from"));
  EXPECT_THAT(with_nccl(90, "12.9", "extern int absent; int* unloadable = &absent;"),
              StartsWith("5 from"));
}

TEST(StaticCopies, AreRedirectedInABundle) {
  const ScratchFolder scratch;
  const Path app = scratch.make("app");
  for (const char* name : {"opening_host", "libstatic_now.so"})
    std::filesystem::copy(host_file(name), app);
  // Made on a machine where the copies fit.
  ASSERT_EQ(run_program({shimcheck_program(), "bundle", app, "--backend", fake_cudnn_folder(9)},
                        {{"LD_LIBRARY_PATH", fake_driver_folder()}, {"FAKE_CUDA_GPUS", "6.1"}})
                .status,
            0);
  const Outcome outcome = run_program({app / "opening_host", "libstatic_now.so", "use_libraries",
                                       "libstatic_now.so", "use_cholesky"},
                                      with_backends({{"LD_LIBRARY_PATH", fake_driver_folder()}}));
  EXPECT_THAT(outcome.out, StartsWith(kRedirected));
  EXPECT_EQ(outcome.err, "");
  if (machine_has_nccl_for_12()) return;
  EXPECT_THAT(run_program({app / "opening_host", "libstatic_now.so", "use_one_rank"},
                          with_driver_for_12({{"LD_LIBRARY_PATH", fake_driver_folder()}}))
                  .out,
              StartsWith("42 from"));
}

}  // namespace
}  // namespace cudnn_shim::test
