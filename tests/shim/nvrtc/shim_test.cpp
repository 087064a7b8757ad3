// A program whose NVRTC is missing, over the real ones of later toolkits.
#include "support/text.h"
#include "symbols/nvrtc/library.h"
#include "tests/harness/devices.h"
#include "tests/harness/mocks.h"
#include "tests/shim/nvrtc/compiler.h"

namespace cudnn_shim::test {
namespace {

class MissingNvrtc : public RealLibraryTest {
 protected:
  static Compiled compile_as(int generation, const char* option,
                             const std::string& source = kAnswerSource) {
    return compile_with(shim_library({&nvrtc::kLibrary, generation}), Reach::kByLookingUp, {option},
                        source);
  }

  static std::string over(const std::string& toolkit, const std::function<void()>& body) {
    return in_child({{"CUDNN_SHIM_NVRTC_BACKEND", real_cudnn_folder(toolkit)}}, [&] {
      load_fake_driver();
      body();
    });
  }
};

TEST_F(MissingNvrtc, GetsTheOldestTargetAndTheDialectOfItsOwn) {
  for (const auto& [toolkit, oldest] : {std::pair("cuda11", "35"), {"9.10.2", "50"}}) {
    over(toolkit, [oldest = oldest] {
      EXPECT_THAT(compile_as(80, "--gpu-architecture=compute_20").ptx,
                  HasSubstr(concat(".target sm_", oldest)));
      const std::string old_source =
          "extern \"C\" __global__ void k(int* constexpr) { *constexpr = 1; }";
      EXPECT_EQ(compile_as(80, "-DA", old_source).status, 0);
      EXPECT_NE(compile_as(80, "-std=c++11", old_source).status, 0);
    });
  }
}

TEST_F(MissingNvrtc, IsNotServedByOneThatCannotKeepAWarpInStep) {
  const std::string said =
      over("cuda13", [] { EXPECT_NE(compile_as(80, "-arch=compute_52").status, 0); });
  EXPECT_THAT(said, HasSubstr("it cannot compile for Pascal"));
}

constexpr const char* kCompilingProgram = R"(
    int main(int count, char** words) {
      void* program;
      static char text[9999];
      nvrtcCreateProgram(&program, "__global__ void k(volatile int* p) { *p = 1; }", "a.cu", 0, 0, 0);
      return nvrtcCompileProgram(program, 1, words + 1) || nvrtcGetPTX(program, text) || puts(text) < 0;
    })";

TEST_F(MissingNvrtc, IsSuppliedByRunAndCompilesForTheGpu) {
  const ScratchFolder scratch;
  const Path program =
      make_program(scratch.path() / "a", kCompilingProgram, {shim_library({&nvrtc::kLibrary, 80})});
  const Outcome outcome =
      run_through_shim({"--search", real_cudnn_folder("cuda11")}, {program, "-arch=compute_90"});
  EXPECT_THAT(outcome.out, HasSubstr(".target sm_61"));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(MissingNvrtc, IsFoundOffThePathWithItsBuiltins) {
  const ScratchFolder scratch;
  const Path program = make_program(scratch.path() / "a", kCompilingProgram,
                                    {real_cudnn_folder("cublas10.2") / "libnvrtc.so.10.2"});
  const Outcome outcome = run_through_shim({"--search", real_cudnn_folder("cublas10.2")},
                                           {program, "-arch=compute_75"});
  EXPECT_THAT(outcome.out, HasSubstr(".target sm_75")) << outcome.err;
}

TEST_F(MissingNvrtc, ThatIsTooNewForPascalIsReplaced) {
  const ScratchFolder scratch;
  const Path folder = real_cudnn_folder("cuda13");
  const Path program = make_program(scratch.path() / "a", kCompilingProgram,
                                    {folder / "libnvrtc.so.13", concat("-Wl,-rpath,", folder)});
  const Outcome outcome =
      run_through_shim({"--search", real_cudnn_folder("9.10.2")}, {program, "-arch=compute_61"},
                       {{"FAKE_CUDA_GPUS", "6.1"}});
  EXPECT_THAT(outcome.out, HasSubstr(".target sm_61")) << outcome.err;
}

}  // namespace
}  // namespace cudnn_shim::test
