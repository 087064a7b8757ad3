// Situations that users have been in. scan must name each, and its line must cure it.
#include "support/text.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::Not;
using testing::StartsWith;

constexpr const char* kCreate = "return cudnnCreate(&handle);";
constexpr const char* kRuntime = "int cudaFree(void* memory) { return 0; }";

class Cure : public testing::Test {
 protected:
  Path at(const Path& relative) const { return scratch_.path() / relative; }
  Path install(const Path& folder, const Path& source) {
    // This machine may have a newer real one.
    if (source == fake_cudnn_folder(9)) variables_["CUDNN_SHIM_BACKEND"] = "9.10";
    return scratch_.make(folder, source);
  }
  Path fetched(int generation) {
    return install("data/cudnn-shim/x/nvidia/cudnn/lib", fake_cudnn_folder(generation));
  }
  void put_on_path(const Path& folder) { variables_["LD_LIBRARY_PATH"] += ":" + folder.string(); }

  json scan(const Path& path, int status = 1) const {
    return shimcheck_report(status, {"scan", path}, variables_);
  }

  // What `use` returns, by itself and through scan's line.
  void expect_cured(const Path& module, const std::string& cause, const std::string& result = "0") {
    EXPECT_THAT(run_program({env_ / "bin/python", module, "use"}, variables_).out,
                Not(StartsWith(result + " from")));
    const json report = scan(env_ / "bin/python");
    EXPECT_THAT(findings(report, "needs-shim"), HasSubstr(cause));
    ASSERT_TRUE(report["command"].is_string()) << report;
    const Outcome outcome = run_program(
        {"sh", "-c", concat(report["command"].get<std::string>(), " \"$0\" use"), module},
        variables_);
    EXPECT_THAT(outcome.out, StartsWith(result + " from")) << report["command"] << outcome.err;
    EXPECT_EQ(outcome.err, "");
  }

  ScratchFolder scratch_;
  Path env_ = at("my env");
  Path site_ = make_venv(env_);
  Variables variables_ = {{"LD_LIBRARY_PATH", fake_driver_folder()},
                          {"XDG_DATA_HOME", at("data")},
                          {"XDG_CACHE_HOME", at("cache")},
                          {"VIRTUAL_ENV", ""}};
};

TEST_F(Cure, ABackendThatOnlyTheUnactivatedEnvironmentHas) {
  install(site_ / "nvidia/cudnn/lib", fake_cudnn_folder(9));
  expect_cured(make_module(site_ / "a/ext.so", kCreate, {fake_cudnn_folder(8) / "libcudnn.so.8"}),
               "libcudnn.so.8");
}

TEST_F(Cure, ABackendInAFolderThatNobodySearches) {
  install(env_ / "vendor/gpu", fake_cudnn_folder(9));
  expect_cured(make_module(site_ / "a/ext.so", kCreate, {fake_cudnn_folder(7) / "libcudnn.so.7"}),
               "libcudnn.so.7");
}

TEST_F(Cure, ARuntimeThatIsInstalledOffThePathOrShadowed) {
  const Path runtime = make_library(site_ / "nvidia/cuda_runtime/lib/libcudart.so.12", kRuntime);
  const Path module = make_module(site_ / "a/ext.so", "return cudaFree(0);", {runtime});
  expect_cured(module, "is not on the loader's path");
  fs::create_symlink(make_library(at("old/libcudart.so.11.0"), kRuntime),
                     at("old/libcudart.so.12"));
  put_on_path(at("old"));
  expect_cured(module, "is another release");
}

TEST_F(Cure, ARenamedDispatcherWithoutItsParts) {
  // Of generation 8, because this machine may have the parts of a real 9.
  fetched(9);
  const Path dispatcher = make_library(
      site_ / "a.libs/libcudnn-0a1b.so.8.9.7", "int cudnnCreate(void) { return 1001; }",
      {"-Wl,--version-script," +
       make_text(at("map"), "libcudnn.so.8 { global: cudnn*; };").string()});
  expect_cured(make_module(site_ / "a/ext.so", kCreate, {dispatcher, runpath_to("../a.libs")}),
               "opens libcudnn_ops_infer.so.8");
}

TEST_F(Cure, APartOfAnotherRelease) {
  const Path own = site_ / "nvidia/cublas/lib";
  install(own, fake_cublas_folder(120));
  fs::remove(own / "libcublasLt.so.12");
  make_library(own / "libcublasLt.so.12", "int new_inner(void) { return 0; }");
  make_library(own / "libcublas.so.12", "int cublasCreate_v2(void) { return new_inner(); }",
               {own / "libcublasLt.so.12", runpath_to(".")});
  put_on_path(install("toolkit", fake_cublas_folder(120)));
  expect_cured(
      make_module(site_ / "a/ext.so", "return cublasCreate_v2(&handle);",
                  {own / "libcublas.so.12", "-Wl,-z,now", rpath_to("../nvidia/cublas/lib")}),
      "would be mixed with");
}

TEST_F(Cure, AReleaseThatThePackageRefuses) {
  fetched(9);
  put_on_path(install("toolkit", fake_cudnn_folder(8)));
  make_text(site_ / "a-1.0.dist-info/METADATA",
            "Requires-Dist: nvidia-cudnn-cu11 (>=8.6) ; extra == 'cuda'\n");
  expect_cured(make_module(site_ / "a/ext.so", "return cudnnGetVersion();",
                           {fake_cudnn_folder(8) / "libcudnn.so.8"}),
               "a asks for 8.6 or later", "8907");
}

TEST_F(Cure, PartsOfAnOlderReleaseThatComeBeforeTheDispatchersOwn) {
  put_on_path(install("toolkit", fake_cudnn_folder(8)));
  const Path own = install(site_ / "a", fake_cudnn_folder(8));
  // Each file states its release, 8.4.1, in these bytes.
  for (const Path& file : files_of(of_cudnn(8), own))
    patch_file(file, std::string("\1\4\x08\0", 4), std::string("\1\6\x08\0", 4));
  make_module(own / "ext.so", kCreate, {own / "libcudnn.so.8", rpath_to(".")});
  EXPECT_THAT(findings(scan(env_), "needs-shim"), HasSubstr("before the program's own, later"));
}

TEST_F(Cure, AReleaseThatIsLaterThanTheProgramAccepts) {
  variables_["FAKE_CUDA_GPUS"] = "6.1";
  make_text(site_ / "tensorflow_gpu-1.5.0.dist-info/METADATA", "");
  const Path own = install(site_ / "tensorflow", fake_cudnn_folder(7));
  expect_cured(make_module(own / "_pywrap_tensorflow_internal.so", "return cudnnGetVersion();",
                           {own / "libcudnn.so.7", rpath_to(".")}),
               "accepts only cuDNN 7.0", "7005");
}

TEST_F(Cure, ALibraryWithOnlyPtxGivesWayOnceANewerOneIsThere) {
  // Its fat binary has one image, which is PTX for 7.0.
  const Path own = make_library(site_ / "a/libcufft.so.10.1.2", R"(
      __attribute__((section(".nv_fatbin"), used, aligned(8))) static const unsigned code[] =
          {0xBA55ED50, 0x100001, 48, 0, 0x10001, 48, 0, 0, 0, 0, 0, 70, 0, 0, 0, 0};
      int cufftCreate(void) { return 77; })",
                                {"-Wl,-soname,libcufft.so.10"});
  fs::create_symlink(own, site_ / "a/libcufft.so.10");
  const Path module =
      make_module(site_ / "a/ext.so", "return cufftCreate(&handle);", {own, runpath_to(".")});
  // This machine may have a newer real one.
  EXPECT_THAT(
      findings(shimcheck_report(1, {"scan", env_, "--gpu", "9.0", "--driver", "11.8"}, variables_),
               "needs-shim"),
      HasSubstr("pip install nvidia-cufft-cu11"));
  const Outcome kept =
      run_through_shim({}, {env_ / "bin/python", module, "use"}, {{"FAKE_CUDA_VERSION", "11080"}});
  EXPECT_THAT(kept.out, StartsWith("77 from"));
  install("data/cudnn-shim/x/nvidia/cufft/lib",
          fake_folder({&parse_library_name("libcufft.so")->library(), 120}));
  const Outcome replaced =
      run_through_shim({}, {env_ / "bin/python", module, "use"},
                       {{"XDG_DATA_HOME", at("data")}, {"CUDNN_SHIM_LOG", "info"}});
  EXPECT_THAT(replaced.err, HasSubstr("cuFFT 10 calls are translated for 12."));
  EXPECT_THAT(replaced.out, Not(StartsWith("77 from")));
}

TEST_F(Cure, ANameWithoutAVersion) {
  fetched(9);
  const Path module = make_module(site_ / "a/ext.so", R"(
      handle = dlopen("libcudnn.so", RTLD_NOW);
      return !handle || !dlsym(handle, "cudnnCreate") || !dlsym(handle, "cudnnSetConvolutionGroupCount") ||
             !dlsym(handle, "cudnnGetConvolutionForwardAlgorithm");)");
  expect_cured(module, "libcudnn.so ");
  EXPECT_THAT(run_through_shim({}, {env_ / "bin/python", module, "use"}).out, StartsWith("0 from"));
}

TEST_F(Cure, IsNotNeededForANameInASentence) {
  make_module(site_ / "a/ext.so", R"(return dlopen("libcudnn.so.7 is described here", 1) != 0;)");
  EXPECT_EQ(scan(env_, 0)["generations"], json::array());
}

TEST_F(Cure, IsNotNeededForBindingsOfALibraryThatTheFrameworkLinks) {
  make_text(site_ / "a/version.py", "cuda = '10.2'");
  const Path runtime = make_library(site_ / "a/libcudart-0a1b.so.10.2", kRuntime);
  const Path framework =
      make_library(site_ / "a/libframework.so", "int f(void) { return cudaFree(0); }",
                   {runtime, runpath_to(".")});
  make_module(site_ / "a/ext.so",
              R"(return f() + !dlsym(0, "cudaMalloc") + !dlsym(0, "cudaFree");)",
              {framework, runpath_to(".")});
  EXPECT_EQ(scan(env_, 0)["verdict"], "works");
}

TEST_F(Cure, NamesThatThePackagePutsTogether) {
  make_text(site_ / "a/python/platform/build_info.py", "build_info = {'cuda_version': '11.0'}");
  make_module(site_ / "a/ext.so",
              R"(return !dlsym(dlopen(getenv("NAME"), 1), "cusolverDnCreate");)");
  variables_["CUDNN_SHIM_CUSOLVER_BACKEND"] = "1";
  const json report = scan(env_);
  EXPECT_EQ(report["cusolver_generations"], json({"10"}));
  EXPECT_THAT(findings(report, "needs-shim"), HasSubstr("libcusolver.so.10"));
}

TEST_F(Cure, IsNotNeededForAnUnstatedGenerationThatIsHereWithItsRuntime) {
  make_library(site_ / "a/libcudart.so.12", kRuntime);
  make_library(site_ / "a/libcufft.so.11", "int cufftCreate(void) { return 0; }");
  make_module(
      site_ / "a/ext.so",
      R"(return !dlsym(dlopen(getenv("NAME"), 1), "cufftCreate") + !dlsym(0, "cufftPlan1d");)",
      {runpath_to(".")});
  EXPECT_EQ(scan(env_, 0)["verdict"], "works");
}

TEST_F(Cure, APluginOfNvidiasThatTheProgramNames) {
  fetched(9);
  make_module(env_ / "lib/libnvinfer_plugin.so.8", kCreate,
              {fake_cudnn_folder(8) / "libcudnn.so.8"});
  EXPECT_EQ(scan(env_, 0)["verdict"], "works");
  make_module(site_ / "a/ext.so", R"(return !dlopen("libnvinfer_plugin.so.8", 1);)",
              {fake_driver_folder() / "libcuda.so.1"});
  EXPECT_EQ(scan(env_)["generations"], json({8}));
}

TEST_F(Cure, AnExecutableStackUnderANewGlibc) {
  make_module(site_ / "a/ext.so", "return 0;",
              {fake_driver_folder() / "libcuda.so.1", "-Wl,-z,execstack"});
  variables_["LD_PRELOAD"] =
      make_library(at("glibc.so"), R"(char* gnu_get_libc_version(void) { return "2.41"; })");
  EXPECT_THAT(scan(env_)["command"].get<std::string>(), HasSubstr(" --executable-stack -- "));
  EXPECT_THAT(run_through_shim({"--executable-stack"}, {"printenv", "GLIBC_TUNABLES"}).out,
              HasSubstr("glibc.rtld.execstack=2"));
}

TEST_F(Cure, NothingForADriverThatIsTooOld) {
  const Path runtime = make_library(site_ / "a/libcudart.so.12", kRuntime);
  make_module(site_ / "a/ext.so", "return cudaFree(0);", {runtime, runpath_to(".")});
  variables_["FAKE_CUDA_VERSION"] = "12000";
  scan(env_, 0);
  variables_["FAKE_CUDA_VERSION"] = "11080";
  EXPECT_THAT(findings(scan(env_), "cannot-help"), HasSubstr("needs a driver for CUDA 12.0"));
}

TEST_F(Cure, NothingForPtxThatIsNewerThanTheDriver) {
  const Path program = make_program(at("program"), R"(
      __attribute__((section(".nv_fatbin"), used, aligned(8))) static const unsigned code[20] =
          {0xBA55ED50, 0x100001, 64, 0, 0x1010001, 64, 0, 0, 0, 0, 8 << 16 | 7, 52};
      int main(void) { return 0; })");
  variables_["FAKE_CUDA_VERSION"] = "12080";
  scan(program, 0);
  variables_["FAKE_CUDA_VERSION"] = "12060";
  EXPECT_THAT(findings(scan(program), "cannot-help"), HasSubstr("needs a driver for CUDA 12.8"));
}

TEST_F(Cure, IsNotNeededForAnUnusedVariantOrAnOptionalModule) {
  const Path runtime = make_library(site_ / "a/libcudart.so.12", kRuntime);
  make_module(site_ / "a/libq_cuda124.so", "", {runtime, runpath_to(".")});
  make_module(site_ / "a/libq_cuda118.so", "", {make_library(at("libcudart.so.11.0"), kRuntime)});
  EXPECT_THAT(findings(scan(env_, 0), "warning"), HasSubstr("unused variant"));
  const Path optional =
      make_module(site_ / "a/tensor.so", "", {make_library(at("libcutensor.so.77"), "")});
  EXPECT_THAT(findings(scan(env_), "works-in-part"), HasSubstr("optional module"));
  make_module(site_ / "a/core.so", "", {optional, runpath_to(".")});
  EXPECT_EQ(scan(env_)["verdict"], "cannot-help");
}

TEST_F(Cure, GoesThroughTheLauncherOfAProgramThatIsFoundByName) {
  variables_["PATH"] = concat(at("app"), ":/usr/bin:/bin");
  make_text(at("config/cudnn-shim.toml"),
            concat("[program.'start.sh']\nbackend = '", fake_cudnn_folder(9), "'"));
  variables_["XDG_CONFIG_HOME"] = at("config");
  make_program(at("app/bin/program"),
               "int main(void) { void* handle; return cudnnCreate(&handle); }",
               {install("app/lib", fake_cudnn_folder(7)) / "libcudnn.so.7",
                make_library(at("app/lib/libhelper.so"), "")});
  make_script(at("app/start.sh"),
              R"(here=${0%/*}; LD_LIBRARY_PATH=$here/lib:$LD_LIBRARY_PATH exec $here/bin/program)");
  for (const Path& path : {Path("start.sh"), at("app")}) {
    const std::string line = scan(path)["command"];
    EXPECT_THAT(line, testing::AllOf(testing::EndsWith("/start.sh"), Not(HasSubstr("fetch"))));
    EXPECT_EQ(run_program({"sh", "-c", line}, variables_).status, 0);
  }
}

TEST_F(Cure, IsStillNeededWhereTheShimIsInstalledInTheEnvironment) {
  fetched(9);
  install(env_ / "lib/cudnn-shim/cudnn7", shim_folder(7));
  fs::copy(hook_file(kOpenLibrary), env_ / "lib/cudnn-shim");
  expect_cured(make_module(site_ / "a/ext.so", kCreate, {fake_cudnn_folder(7) / "libcudnn.so.7"}),
               "libcudnn.so.7");
}

TEST_F(Cure, IsToMoveABackendThatLiesOnANoexecMount) {
  const Path disk = scratch_.make("disk");
  const Outcome outcome = run_program(
      {"unshare", "-rm", "sh", "-c",
       R"(mount -t tmpfs -o noexec,mode=755 none "$0" && echo mounted && cp "$1"/* "$0" && "$2" explain --backend "$0")",
       disk, fake_cudnn_folder(9), shimcheck_program()},
      variables_);
  if (!outcome.out.starts_with("mounted")) GTEST_SKIP() << "needs a private mount";
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("mounted noexec"));
}

TEST_F(Cure, AnNcclWithoutCodeForTheGpu) {
  const auto nccl = [](const Path& folder, int architecture) {
    return make_library(folder / "libnccl.so.2",
                        concat(kernels_for({architecture}), "int ncclCommInitRank() { return ",
                               90 - architecture, "; }"));
  };
  nccl(site_ / "nvidia/nccl/lib", 90);
  put_on_path(at("cluster"));
  expect_cured(
      make_module(site_ / "a/ext.so", "return ncclCommInitRank();", {nccl(at("cluster"), 80)}),
      "libnccl.so.2");
}

TEST_F(Cure, ACuptiThatCannotBeFetched) {
  const Path cupti =
      make_library(at("gone/libcupti.so.11.3"), "int cuptiActivityEnable() { return 0; }",
                   {"-Wl,--default-symver"});
  const Path module = make_module(site_ / "a/ext.so", "return cuptiActivityEnable();", {cupti});
  const auto through_shim = [&] {
    return run_through_shim({}, {env_ / "bin/python", module, "use"}, variables_);
  };
  std::filesystem::rename(at("gone"), at("away"));
  EXPECT_THAT(findings(scan(env_ / "bin/python"), "needs-shim"),
              HasSubstr("cupti/libcupti.so.11.3"));
  const Outcome outcome = through_shim();
  EXPECT_THAT(outcome.out, StartsWith("15 from"));
  EXPECT_THAT(outcome.err, HasSubstr("profiling is unavailable"));
  variables_["CUDNN_SHIM_SEARCH"] = at("away");
  EXPECT_THAT(through_shim().out, StartsWith("0 from"));

  variables_.erase("CUDNN_SHIM_SEARCH");
  for (int renewal = 0; renewal < 2; ++renewal) {
    EXPECT_EQ(run_program({shimcheck_program(), "bundle", env_}, variables_).status, 0);
    EXPECT_THAT(run_program({env_ / "bin/python", module, "use"}, variables_).out,
                StartsWith("15 from"));
  }
}

TEST_F(Cure, NoneForATensorRtThatRefusesTheGpu) {
  const auto scan_with = [this](int release, const char* gpu, int status) {
    const Path library = make_library(
        at("trt/libnvinfer.so.8"),
        concat(kernels_for({-61}), "int getInferLibVersion(void) { return ", release, "; }"),
        {"-O1"});
    variables_["FAKE_CUDA_GPUS"] = gpu;
    return findings(scan(make_program(at("trt/a"), "int main() { return getInferLibVersion(); }",
                                      {library, rpath_to(".")}),
                         status),
                    "cannot-help");
  };
  EXPECT_EQ(scan_with(8201, "8.6", 0), "");
  EXPECT_THAT(scan_with(8201, "8.9", 1), HasSubstr("TensorRT 8.5 or later"));
  EXPECT_THAT(scan_with(100300, "12.0", 1), HasSubstr("TensorRT 10.8 or later"));
  EXPECT_THAT(scan_with(100300, "6.1", 1), HasSubstr("TensorRT before 10.0"));
}

TEST_F(Cure, AnImagesOldDriverThatHidesTheHosts) {
  const Path host = scratch_.make("host", fake_driver_folder());
  make_library(host / "libnvidia-ptxjitcompiler.so.1", "int owner(void) { return 0; }");
  make_library(at("cuda/compat/libnvidia-ptxjitcompiler.so.1"), "int owner(void) { return 1; }");
  const Path module = make_module(site_ / "a/ext.so", R"(
      return cuInit(0) + ((int (*)())dlsym(dlopen("libnvidia-ptxjitcompiler.so.1", 1), "owner"))();)",
                                  {host / "libcuda.so.1"});
  make_library(at("cuda/compat/libcuda.so.1"), "int cuInit() { return 803; }");
  variables_["LD_LIBRARY_PATH"] = concat(at("cuda/compat"), ":", host);
  const Words command{env_ / "bin/python", module, "use"};
  EXPECT_THAT(run_program(command, variables_).out, StartsWith("804 from"));
  EXPECT_THAT(scan(env_)["next_step"].get<std::string>(), HasSubstr("cuda/compat/libcuda.so.1"));
  EXPECT_THAT(run_through_shim({}, command, variables_).out, StartsWith("0 from"));
}

}  // namespace
}  // namespace cudnn_shim::test
