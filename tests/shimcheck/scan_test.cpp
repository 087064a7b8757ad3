#include <sys/stat.h>

#include "capability/search/process.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::Not;

class Scan : public testing::Test {
 protected:
  static json scan(int status, const Path& path, const std::string& gpu = "9.0") {
    return shimcheck_report(
        status, {"scan", "--gpu", gpu, path, "--driver", "13.0", "--backend", fake_cudnn_folder(9),
                 "--cublas-backend", fake_cublas_folder(130)});
  }

  Path copy_of(const Path& file, const std::string& name = {}) const {
    Path copy = scratch_.make("app/lib") / (name.empty() ? file.filename() : Path(name));
    fs::copy(file, copy);
    return copy;
  }

  ScratchFolder scratch_;
  Path app_ = scratch_.path() / "app";
};

TEST_F(Scan, FindsTheGenerationsAndHowTheyAreReached) {
  const json report = scan(1, host_file("libold_plugin.so"), "12.0");
  EXPECT_EQ(report["generations"], json({7}));
  EXPECT_EQ(report["cublas_generations"], json({"10.0"}));
  EXPECT_EQ(report["verdict"], "needs-shim");
  EXPECT_THAT(findings(report, "note"),
              HasSubstr("cuDNN 7 is linked as libcudnn.so.7 by libold_plugin.so, with an RPATH"));
  EXPECT_THAT(findings(report, "needs-shim"),
              AllOf(HasSubstr("return wrong results"),
                    HasSubstr("no machine code for compute capability 12.0")));
  EXPECT_THAT(report["command"].get<std::string>(),
              testing::ContainsRegex("fetch .*libold_plugin.so .*--gpu 12.0 --driver 13.0 && "));
}

TEST_F(Scan, LeavesAHealthyProgramAlone) {
  const json report = shimcheck_report(0, {"scan", host_file("linked_host"), "--gpu", "7.0"});
  EXPECT_EQ(report["verdict"], "works");
  EXPECT_EQ(report["command"], nullptr);
}

TEST_F(Scan, EndsWithALineThatWorksWhenPasted) {
  const Path program = scratch_.make("it's $HOME; \"x\"") / "my host";
  fs::copy(host_file("bereft_host"), program);
  const Outcome outcome = run_program(
      {"sh", "-c", scan(1, program)["command"]},
      {{"LD_LIBRARY_PATH", fake_driver_folder()}, {"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)}});
  EXPECT_THAT(outcome.out, testing::StartsWith("version 7605\ndescriptor CUDNN_STATUS_SUCCESS"));
}

TEST_F(Scan, NamesEveryMissingLibraryAtOnceAndWhichWeSupply) {
  const Path plugin = copy_of(host_file("libneedy_plugin.so"));
  patch_file(plugin, "libcudnn.so.7", "libcudnn.so.8");
  patch_file(plugin, "libcublas.so.10.0", "libcublasLt.so.11");
  patch_file(plugin, "libcudart.so.10.0", std::string("libcufft.so.77\0\0\0", 17));
  for (const Path& path : {plugin, app_}) {
    const json report = scan(1, path);
    EXPECT_EQ(report["verdict"], "cannot-help");
    EXPECT_EQ(occurrences(findings(report, "needs-shim"), "is missing. The shim supplies it"), 2U);
    EXPECT_THAT(findings(report, "needs-shim"),
                AllOf(HasSubstr("libcudnn.so.8, which"), HasSubstr("libcublasLt.so.11, which")));
    EXPECT_THAT(findings(report, "cannot-help"),
                testing::MatchesRegex("libcufft.so.77, which .* The shim cannot supply it.*"));
  }
}

TEST_F(Scan, JudgesTheProgramsOwnKernels) {
  const json dead = scan(1, host_file("libsm75_kernels.so"), "8.6");
  EXPECT_EQ(dead["verdict"], "cannot-help");
  EXPECT_THAT(dead["next_step"].get<std::string>(),
              HasSubstr("libsm75_kernels.so has no code that can run on compute capability 8.6"));
  EXPECT_EQ(scan(1, host_file("libsm75_kernels.so"), "7.0")["verdict"], "cannot-help");
  EXPECT_THAT(findings(scan(0, host_file("libsm75_kernels.so"), "7.5"), "note"),
              HasSubstr("has machine code"));
  const json ptx = scan(0, host_file("libptx52_kernels.so"), "8.6");
  EXPECT_THAT(findings(ptx, "warning"), HasSubstr("only PTX"));
  EXPECT_THAT(ptx["command"].get<std::string>(), HasSubstr(" warm "));
}

TEST_F(Scan, SaysWhetherStaticCopiesFitAndCanBeReached) {
  const json unfit = scan(1, host_file("libstatic_hidden.so"));
  EXPECT_EQ(unfit["generations"], json({7}));
  EXPECT_THAT(findings(unfit, "needs-shim"),
              AllOf(HasSubstr("has cuDNN 7.1.4 linked statically, which will not work"),
                    HasSubstr("cuBLAS 10.2.2"), HasSubstr("MAGMA")));
  EXPECT_THAT(findings(unfit, "warning"), HasSubstr("NCCL"));
  EXPECT_THAT(findings(scan(0, host_file("static_named_host"), "7.0"), "note"),
              HasSubstr("which fits"));
  EXPECT_THAT(findings(scan(1, host_file("libstatic_partial.so")), "cannot-help"),
              HasSubstr("names only some of its functions"));
  EXPECT_THAT(findings(scan(1, host_file("libstatic_startless.so")), "cannot-help"),
              HasSubstr("lacks the usual start-up code"));
}

TEST_F(Scan, NamesTheOldestBuildOfAFrameworkThatHasCodeForTheGpu) {
  const Path torch = copy_of(host_file("libsm75_kernels.so"), "libtorch_cuda.so");
  for (const auto& [gpu, build] : {std::pair("6.1", "2.8.0+cu126"),
                                   {"8.6", "1.7.0+cu110"},
                                   {"9.0", "2.0.0+cu118"},
                                   {"12.0", "2.7.0+cu128"}})
    EXPECT_THAT(findings(scan(1, torch, gpu), "cannot-help"), HasSubstr(build));
}

TEST_F(Scan, TellsStubsThatLookCudnnUpFromStaticCudnn) {
  const json report = scan(1, host_file("libstubs_plugin.so"));
  EXPECT_EQ(report["verdict"], "needs-shim");
  EXPECT_EQ(report["generations"], json({8}));
  EXPECT_THAT(findings(report, "note"), HasSubstr("opened at run time"));
}

TEST_F(Scan, NamesImportsThatNoShimHas) {
  const Path plugin = copy_of(host_file("libold_plugin.so"));
  patch_file(plugin, "cudnnGetVersion", "cudnnGetSecrets");
  EXPECT_THAT(findings(scan(1, plugin), "cannot-help"),
              HasSubstr("imports cudnnGetSecrets, which the cuDNN 7 shim does not have"));
}

TEST_F(Scan, CallsAnOldGpuTooOld) {
  for (const char* gpu : {"2.1", "3.0"}) {
    const json report = scan(1, host_file("bereft_host"), gpu);
    EXPECT_THAT(report.dump(),
                AllOf(HasSubstr("9.10.2: the GPU is too old for it"), Not(HasSubstr("too new"))))
        << gpu;
    EXPECT_EQ(report["verdict"], gpu[0] == '2' ? "cannot-help" : "needs-shim");
  }
}

TEST_F(Scan, FindsCudnnInAVirtualEnvironmentWithItsExactVersion) {
  scratch_.make("app/lib/python3.11/site-packages/nvidia/cudnn/lib", fake_cudnn_folder(8));
  copy_of(host_file("bereft_host"));
  EXPECT_THAT(findings(shimcheck_report(1, {"scan", app_, "--backend", "8.4"}), "note"),
              HasSubstr("can serve cuDNN 7 with 8.4.1 at " + app_.string()));
}

TEST_F(Scan, NoticesAnOldNvrtcAndAnOldLibstdcxx) {
  copy_of(host_file("bereft_host"));
  patch_file(copy_of(build_folder() / "tests/fake-runtime/libcudart.so.10.0", "libnvrtc.so.10.0"),
             "libcudart.so.10.0", std::string("libnvrtc.so.10.0\0", 17));
  remove_symbol_version(copy_of(this_process().loaded_as("libstdc++.so.6"), "libstdc++.so.6"),
                        "CXXABI_1.3.9");
  EXPECT_THAT(findings(scan(1, app_, "8.0"), "warning"),
              AllOf(HasSubstr("NVRTC 10.0 at lib/libnvrtc.so.10.0 is too old"),
                    HasSubstr("libstdc++.so.6 is too old")));
  EXPECT_THAT(findings(scan(1, app_, "7.5"), "warning"), Not(HasSubstr("NVRTC")));
}

TEST_F(Scan, GetsPastPipesLoopsAndDamagedFiles) {
  fs::resize_file(copy_of(host_file("libold_plugin.so")), 5000);
  mkfifo((app_ / "pipe.so").c_str(), 0600);
  fs::create_symlink("loop.so", app_ / "loop.so");
  fs::create_directory_symlink(".", app_ / "again");
  EXPECT_THAT(findings(scan(1, app_), "cannot-tell"),
              HasSubstr("lib/libold_plugin.so is truncated"));
}

TEST_F(Scan, RefusesWhatItCannotReadAndSaysWhatToGive) {
  write_file(scratch_.path() / "a.whl", "PK");
  write_file(scratch_.path() / "run.sh", "no script");
  for (const auto& [name, remedy] :
       std::map<std::string, std::string>{{"a.whl", "unzip"},
                                          {"run.sh", "the folder that holds it"},
                                          {"absent", "No such file"}}) {
    const Outcome outcome = run_program({shimcheck_program(), "scan", scratch_.path() / name});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(remedy));
  }
}

}  // namespace
}  // namespace cudnn_shim::test
