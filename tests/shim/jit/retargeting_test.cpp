// PTX that is marked for Hopper alone, on a later GPU. The fake driver only loads it, and the real
// ptxas shows that a compiler judges it alike.
#include <csignal>

#include "code/ptx/marks.h"
#include "tests/harness/devices.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"
#include "tests/shim/jit/host_with_room.h"

namespace cudnn_shim::test {
namespace {

const std::string kMarkedHeader =
    ".version 8.0\n// .target sm_52\n.target sm_90a\n.address_size 64\n";

std::string kernel_named(const std::string& name, bool is_special) {
  return ".visible .entry " + name + "()\n{\n" + (is_special ? "wgmma.fence.sync.aligned;\n" : "") +
         "ret;\n}\n";
}

class MarkedPtx : public RealLibraryTest {
 protected:
  void build_host(bool trains_specially, bool asks_specially) const {
    std::string image = ptx_image(kMarkedHeader + kernel_named("_Z6trainsv", trains_specially) +
                                      kernel_named("_Z5askedv", asks_specially),
                                  90);
    image[42] = 0x10;  // the mark in its header
    write_host_with(fat_binary(image), host_);
  }

  Outcome run(const char* step) const {
    return run_program({shimcheck_program(), "run", "--", host_, "", step}, variables_);
  }

  nlohmann::json scan() const { return shimcheck_report(1, {"scan", host_}, variables_); }

  ScratchFolder scratch_;
  Path host_ = scratch_.path() / "host";
  Variables variables_{{"LD_LIBRARY_PATH", fake_driver_folder()},
                       {"FAKE_CUDA_GPUS", "12.0"},
                       {"XDG_CACHE_HOME", scratch_.path()}};
};

TEST_F(MarkedPtx, RunsWhereItUsesNothingSpecial) {
  for (const bool has_special_neighbour : {false, true}) {
    build_host(false, has_special_neighbour);
    EXPECT_EQ(run_program({host_, "", "dead"}, variables_).out, "dead fails\n");
    EXPECT_EQ(run("dead").out, "dead works\n");
    const nlohmann::json report = scan();
    EXPECT_THAT(findings(report, "needs-shim"), HasSubstr("The shim retargets it"));
    EXPECT_EQ(findings(report, "works-in-part").starts_with("1 of the 2 kernels"),
              has_special_neighbour);
  }
}

TEST_F(MarkedPtx, StopsTheProgramAtAKernelThatNeedsTheMark) {
  build_host(true, false);
  EXPECT_EQ(run("ask").out, "ask works\n");
  const Outcome outcome = run("dead");
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("the kernel trains\\(\\) in .* has no code"));
  build_host(true, true);
  EXPECT_EQ(scan()["verdict"], "cannot-help");
}

TEST_F(MarkedPtx, IsNotTakenToAnOlderGpu) {
  build_host(false, false);
  variables_["FAKE_CUDA_GPUS"] = "8.6";
  EXPECT_EQ(run("dead").status, 128 + SIGABRT);
  EXPECT_EQ(scan()["verdict"], "cannot-help");
}

TEST_F(MarkedPtx, IsServedAsATextThatTheProgramLoadsAndFrees) {
  const Path program = make_program(scratch_.path() / "loader", R"(
      #include <string.h>
      int main(int count, char** words) {
        void *context, *module, *kernel;
        char* text = strdup(words[1]);
        cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
        if (cuModuleLoadDataEx(&module, text, 0, 0, 0)) return puts("refused");
        memset(text, 0, strlen(text));
        return cuModuleGetFunction(&kernel, module, "a") || cuModuleUnload(module) || puts("served");
      })",
                                    {fake_driver_folder() / "libcuda.so.1"});
  const auto load = [&](const std::string& kernels) {
    return run_program({shimcheck_program(), "run", "--", program, kMarkedHeader + kernels},
                       variables_)
        .out;
  };
  EXPECT_EQ(load(kernel_named("a", false)), "served\n");
  EXPECT_EQ(load(kernel_named("a", false) + kernel_named("b", true)), "served\n");
  EXPECT_EQ(load(kernel_named("a", true)), "refused\n");
}

TEST_F(MarkedPtx, WithoutItsMarkCompilesForALaterGpuUnlessItIsSpecial) {
  const auto compiles = [this](const std::string& text) {
    const Path assembler = build_folder() / "real-cudnn/assembler/nvidia/cuda_nvcc/bin/ptxas";
    return run_program({assembler, "-arch=sm_120", "-o", scratch_.path() / "a.cubin",
                        make_text(scratch_.path() / "a.ptx", text)})
               .status == 0;
  };
  for (const bool is_special : {false, true}) {
    std::string text = kMarkedHeader + kernel_named("a", is_special);
    EXPECT_FALSE(compiles(text));
    ptx::remove_mark(text);
    EXPECT_EQ(compiles(text), !is_special);
  }
}

}  // namespace
}  // namespace cudnn_shim::test
