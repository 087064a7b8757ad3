// The real runtimes and the shim, both over the fake driver.
#include <iostream>
#include <thread>

#include "capability/elf/elf_file.h"
#include "symbols/cudart/driver_api.h"
#include "tests/harness/devices.h"
#include "tests/shim/cudart/sequence.h"

namespace cudnn_shim::cudart {
namespace {

using namespace test;

class RealCudart : public RealLibraryTest, public testing::WithParamInterface<int> {
 protected:
  static Path folder() { return real_cudnn_folder("cublas" + of_cudart(GetParam()).name()); }

  // The body writes what it sees to standard error.
  static void expect_the_same(const std::function<void(const Functions&)>& body,
                              Variables variables = {}) {
    variables.insert({{"FAKE_CUDA_GPUS", "9.0,7.0"}, {"CUDNN_SHIM_LOG", "off"}});
    const auto seen_with = [&](const Path& place) {
      return in_child(variables, [&] {
        load_fake_driver();
        body(open_runtime(GetParam(), place));
      });
    };
    const std::string real = seen_with(folder());
    EXPECT_NE(real, "");
    EXPECT_EQ(seen_with({}), real);
  }

  static void show(Status status) { std::cerr << static_cast<int>(status) << '\n'; }
};
INSTANTIATE_TEST_SUITE_P(Of, RealCudart, testing::Values(92, 100, 102),
                         testing::PrintToStringParamName());

TEST_P(RealCudart, HasOurExports) {
  const ElfFile real(files_of(of_cudart(GetParam()), folder()).back());
  const ElfFile ours(shim_library(of_cudart(GetParam())));
  std::vector<std::string> names = real.exported_names();
  names.emplace_back(kShimMarker);
  std::vector<std::string> own = ours.exported_names();
  std::ranges::sort(names);
  std::ranges::sort(own);
  EXPECT_EQ(own, names);
  EXPECT_EQ(ours.defined_versions(), real.defined_versions());
}

TEST_P(RealCudart, NamesItsErrorsAsWeDo) {
  expect_the_same([](const Functions& cuda) {
    for (int number = 0; number <= 10000; ++number) {
      const std::string_view name = cuda.GetErrorName(Status{number});
      if (name.starts_with("cuda")) std::cerr << number << ' ' << name << '\n';
    }
  });
}

TEST_P(RealCudart, ReportsEachOfTheDriversErrorsAsWeDo) {
  expect_the_same([](const Functions& cuda) {
    for (int result = 0; result < 1000; ++result) {
      if ((result > 8 && result < 100) || result == 127) continue;  // the runtime's own numbers
      call_driver("fake_cuda_set_work_result", result);
      std::cerr << result << " is ";
      show(cuda.DeviceSynchronize());
    }
  });
}

TEST_P(RealCudart, KeepsTheLastErrorAsWeDo) {
  expect_the_same([](const Functions& cuda) {
    show(cuda.SetDevice(9));
    show(cuda.Free(nullptr));
    call_driver("fake_cuda_set_work_result", 600);
    show(cuda.StreamQuery(nullptr));
    show(cuda.PeekAtLastError());
    for (int i = 0; i < 2; ++i) show(cuda.GetLastError());
    call_driver("fake_cuda_set_work_result", 700);
    cuda.StreamAddCallback(
        nullptr, [](Stream, Status status, void*) { show(status); }, nullptr, 0);
  });
}

// Each kind of symbol is registered with its name in one argument, and nonsense in the other.
TEST_P(RealCudart, ReadsEachNameFromTheArgumentThatWeRead) {
  for (const bool is_third : {true, false}) {
    const auto body = [is_third](const Functions& cuda) {
      static PtxBinary code(
          ".global .u32 plain;\n.global .attribute(.managed) .u32 managed;\n"
          ".global .texref texture;\n.global .surfref surface;\n.visible .entry kernel()\n{}\n");
      const auto third = [is_third](const char* name) { return is_third ? name : "::other"; };
      const auto fourth = [is_third](const char* name) { return is_third ? "::other" : name; };
      static int kernel, plain;
      static void* managed;
      static TextureReference texture;
      static SurfaceReference surface;
      void** binary = cuda.RegisterFatBinary(code.wrapper());
      cuda.RegisterFunction(binary, &kernel, third("kernel"), fourth("kernel"), -1, nullptr,
                            nullptr, nullptr, nullptr, nullptr);
      cuda.RegisterVar(binary, &plain, third("plain"), fourth("plain"), 0, 4, 0, 0);
      cuda.RegisterManagedVar(binary, &managed, third("managed"), fourth("managed"), 0, 4, 0, 0);
      cuda.RegisterTexture(binary, &texture, third("texture"), fourth("texture"), 1, 0, 0);
      cuda.RegisterSurface(binary, &surface, third("surface"), fourth("surface"), 1, 0);
      cuda.RegisterFatBinaryEnd(binary);

      void* address = nullptr;
      const TextureReference* found_texture = nullptr;
      const SurfaceReference* found_surface = nullptr;
      std::cerr << +cuda.InitModule(binary) << (managed != nullptr ? " shown\n" : " absent\n");
      show(cuda.FuncSetCacheConfig(&kernel, 0));
      show(cuda.GetSymbolAddress(&address, &plain));
      show(cuda.GetTextureReference(&found_texture, &texture));
      show(cuda.GetSurfaceReference(&found_surface, &surface));
      show(cuda.GetLastError());
      show(cuda.UnbindTexture(&texture));
    };
    expect_the_same(body, {{"FAKE_CUDA_DETAILED", "1"}});
  }
}

TEST_P(RealCudart, FailsWithoutAGpuAsWeDo) {
  expect_the_same(
      [](const Functions& cuda) {
        int number = 0;
        show(cuda.GetDeviceCount(&number));
        show(cuda.SetDevice(0));
        show(cuda.Free(nullptr));
        show(cuda.DeviceReset());
        show(cuda.DriverGetVersion(&number));
      },
      {{"FAKE_CUDA_GPUS", "none"}});
}

TEST_P(RealCudart, ChoosesContextsAsWeDo) {
  expect_the_same([](const Functions& cuda) {
    const auto show_context = [&cuda](Status status) {
      Context context = nullptr;
      int device = -1;
      unsigned flags = 0;
      call_driver("cuCtxGetCurrent", &context);
      cuda.GetDevice(&device);
      cuda.GetDeviceFlags(&flags);
      std::cerr << context << " on " << device << " with " << flags << ": ";
      show(status);
    };
    int order[] = {1, 0, 5};
    show_context(cuda.SetValidDevices(order + 1, 2));
    show_context(cuda.SetValidDevices(order, 2));
    show_context(cuda.Free(nullptr));
    show_context(cuda.SetDevice(0));
    for (const unsigned flags : {3U, 32U, 4U}) show_context(cuda.SetDeviceFlags(flags));
    show_context(cuda.DeviceReset());
    Context own = nullptr;
    call_driver("cuCtxCreate_v2", &own, 0, 1);
    show_context(cuda.Free(nullptr));
    show_context(cuda.SetDeviceFlags(0));
    show_context(cuda.DeviceReset());
    show_context(cuda.SetDevice(1));
  });
}

TEST_P(RealCudart, ResetsWhatWeReset) {
  expect_the_same([](const Functions& cuda) {
    start_driver();
    const ContextStorage* storage = nullptr;
    call_driver("cuGetExportTable", &storage, ContextStorage::kIdentifier);
    const auto reset = [&] { show(cuda.DeviceReset()); };
    const auto watch = [&] {
      storage->put(nullptr, nullptr, nullptr,
                   [](Context, void*, void*) { std::cerr << "ended\n"; });
    };
    watch();
    reset();  // as the runtime's first call
    cuda.Free(nullptr);
    watch();
    std::thread(reset).join();  // without a context
    reset();
  });
}

TEST_P(RealCudart, AnswersRandomCallsAsWeDo) {
  expect_the_same_transcripts(GetParam(), folder(), true, 4, 1500);
}

}  // namespace
}  // namespace cudnn_shim::cudart
