#include <sys/wait.h>

#include <array>
#include <thread>

#include "tests/harness/devices.h"
#include "tests/shim/cudart/program.h"

namespace cudnn_shim::cudart {
namespace {

using namespace test;
using GpuCudart = GpuTest;
constexpr Status kFine = Status::kSuccess;

// The first kernel gives up after about two seconds, and leaves what it last saw behind the flag.
TEST_F(GpuCudart, LetsAKernelWaitForOneOfAnotherModuleWhenEager) {
  on_gpu({{"CUDNN_SHIM_JIT", "eager"}}, [] {
    const auto kernel = [](const std::string& body) {
      return ".version 4.3\n.target sm_30\n.address_size 64\n.visible .entry k(.param .u64 p)\n{\n"
             ".reg .b64 %flag, %end, %now;\n.reg .b32 %seen;\n.reg .pred %waits;\nld.param.u64 "
             "%flag, [p];\n" +
             body + "\nret;\n}\n";
    };
    std::array<PtxBinary, 2> codes = {PtxBinary(kernel(R"(mov.u64 %end, %clock64;
      add.u64 %end, %end, 4000000000;
    again:
      ld.volatile.u32 %seen, [%flag];
      mov.u64 %now, %clock64;
      setp.eq.u32 %waits, %seen, 0;
      setp.lt.and.u64 %waits, %now, %end, %waits;
      @%waits bra again;
      st.u32 [%flag+4], %seen;)")),
                                      PtxBinary(kernel("st.volatile.u32 [%flag], 1;"))};
    const Functions cuda = open_runtime(101);
    std::array<Stream, 2> streams{};
    std::array<int, 2> words{};
    void* flag = nullptr;
    ASSERT_EQ(cuda.Malloc(&flag, sizeof(words)), kFine);
    ASSERT_EQ(cuda.Memset(flag, 0, sizeof(words)), kFine);
    for (size_t i = 0; i < codes.size(); ++i) {
      cuda.RegisterFunction(cuda.RegisterFatBinary(codes[i].wrapper()), &codes[i], "k", "k", -1,
                            nullptr, nullptr, nullptr, nullptr, nullptr);
      ASSERT_EQ(cuda.StreamCreate(&streams[i]), kFine);
    }
    void* arguments[] = {&flag};
    for (size_t i = 0; i < codes.size(); ++i)
      EXPECT_EQ(cuda.LaunchKernel(&codes[i], {}, {}, arguments, 0, streams[i]), kFine);
    EXPECT_EQ(cuda.Memcpy(words.data(), flag, sizeof(words), CopyKind::kDefault), kFine);
    EXPECT_EQ(words[1], 1);
  });
}

// It runs the kernel once on a zero, and then spoils the table.
unsigned first_sum(const Functions& cuda, const Program& program) {
  char step = 0;
  void* word = nullptr;
  unsigned count = 1;
  void* arguments[] = {&step, &word, &count};
  unsigned sum = 0;
  EXPECT_EQ(cuda.Malloc(&word, sizeof(sum)), kFine);
  EXPECT_EQ(cuda.Memset(word, 0, sizeof(sum)), kFine);
  EXPECT_EQ(cuda.LaunchKernel(&program.accumulate, {}, {}, arguments, 0, nullptr), kFine);
  EXPECT_EQ(cuda.Memcpy(&sum, word, sizeof(sum), CopyKind::kDeviceToHost), kFine);
  EXPECT_EQ(cuda.MemcpyToSymbol(program.table, &sum, sizeof(sum), 0, CopyKind::kDefault), kFine);
  return sum;
}

constexpr unsigned kFreshSum = 11101;

TEST_F(GpuCudart, StartsAfreshInEveryContextWhoeverEndedTheLast) {
  on_gpu({}, [] {
    const Functions cuda = open_runtime(75);
    const Program program(cuda);
    EXPECT_EQ(first_sum(cuda, program), kFreshSum);
    EXPECT_NE(first_sum(cuda, program), kFreshSum);
    EXPECT_EQ(cuda.DeviceReset(), kFine);
    std::thread([&] { EXPECT_EQ(first_sum(cuda, program), kFreshSum); }).join();
    EXPECT_EQ(call_driver("cuDevicePrimaryCtxReset", 0), 0);
    EXPECT_EQ(first_sum(cuda, program), kFreshSum);
    for (int i = 0; i < 2; ++i) {
      Context own = nullptr;
      ASSERT_EQ(call_driver("cuCtxCreate_v2", &own, 0, 0), 0);
      EXPECT_EQ(first_sum(cuda, program), kFreshSum);
      EXPECT_EQ(call_driver("cuCtxDestroy_v2", own), 0);
    }
    EXPECT_NE(first_sum(cuda, program), kFreshSum);
  });
}

TEST_F(GpuCudart, TakesFlagsAfterTheDeviceIsChosenAndSurvivesTwoResets) {
  on_gpu({}, [] {
    const Functions cuda = open_runtime(80);
    const Program program(cuda);
    unsigned flags = 0;
    EXPECT_EQ(cuda.SetDevice(0), kFine);
    EXPECT_EQ(cuda.SetDeviceFlags(4), kFine);
    EXPECT_EQ(cuda.GetDeviceFlags(&flags), kFine);
    EXPECT_EQ(flags, 12U);
    EXPECT_EQ(cuda.DeviceReset(), kFine);
    EXPECT_EQ(cuda.DeviceReset(), kFine);
    EXPECT_EQ(cuda.SetDevice(0), kFine);
    EXPECT_EQ(cuda.GetDeviceFlags(&flags), kFine);
    EXPECT_EQ(first_sum(cuda, program), kFreshSum);
  });
}

TEST_F(GpuCudart, SharesAManagedVariableWithTheHostAcrossAReset) {
  on_gpu({}, [] {
    const Functions cuda = open_runtime(90);
    const ManagedProgram program(cuda);
    ASSERT_EQ(cuda.InitModule(program.handle), 1);
    EXPECT_EQ(*program.counter, 7U);
    // The driver keeps the value through a reset.
    for (const unsigned expected : {20U, 33U}) {
      ASSERT_EQ(cuda.Free(nullptr), kFine);
      *program.counter += 10;
      EXPECT_EQ(cuda.LaunchKernel(&program.increment, {}, {3}, nullptr, 0, nullptr), kFine);
      unsigned copy = 0;
      EXPECT_EQ(cuda.MemcpyFromSymbol(&copy, program.counter, sizeof(copy), 0, CopyKind::kDefault),
                kFine);
      EXPECT_EQ(copy, expected);
      EXPECT_EQ(cuda.DeviceReset(), kFine);
    }
  });
}

TEST_F(GpuCudart, SharesMemoryWithAnotherProcess) {
  on_gpu({}, [] {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    const Functions cuda = open_runtime(102);
    IpcHandle handle{};
    void* memory = nullptr;
    const pid_t other = fork();
    if (other == 0) {
      close(ends[1]);
      const bool wrote = read(ends[0], &handle, sizeof(handle)) > 0 &&
                         cuda.IpcOpenMemHandle(&memory, handle, 1) == kFine &&
                         cuda.Memset(memory, 42, 1) == kFine && cuda.DeviceSynchronize() == kFine &&
                         cuda.IpcCloseMemHandle(memory) == kFine;
      _exit(wrote ? 0 : 1);
    }
    EXPECT_EQ(cuda.Malloc(&memory, 1), kFine);
    EXPECT_EQ(cuda.IpcGetMemHandle(&handle, memory), kFine);
    EXPECT_GT(write(ends[1], &handle, sizeof(handle)), 0);
    int status = -1;
    waitpid(other, &status, 0);
    char byte = 0;
    EXPECT_EQ(cuda.Memcpy(&byte, memory, 1, CopyKind::kDeviceToHost), kFine);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(byte, 42);
  });
}

TEST_F(GpuCudart, LaunchesCooperativelyOnAListOfDevices) {
  on_gpu({}, [] {
    const Functions cuda = open_runtime(91);
    const ManagedProgram program(cuda);
    LaunchParameters launch{&program.increment, {2}, {3}, nullptr, 0, nullptr};
    EXPECT_EQ(cuda.StreamCreate(&launch.stream), kFine);
    ASSERT_EQ(cuda.LaunchCooperativeKernelMultiDevice(&launch, 1, 0), kFine);
    EXPECT_EQ(cuda.DeviceSynchronize(), kFine);
    EXPECT_EQ(*program.counter, 13U);
  });
}

TEST_F(GpuCudart, LetsTheExampleTrainBeforeAndAfterAReset) {
  const Outcome outcome = run_program(
      {shimcheck_program(), "run", "--", build_folder() / "examples/train_network/train_twice"},
      {{"CUDNN_SHIM_BACKEND", Environment::current().get("TEST_BACKEND")}});
  EXPECT_EQ(outcome.err, "");
  const std::string label = "Validation accuracy: ";
  ASSERT_EQ(occurrences(outcome.out, label), 2U) << outcome.out;
  for (const size_t at : {outcome.out.find(label), outcome.out.rfind(label)})
    EXPECT_GE(std::stod(outcome.out.substr(at + label.size())), 97);
}

}  // namespace
}  // namespace cudnn_shim::cudart
