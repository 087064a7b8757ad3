// The shim over the fake driver, in what no real runtime that we have can show.
#include <array>
#include <thread>

#include "symbols/cudart/driver_api.h"
#include "tests/shim/cudart/program.h"

namespace cudnn_shim::cudart {
namespace {

using namespace test;

std::string with_runtime(int generation, const std::function<void(const Functions&)>& body,
                         Variables variables = {}) {
  variables.emplace("FAKE_CUDA_DETAILED", "1");
  return in_child(variables, [&] {
    load_fake_driver();
    body(open_runtime(generation));
  });
}

int launch(const Functions& cuda, const void* kernel) {
  return static_cast<int>(cuda.LaunchKernel(kernel, {}, {}, nullptr, 0, nullptr));
}

size_t loads_since() {
  return occurrences(told_by_fake("fake_cuda_take_events"), "load accumulate");
}

TEST(Cudart, RegistersCodeWithoutLoadingAnything) {
  in_child({{"LD_LIBRARY_PATH", fake_driver_folder()}}, [] {
    const Functions cuda = open_runtime(80);
    const std::string before = read_file("/proc/self/maps");
    cuda.UnregisterFatBinary(Program(cuda).handle);
    EXPECT_EQ(occurrences(read_file("/proc/self/maps"), ".so"), occurrences(before, ".so"));
  });
}

TEST(Cudart, LoadsABinaryOnceInEachContextThatUsesIt) {
  with_runtime(75,
               [](const Functions& cuda) {
                 const Program program(cuda);
                 const ManagedProgram unused(cuda);
                 const auto loads_for_launch = [&] {
                   EXPECT_EQ(launch(cuda, &program.paint) + launch(cuda, &program.accumulate), 0);
                   return loads_since();
                 };
                 cuda.Free(nullptr);
                 EXPECT_EQ(told_by_fake("fake_cuda_take_events"), "");
                 EXPECT_EQ(loads_for_launch(), 1U);
                 cuda.SetDevice(1);
                 EXPECT_EQ(loads_for_launch(), 1U);
                 cuda.DeviceReset();
                 EXPECT_EQ(loads_for_launch(), 1U);
                 cuda.SetDevice(0);
                 EXPECT_EQ(loads_for_launch(), 0U);
                 call_driver("cuDevicePrimaryCtxReset", 0);
                 EXPECT_EQ(loads_for_launch(), 1U);
                 // The second of these has the handle of the first.
                 for (int i = 0; i < 2; ++i) {
                   Context own = nullptr;
                   call_driver("cuCtxCreate_v2", &own, 0, 0);
                   EXPECT_EQ(loads_for_launch(), 1U);
                   call_driver("cuCtxDestroy_v2", own);
                 }
               },
               {{"FAKE_CUDA_GPUS", "9.0,9.0"}});
}

TEST(Cudart, LoadsAllAtTheStartAndBeforeALaunchWhenEager) {
  with_runtime(101,
               [](const Functions& cuda) {
                 const Program program(cuda);
                 cuda.Free(nullptr);
                 EXPECT_EQ(loads_since(), 1U);
                 const ManagedProgram plugin(cuda);
                 EXPECT_EQ(launch(cuda, &program.paint) + launch(cuda, &program.paint), 0);
                 EXPECT_EQ(told_by_fake("fake_cuda_take_events"),
                           "load _ZN5tally9incrementILi1EEEvv\nlaunch paint\nlaunch paint\n");
               },
               {{"CUDNN_SHIM_JIT", "eager"}});
}

TEST(Cudart, MindsNoUnusedCodeThatCannotBeLoadedWhenEager) {
  EXPECT_EQ(with_runtime(101,
                         [](const Functions& cuda) {
                           const Program program(cuda);
                           EXPECT_EQ(cuda.Free(nullptr), Status::kSuccess);
                         },
                         {{"CUDNN_SHIM_JIT", "eager"}, {"FAKE_CUDA_COMPILE", "209"}}),
            "");
}

TEST(Cudart, ForgetsAPluginThatIsUnloaded) {
  with_runtime(90, [](const Functions& cuda) {
    Program plugin(cuda);
    const Program other(cuda);
    cuda.RegisterFunction(other.handle, &plugin.paint, "accumulate", "accumulate", -1, nullptr,
                          nullptr, nullptr, nullptr, nullptr);
    EXPECT_EQ(launch(cuda, &plugin.paint) + launch(cuda, &plugin.accumulate), 0);
    EXPECT_EQ(*plugin.handle, plugin.code.wrapper());
    cuda.UnregisterFatBinary(plugin.handle);
    told_by_fake("fake_cuda_take_events");
    EXPECT_EQ(launch(cuda, &plugin.accumulate), 8);
    EXPECT_EQ(launch(cuda, &plugin.paint), 0);
    EXPECT_THAT(told_by_fake("fake_cuda_take_events"),
                testing::AllOf(HasSubstr("unload\n"), HasSubstr("launch accumulate")));
  });
}

// The real runtimes overwrite whatever lies behind it.
TEST(Cudart, RefusesACopyPastTheEndOfAVariable) {
  with_runtime(102, [](const Functions& cuda) {
    const Program program(cuda);
    const auto copy_at = [&](size_t offset) {
      return cuda.MemcpyToSymbol(program.table, "word", 4, offset, CopyKind::kDefault);
    };
    EXPECT_EQ(copy_at(sizeof(program.table) - 4), Status::kSuccess);
    EXPECT_EQ(copy_at(sizeof(program.table) - 3), Status::kInvalidValue);
    EXPECT_EQ(copy_at(SIZE_MAX), Status::kInvalidValue);
  });
}

TEST(Cudart, SaysOnceWhichKernelCannotBeLoaded) {
  const std::string log = with_runtime(100,
                                       [](const Functions& cuda) {
                                         const Program program(cuda);
                                         for (int i = 0; i < 2; ++i)
                                           EXPECT_EQ(launch(cuda, &program.paint), 48);
                                       },
                                       {{"FAKE_CUDA_COMPILE", "209"}});
  EXPECT_EQ(occurrences(log, "cannot load the GPU code of paint"), 1U) << log;
}

TEST(Cudart, BindsTexturesAndSurfacesByTheirMangledNames) {
  with_runtime(102, [](const Functions& cuda) {
    const Program program(cuda);
    Array array = nullptr;
    ASSERT_EQ(cuda.MallocArray(&array, &program.plane.format, 8, 8, 2), Status::kSuccess);
    for (const TextureReference* texture : {&program.line, &program.plane})
      EXPECT_EQ(cuda.BindTextureToArray(texture, array, &texture->format), Status::kSuccess);
    EXPECT_EQ(cuda.BindSurfaceToArray(&program.canvas, array, &program.canvas.format),
              Status::kSuccess);
  });
}

TEST(Cudart, NamesOnceEachSymbolThatTheCodeLacks) {
  const std::string log = with_runtime(100, [](const Functions& cuda) {
    const Program program(cuda);
    const int variable = 0;
    const TextureReference texture{};
    const SurfaceReference surface{};
    cuda.RegisterVar(program.handle, &variable, "lost", "lost", 0, sizeof(variable), 0, 0);
    cuda.RegisterTexture(program.handle, &texture, "gone", "::gone", 1, 0, 0);
    cuda.RegisterSurface(program.handle, &surface, "away", "::away", 1, 0);
    for (int i = 0; i < 2; ++i) {
      size_t bytes = 0;
      EXPECT_EQ(launch(cuda, &program.absent), 8);
      EXPECT_EQ(cuda.GetSymbolSize(&bytes, &variable), Status{13});
      EXPECT_EQ(cuda.UnbindTexture(&texture), Status{18});
      EXPECT_EQ(cuda.BindSurfaceToArray(&surface, nullptr, nullptr), Status{37});
    }
  });
  for (const char* symbol : {"kernel absent,", "variable lost,", "texture gone,", "surface away,"})
    EXPECT_EQ(occurrences(log, symbol), 1U) << log;
}

TEST(Cudart, RefusesADriverThatLacksItsLoader) {
  with_runtime(
      80, [](const Functions& cuda) { EXPECT_EQ(cuda.Free(nullptr), Status::kInsufficientDriver); },
      {{"FAKE_CUDA_TABLE_BYTES", "48"}});
}

TEST(Cudart, RefusesASecondCopyOfAManagedVariable) {
  const std::string log = with_runtime(102,
                                       [](const Functions& cuda) {
                                         const ManagedProgram program(cuda);
                                         ASSERT_EQ(cuda.InitModule(program.handle), 1);
                                         EXPECT_EQ(*program.counter, 7U);
                                         cuda.SetDevice(1);
                                         EXPECT_EQ(launch(cuda, &program.increment), 801);
                                       },
                                       {{"FAKE_CUDA_GPUS", "9.0,9.0"}});
  EXPECT_THAT(log, HasSubstr("__managed__ variable _ZN5tally7counterE"));
}

TEST(Cudart, NamesEachUnsupportedFunctionOnce) {
  std::vector<FunctionId> unsupported;
  const FunctionTable& table = table_of(kLibrary);
  for (const FunctionRow& row : table.rows) {
    if (row.route == Route::kUnsupported && row.exists_in(100))
      unsupported.push_back(table.id_of(row));
  }
  ASSERT_FALSE(unsupported.empty());
  const std::string log = with_runtime(100, [&](const Functions& cuda) {
    for (const FunctionId id : unsupported) {
      for (int i = 0; i < 2; ++i) EXPECT_EQ(cuda.call<int>(id), 71);
      EXPECT_EQ(cuda.GetLastError(), Status{71});
    }
  });
  for (const FunctionId id : unsupported)
    EXPECT_EQ(occurrences(log, row_of(id).name + std::string(";")), 1U);
}

TEST(Cudart, WritesEachReleasesStructuresAndNoMore) {
  const auto bytes_written = [](const std::function<void(void*)>& write) {
    alignas(8) std::array<char, 1024> bytes{};
    bytes.fill('?');
    write(bytes.data());
    return std::string_view(bytes.data(), bytes.size()).find_last_not_of('?') + 1;
  };
  for (const std::array<size_t, 3> sizes : {std::array<size_t, 3>{75, 632, 44},
                                            {80, 648, 44},
                                            {90, 672, 52},
                                            {91, 672, 52},
                                            {92, 680, 52},
                                            {101, 712, 52}}) {
    with_runtime(static_cast<int>(sizes[0]), [&](const Functions& cuda) {
      const Program program(cuda);
      EXPECT_EQ(bytes_written([&](void* to) { cuda.GetDeviceProperties(to, 0); }), sizes[1]);
      EXPECT_EQ(bytes_written([&](void* to) {
                  cuda.FuncGetAttributes(static_cast<FunctionAttributes*>(to), &program.paint);
                }),
                sizes[2]);
    });
  }
}

TEST(Cudart, ReadsATextureDescriptionWithoutABorderColorFor75) {
  with_runtime(75, [](const Functions& cuda) {
    const Resource resource{ResourceKind::kLinear, nullptr, {{8}, ChannelKind::kSigned}, 1, 0, 0};
    const OldTextureDescription given{{1, 2, 3}, 1, 1, 0, 1, {4, 1, 0.5F, 1, 2}};
    uint64_t object = 0;
    ASSERT_EQ(cuda.CreateTextureObject(&object, &resource, &given, nullptr), Status::kSuccess);
    DriverTexture held{};
    call_driver("cuTexObjectGetTextureDesc", &held, object);
    EXPECT_EQ(held.flags, texture_flag::kNormalizedCoordinates);
    EXPECT_EQ(held.mipmaps.highest_level, 2);
    EXPECT_THAT(held.border_color, testing::Each(0));
    OldTextureDescription told{};
    cuda.GetTextureObjectTextureDesc(&told, object);
    EXPECT_EQ(told.has_normalized_coordinates, 1);
    EXPECT_EQ(told.mipmaps.most_anisotropy, 4U);
  });
}

TEST(Cudart, GivesRacingThreadsOneVariableAndErrorsOfTheirOwn) {
  with_runtime(80, [](const Functions& cuda) {
    const Program program(cuda);
    std::array<void*, 8> addresses{};
    std::vector<std::thread> threads;
    threads.reserve(addresses.size());
    for (void*& address : addresses) {
      threads.emplace_back([&] {
        EXPECT_EQ(cuda.GetSymbolAddress(&address, program.table), Status::kSuccess);
        cuda.ConfigureCall({}, {}, 0, nullptr);
        EXPECT_EQ(cuda.Launch(&program.paint), Status::kSuccess);
        EXPECT_EQ(cuda.Launch(&program.paint), Status{1});
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_THAT(addresses, testing::Each(addresses[0]));
    EXPECT_EQ(cuda.GetLastError(), Status::kSuccess);
  });
}

TEST(Cudart, ServesAChildThatWasForkedBeforeTheFirstCallAndItsExitHandlers) {
  with_runtime(80, [](const Functions& opened) {
    static const Functions* const cuda = &opened;
    static const Program* const program = new Program(opened);
    const std::string said = in_child({}, [] {
      std::atexit([] {
        cuda->ConfigureCall({}, {}, 0, nullptr);
        std::fprintf(stderr, "launched with %d", static_cast<int>(cuda->Launch(&program->paint)));
        _exit(0);
      });
      cuda->ConfigureCall({}, {}, 0, nullptr);
      cuda->Launch(&program->paint);
      std::exit(1);
    });
    EXPECT_EQ(said, "launched with 0");
  });
}

}  // namespace
}  // namespace cudnn_shim::cudart
