#include "capability/gpu/machine.h"
#include "code/walker.h"
#include "shim/jit/placeholder_code.h"
#include "tests/harness/devices.h"
#include "tests/lift/gpu_module.h"

namespace cudnn_shim::test {
namespace {

using GpuPlaceholders = GpuTest;

TEST_F(GpuPlaceholders, LoadUnderTheirOwnNamesWithoutBeingCompiled) {
  on_gpu({}, [] {
    const Driver& driver = started_driver();
    const std::string pattern =
        jit::PlaceholderCode::compile_pattern(driver, probe_machine().gpus.front().capability)
            .value_or("");
    ASSERT_NE(pattern, "");
    jit::PlaceholderCode code(683);
    const char* address = code.module();
    code.add_machine_code(pattern);
    EXPECT_EQ(code.module(), address);

    std::string spoilt(address, module_at(address).value_or(Module()).size);
    spoilt.replace(spoilt.find("ret;"), 4, "oops");
    void* module = nullptr;
    void* kernel = nullptr;
    ASSERT_EQ(driver.cuModuleLoadData(&module, spoilt.data()), 0);
    EXPECT_EQ(driver.cuModuleGetFunction(&kernel, module, code.mark()), 0);
    EXPECT_NE(driver.cuModuleGetFunction(&kernel, module, jit::PlaceholderCode(0).mark()), 0);
  });
}

}  // namespace
}  // namespace cudnn_shim::test
