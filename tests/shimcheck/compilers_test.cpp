// The real nvcc and ptxas of CUDA 12.0, started by a program on a GPU that came later.
#include "capability/elf/device_code.h"
#include "support/text.h"
#include "tests/harness/devices.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::Not;

class OldCompilers : public RealLibraryTest {
 protected:
  // In the scratch folder, with the toolkit first on the PATH.
  Outcome shell(const std::string& line) const {
    return run_program(
        {shimcheck_program(), "run", "--", "sh", "-c", "cd \"$0\" && " + line, folder_},
        variables_);
  }

  std::string images_in(const Path& object) const {
    std::string text;
    for (const Module& module : read_modules(ElfFile(folder_ / object))) {
      for (const DeviceImage& image : std::set(module.images.begin(), module.images.end()))
        text += concat(image.kind == DeviceImage::Kind::kPtx ? "PTX " : "", image, ";");
    }
    return text;
  }

  void fetch_assembler() const {
    fs::create_directory_symlink(build_folder() / "real-cudnn/assembler",
                                 scratch_.make("data/cudnn-shim") / "x");
  }

  ScratchFolder scratch_;
  Path folder_ = scratch_.make("my work");
  Path toolkit_ = build_folder() / "real-cudnn/nvcc12.0";
  Variables variables_{{"LD_LIBRARY_PATH", fake_driver_folder()},
                       {"FAKE_CUDA_GPUS", "12.0"},
                       {"FAKE_CUDA_VERSION", "12080"},
                       {"CUDA_HOME", ""},
                       {"XDG_DATA_HOME", scratch_.path() / "data"},
                       {"XDG_CACHE_HOME", scratch_.path() / "cache"},
                       {"PATH", concat(toolkit_, "/bin:/usr/bin:/bin")}};
};

TEST_F(OldCompilers, KeepAWarpInStepForASourceThatReliesOnIt) {
  make_text(folder_ / "a b.cu",
            "__global__ void sum(volatile float* p) { p[0] += p[16]; p[0] += p[8]; }");
  const std::string line =
      "nvcc -gencode=arch=compute_120,code=compute_120 -gencode arch=compute_120,code=sm_120 -c "
      "'a b.cu' -o a.o --compiler-options -fPIC -MD -MF a.d";
  EXPECT_NE(run_program({"sh", "-c", "cd \"$0\" && " + line, folder_}, variables_).status, 0);
  EXPECT_EQ(shell(line).err, "");
  EXPECT_EQ(images_in("a.o"), "9.0;PTX 6.1;");
  EXPECT_EQ(names_in(folder_), (Words{"a b.cu", "a.d", "a.o"}));
}

TEST_F(OldCompilers, TakeTheirNewestTargetForASourceThatNeedsIt) {
  make_text(folder_ / "a.cu",
            "__global__ void k(int* p) {\n#if __CUDA_ARCH__ >= 800\n*p = 1;\n#endif\n}");
  EXPECT_EQ(shell("nvcc --cubin -arch native a.cu").err, "");
  EXPECT_THAT(read_file(folder_ / "a.cubin"), testing::StartsWith("\x50\xED\x55\xBA"));
  EXPECT_EQ(shell("nvcc -ptx --gpu-architecture=sm_120 a.cu").err, "");
  EXPECT_THAT(read_file(folder_ / "a.ptx"), HasSubstr(".target sm_90"));
}

TEST_F(OldCompilers, ChangeOnlyWhatTheGpuNeeds) {
  variables_["CUDNN_SHIM_LOG"] = "info";
  const auto passed = [this](const std::string& options) {
    const std::string said = shell("nvcc --version " + options).err;
    const std::size_t start = said.find("--version");
    return said.substr(start, said.find('\n', start) - start);
  };
  EXPECT_EQ(passed("-arch sm_80 -Xptxas -arch=sm_120"),
            "--version -arch sm_80 -Xptxas -arch=sm_120");
  EXPECT_EQ(passed("-arch=sm_120a"), "--version -arch=sm_120a");
  EXPECT_EQ(passed("-cubin -arch=sm_75"), "--version -cubin -arch=sm_75");
  EXPECT_EQ(passed("-gencode arch=compute_75,code=sm_75"),
            "--version -gencode=arch=compute_75,code=[sm_75,compute_75]");
  EXPECT_EQ(passed("-arch=compute_60 -code=sm_120"),
            "--version -gencode=arch=compute_60,code=[sm_90,compute_60]");
  EXPECT_EQ(passed("-arch=sm_30"), "--version -gencode=arch=compute_50,code=[sm_50,compute_50]");
}

TEST_F(OldCompilers, AreReachedBehindAWrapperOfTheSameName) {
  make_script(folder_ / "nvcc", R"(exec nvcc "$@")");
  variables_["CUDNN_SHIM_LOG"] = "info";
  EXPECT_THAT(shell("./nvcc --version -arch=sm_30").err, HasSubstr("arch=compute_50"));
}

TEST_F(OldCompilers, GiveWayToAnAssemblerThatKnowsTheGpu) {
  make_text(folder_ / "a.ptx",
            ".version 8.0\n.target sm_120\n.address_size 64\n.visible .entry k() { ret; }\n");
  const std::string line = "ptxas -lineinfo --gpu-name=sm_120 a.ptx -o a.cubin";
  const Outcome without = shell(line);
  EXPECT_NE(without.status, 0);
  EXPECT_THAT(without.err, HasSubstr("shimcheck fetch --ptxas"));
  fetch_assembler();
  EXPECT_EQ(shell(line).err, "");
  EXPECT_THAT(read_file(folder_ / "a.cubin"), HasSubstr("-arch sm_120"));

  make_text(folder_ / "a.ptx",
            ".version 6.0\n.target sm_52\n.address_size 64\n.visible .entry k() { ret; }\n");
  variables_["CUDNN_SHIM_REPORT_CC"] = "5.2";
  EXPECT_EQ(shell("ptxas -arch sm_52 a.ptx -o masked.cubin").err, "");
  EXPECT_THAT(read_file(folder_ / "masked.cubin"), HasSubstr("-arch sm_120"));
}

TEST_F(OldCompilers, AreNamedByScanWithTheLineThatCuresThem) {
  const Path packages = make_venv(folder_);
  make_library(packages / "torch/lib/libtorch_cuda.so", kernels_for({120}));
  fs::copy(toolkit_ / "bin/ptxas", scratch_.make(packages / "triton/bin"));
  nlohmann::json report = shimcheck_report(0, {"scan", folder_}, variables_);
  EXPECT_THAT(findings(report, "warning"),
              testing::AllOf(HasSubstr("nvcc 12.0 at"), HasSubstr("ptxas 12.0 at")));
  EXPECT_THAT(report["command"].get<std::string>(), HasSubstr(" fetch "));
  fetch_assembler();
  report = shimcheck_report(0, {"scan", folder_}, variables_);
  EXPECT_THAT(report["command"].get<std::string>(), Not(HasSubstr(" fetch ")));
}

TEST_F(OldCompilers, AreShownToXlaInTheWayOfItsRelease) {
  fetch_assembler();
  const Path packages = make_venv(folder_);
  fs::remove(folder_ / "bin/python");
  fs::copy(host_file("opening_host"), folder_ / "bin/python");
  const auto variables_for = [&](const std::string& distribution, const std::string& users = "") {
    const Path record = scratch_.make(packages / (distribution + ".dist-info"));
    variables_["XLA_FLAGS"] = users;
    const Outcome outcome = run_program(
        {shimcheck_program(), "run", "--dry-run", "--json", "--", folder_ / "bin/python"},
        variables_);
    fs::remove(record);
    const nlohmann::json set = nlohmann::json::parse(outcome.out)["variables"];
    return concat(set.value("TF_XLA_FLAGS", ""), "|", set.value("XLA_FLAGS", ""));
  };
  const std::string flag =
      concat("--xla_gpu_cuda_data_dir=",
             fs::canonical(build_folder() / "real-cudnn/assembler/nvidia/cuda_nvcc"));
  EXPECT_EQ(variables_for("tensorflow-2.3.4", "--xla_dump_to=/a"), "|--xla_dump_to=/a " + flag);
  EXPECT_EQ(variables_for("jaxlib-0.1.55+cuda101"), "|" + flag);
  EXPECT_EQ(variables_for("tensorflow_gpu-1.13.2"), "|" + flag + "/nvvm/libdevice");
  EXPECT_EQ(variables_for("tensorflow_gpu-1.12.3"), flag + "/nvvm/libdevice|");
  EXPECT_EQ(variables_for("tensorflow_gpu-1.3.0"), "|");
  EXPECT_EQ(variables_for("tensorflow_estimator-2.3.0"), "|");
  EXPECT_EQ(variables_for("tensorflow-2.3.4", "--xla_gpu_cuda_data_dir=/mine"), "|");
  EXPECT_EQ(variables_for("tensorflow-2.3.4", "/a/file/of/flags"), "|");
}

}  // namespace
}  // namespace cudnn_shim::test
