// The real runtimes and the shim, both on the GPU.
#include <array>
#include <iostream>
#include <thread>

#include "tests/harness/devices.h"
#include "tests/shim/cudart/sequence.h"

namespace cudnn_shim::cudart {
namespace {

using namespace test;

class GpuRealCudart : public GpuTest, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Of, GpuRealCudart, testing::Values(92, 100, 102),
                         testing::PrintToStringParamName());

TEST_P(GpuRealCudart, AnswersRandomCallsAsWeDo) {
  const Path folder = real_cudnn_folder("cublas" + of_cudart(GetParam()).name());
  if (folder.empty()) GTEST_SKIP() << "needs that runtime: run packaging/install-real-cudnn.sh";
  expect_the_same_transcripts(GetParam(), folder, false, 4, 750);
}

// Each call is made by the thread that met the fault, and by a new one.
void show_answers_after_a_fault(const Functions& cuda) {
  const Program program(cuda);
  const ChannelFormat* format = &program.line.format;
  void* memory = nullptr;
  void* made = nullptr;
  Array array = nullptr;
  Stream stream = nullptr;
  Event event = nullptr;
  size_t size = 0;
  int number = 0;
  unsigned flags = 1;
  ASSERT_EQ(cuda.Malloc(&memory, 1024), Status::kSuccess);
  ASSERT_EQ(cuda.MallocArray(&array, format, 8, 8, 2), Status::kSuccess);
  ASSERT_EQ(cuda.StreamCreate(&stream), Status::kSuccess);
  ASSERT_EQ(cuda.EventCreate(&event), Status::kSuccess);
  // The shim cannot look a symbol up after the fault, which the real runtime has done before.
  ASSERT_EQ(cuda.GetSymbolSize(&size, program.table), Status::kSuccess);
  EXPECT_EQ(cuda.UnbindTexture(&program.line), Status::kSuccess);
  void* arguments[] = {&number, &made, &flags};
  ASSERT_EQ(cuda.LaunchKernel(&program.accumulate, {}, {}, arguments, 0, nullptr),
            Status::kSuccess);
  const Status fault = cuda.DeviceSynchronize();
  ASSERT_EQ(fault, Status{cuda.generation() <= 100 ? 77 : 700});
  EXPECT_EQ(cuda.Free(nullptr), fault);
  std::thread([&] { EXPECT_EQ(cuda.Free(nullptr), fault); }).join();

  const auto show = [&cuda](const char* text, const std::function<Status()>& call) {
    const auto ask = [&] {
      std::cerr << ' ' << static_cast<int>(call());
      std::cerr << '/' << static_cast<int>(cuda.GetLastError());
    };
    cuda.GetLastError();
    std::cerr << text;
    ask();
    std::thread(ask).join();
    std::cerr << '\n';
  };
#define SHOW(call) show(#call, [&] { return cuda.call; })
  constexpr CopyKind kAny = CopyKind::kDefault;
  const Copy3d no_box{{nullptr, {}, {memory, 8, 8, 8}}, {nullptr, {}, {memory, 8, 8, 8}}, {}, kAny};
  const PeerCopy3d no_peers_box{no_box.from, 0, no_box.to, 0, {}};
  PitchedPointer pitched{memory, 8, 8, 8};
  FunctionAttributes attributes{};
  const TextureReference* texture = nullptr;
  std::array<char, 1024> properties{};
  SHOW(PeekAtLastError());
  SHOW(Free(nullptr));
  SHOW(FreeHost(nullptr));
  SHOW(FreeArray(nullptr));
  SHOW(FreeMipmappedArray(nullptr));
  SHOW(Malloc(&made, 0));
  SHOW(Malloc(&made, 1));
  SHOW(MallocHost(&made, 0));
  SHOW(HostAlloc(&made, 0, 0));
  SHOW(MallocManaged(&made, 0, 1));
  SHOW(MallocPitch(&made, &size, 0, 0));
  SHOW(Memcpy(memory, memory, 0, kAny));
  SHOW(Memcpy(&number, &flags, 1, CopyKind::kHostToHost));
  SHOW(MemcpyAsync(memory, memory, 0, kAny, stream));
  SHOW(MemcpyPeer(memory, 0, memory, 0, 0));
  SHOW(Memcpy2D(memory, 8, memory, 8, 0, 0, kAny));
  SHOW(Memcpy3D(&no_box));
  SHOW(Memcpy3DAsync(&no_box, stream));
  SHOW(Memcpy3DPeer(&no_peers_box));
  SHOW(MemcpyToArray(array, 0, 0, memory, 0, kAny));
  SHOW(Memcpy2DFromArray(memory, 8, array, 0, 0, 0, 0, kAny));
  SHOW(MemcpyArrayToArray(array, 0, 0, array, 0, 0, 0, kAny));
  SHOW(MemcpyToSymbol(program.table, memory, 0, 0, kAny));
  SHOW(MemcpyFromSymbol(memory, program.table, 4, 0, kAny));
  SHOW(Memset(memory, 0, 0));
  SHOW(MemsetAsync(memory, 0, 0, stream));
  SHOW(Memset2D(memory, 8, 0, 0, 0));
  SHOW(Memset3D(pitched, 0, {}));
  SHOW(Malloc3D(&pitched, {}));
  SHOW(MemGetInfo(&size, &size));
  SHOW(GetSymbolAddress(&made, program.table));
  SHOW(GetSymbolSize(&size, program.table));
  SHOW(GetTextureReference(&texture, &program.line));
  SHOW(BindTexture(nullptr, &program.line, memory, format, 4));
  SHOW(UnbindTexture(&program.line));
  SHOW(FuncGetAttributes(&attributes, &program.paint));
  SHOW(LaunchKernel(&program.accumulate, {}, {}, arguments, 0, nullptr));
  SHOW(LaunchKernel(&program.accumulate, {0}, {}, arguments, 0, nullptr));
  SHOW(StreamQuery(stream));
  SHOW(StreamSynchronize(nullptr));
  SHOW(EventQuery(event));
  SHOW(EventRecord(event, stream));
  SHOW(DeviceSynchronize());
  SHOW(SetDevice(0));
  SHOW(GetDevice(&number));
  SHOW(GetDeviceCount(&number));
  SHOW(GetDeviceFlags(&flags));
  SHOW(GetDeviceProperties(properties.data(), 0));
  SHOW(DeviceReset());
#undef SHOW
}

void expect_the_same_lines(int generation, void (*body)(const Functions&)) {
  const Path folder = real_cudnn_folder("cublas" + of_cudart(generation).name());
  if (folder.empty()) GTEST_SKIP() << "needs that runtime: run packaging/install-real-cudnn.sh";
  const auto seen_with = [&](const Path& place) {
    return in_child({{"CUDNN_SHIM_LOG", "off"}}, [&] { body(open_runtime(generation, place)); });
  };
  const std::string real = seen_with(folder);
  EXPECT_NE(real, "");
  EXPECT_EQ(seen_with({}), real);
}

TEST_P(GpuRealCudart, AnswersAfterAFaultAsWeDo) {
  expect_the_same_lines(GetParam(), show_answers_after_a_fault);
}

TEST_P(GpuRealCudart, StartsNoContextOnAGpuThatIsOnlySelected) {
  expect_the_same_lines(GetParam(), [](const Functions& cuda) {
    const auto is_running = [] {
      unsigned flags = 0;
      int is_active = -1;
      call_driver("cuDevicePrimaryCtxGetState", 0, &flags, &is_active);
      return is_active;
    };
    int device = -1;
    unsigned flags = 0;
    EXPECT_EQ(cuda.SetDevice(0), Status::kSuccess);
    EXPECT_EQ(call_driver("cuCtxGetDevice", &device), 0);
    EXPECT_EQ(cuda.GetDevice(&device), Status::kSuccess);
    EXPECT_EQ(cuda.SetDeviceFlags(4), Status::kSuccess);
    EXPECT_EQ(is_running(), 0);
    EXPECT_EQ(cuda.Free(nullptr), Status::kSuccess);
    EXPECT_EQ(is_running(), 1);
    EXPECT_EQ(cuda.GetDeviceFlags(&flags), Status::kSuccess);
    std::cerr << device << " with " << flags;
  });
}

}  // namespace
}  // namespace cudnn_shim::cudart
