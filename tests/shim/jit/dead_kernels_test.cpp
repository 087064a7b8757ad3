#include "tests/shim/jit/dead_kernels.h"

#include "tests/harness/devices.h"
#include "tests/shim/jit/old_runtime.h"

namespace cudnn_shim::test {
namespace {

class DeadKernels : public RealLibraryTest {};

TEST_F(DeadKernels, StopTheProgramAtTheirLaunch) {
  // A name alone is the runtime shim, and no name plays a new runtime.
  for (const Path& runtime :
       {old_runtime_file("9.2"), old_runtime_file("10.2"), Path("libcudart.so.8.0"), Path()}) {
    for (const char* compiling : {"lazy", "eager"})
      expect_stop_at_dead_kernel(
          runtime, {{"LD_LIBRARY_PATH", fake_driver_folder()}, {"CUDNN_SHIM_JIT", compiling}});
  }
}

TEST(KernelHandles, ThatAreNotOursGoToTheDriverWhateverTheirAddress) {
  const Outcome outcome =
      run_program({shimcheck_program(), "run", "--", host_file("dead_kernel_host"), "", "unknown"},
                  {{"LD_LIBRARY_PATH", fake_driver_folder()}});
  EXPECT_EQ(outcome.out, "unknown fails\n");
  EXPECT_EQ(outcome.status, 0);
}

}  // namespace
}  // namespace cudnn_shim::test
