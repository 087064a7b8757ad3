// The real old runtimes over the fake driver, which tells what it is asked to load.
#include <thread>

#include "support/text.h"
#include "tests/fakes/driver_modules.h"
#include "tests/harness/devices.h"
#include "tests/shim/jit/old_runtime.h"
#include "tests/shim/jit/samples.h"

namespace cudnn_shim::test {
namespace {

using testing::StartsWith;

std::string driver_events() {
  std::string events;
  reinterpret_cast<void (*)(std::string*)>(
      dlsym(dlopen(kDriverSoname, RTLD_NOW), "fake_cuda_take_events"))(&events);
  return events;
}

class Jit : public RealLibraryTest, public testing::WithParamInterface<std::string> {
 protected:
  static std::string with_runtime(Variables variables,
                                  const std::function<void(const OldRuntime&)>& body) {
    variables.insert(
        {{"LD_PRELOAD", hook_file(kJitLibrary)}, {"LD_LIBRARY_PATH", fake_driver_folder()}});
    return restarted(variables, [&body] { body(OldRuntime(GetParam())); });
  }

  static void expect_eager_loading(const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    module.result_of("plain");
    EXPECT_EQ(
        driver_events(),
        "load add_at first_factor increment plain read_counter second_factor\nlaunch plain\n");
  }
};
INSTANTIATE_TEST_SUITE_P(Runtime, Jit, testing::Values("9.2", "10.0", "10.2"));

TEST_P(Jit, LoadsAKernelAtItsFirstUseAndConstantMemoryAtTheStart) {
  EXPECT_EQ(with_runtime(
                {},
                [](const OldRuntime& runtime) {
                  RegisteredModule module(runtime, samples::kVariables);
                  runtime.must("cudaFree", nullptr);
                  EXPECT_EQ(driver_events(), "load first_factor second_factor\n");
                  for (const char* kernel : {"increment", "increment", "second_factor"})
                    module.result_of(kernel);
                  EXPECT_EQ(
                      driver_events(),
                      "load increment\nlaunch increment\nlaunch increment\nlaunch second_factor\n");
                  std::array<int, 32> attributes{};
                  runtime.must("cudaFuncGetAttributes", attributes.data(), module["plain"]);
                  runtime.must("cudaFuncSetCacheConfig", module["add_at"], 1);
                  EXPECT_EQ(driver_events(), "load plain\nload add_at\n");
                }),
            "");
}

TEST_P(Jit, GivesVariablesTheirValuesWithoutCompiling) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    EXPECT_EQ(module.read<int>("counter"), 40);
    EXPECT_EQ(module.read<int>("unused_constant"), 11);
    EXPECT_EQ(module.read<int>("unused", 2), 3);
    module.write("counter", 41);
    EXPECT_EQ(module.read<int>("counter"), 41);
    EXPECT_EQ(driver_events(), "load first_factor second_factor\n");
  });
}

TEST_P(Jit, FillsAVariableThatHoldsAddressesBeforeItsOwnIsKnown) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kFunctionPointers);
    std::uint64_t* chosen = nullptr;
    runtime.must("cudaGetSymbolAddress", &chosen, module["chosen"]);
    EXPECT_EQ(*chosen, fake::kFunctionAddress);
    module.result_of("call_given");
    EXPECT_EQ(driver_events(),
              "load call_chosen call_given call_virtual construct\nlaunch call_given\n");
  });
}

TEST_P(Jit, LeavesNcclsTableUntilOneOfItsKernelsRuns) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime,
                            kPtxHeader + samples::function(".func (.param .b32 value) sum", "") +
                                ".global .align 8 .u64 ncclFuncs[1] = {sum};\n" +
                                samples::kernel("reduce", "ld.global.u64 %address, [ncclFuncs];\n" +
                                                              samples::kCallAtAddress));
    runtime.must("cudaFree", nullptr);
    EXPECT_EQ(driver_events(), "");
    module.result_of("reduce");
    EXPECT_EQ(module.read<std::uint64_t>("ncclFuncs"), fake::kFunctionAddress);
  });
}

TEST_P(Jit, NamesAKernelThatTheCodeLacks) {
  const std::string log =
      with_runtime({{"CUDNN_SHIM_UNFIT", "allow"}}, [](const OldRuntime& runtime) {
        RegisteredModule module(runtime,
                                kPtxHeader + "// .entry _Z4lostPi()\n" + samples::kernel("a", ""));
        EXPECT_NE(module.launch("_Z4lostPi", nullptr), 0);
      });
  EXPECT_THAT(log, HasSubstr("the kernel lost(int*), which is not in its code"));
}

TEST_P(Jit, KeepsWhatTheHostWroteBeforeTheFunctionsWereLoaded) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kFunctionPointers);
    module.write("chosen", std::uint64_t{0});
    module.result_of("call_given");
    EXPECT_EQ(module.read<std::uint64_t>("chosen"), 0U);
  });
}

TEST_P(Jit, LinksOnlyWhatIsUsedOfRelocatableCode) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kRelocatable);
    EXPECT_EQ(module.read<int>("total"), 30);
    module.result_of("call_other");
    EXPECT_EQ(driver_events(), "load call_step\nload call_other\nlaunch call_other\n");
  });
}

TEST_P(Jit, LoadsWholeAndLateWhatItCannotCut) {
  const std::string log = with_runtime({{"CUDNN_SHIM_LOG", "info"}}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, kPtxHeader + samples::kernel("a", "") +
                                         samples::kernel("b", "") + ".section .debug_info {}\n");
    runtime.must("cudaFree", nullptr);
    EXPECT_EQ(driver_events(), "");
    for (const char* kernel : {"a", "b"}) module.result_of(kernel);
    EXPECT_EQ(driver_events(), "load a b\nlaunch a\nlaunch b\n");
  });
  EXPECT_EQ(occurrences(log, "is compiled whole, because it has the statement .section"), 1U)
      << log;
}

TEST_P(Jit, PassesAFailureOnAndTriesAgain) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kPlain);
    runtime.must("cudaFree", nullptr);
    setenv("FAKE_CUDA_COMPILE", "2", 1);
    EXPECT_EQ(module.launch("plain", nullptr), 2);
    unsetenv("FAKE_CUDA_COMPILE");
    EXPECT_EQ(module.launch("plain", nullptr), 0);
  });
}

TEST_P(Jit, NeverTouchesMachineCodeThatFits) {
  with_runtime({{"FAKE_CUDA_GPUS", "7.5"}}, [](const OldRuntime& runtime) {
    const RegisteredModule module(runtime, samples::kFunctionPointers,
                                  machine_code_image("code", 70));
    runtime.must("cudaFree", nullptr);
    EXPECT_EQ(driver_events(), "load call_chosen call_given call_virtual construct plain\n");
  });
}

TEST_P(Jit, IsTurnedOffBySetting) {
  EXPECT_EQ(with_runtime({{"CUDNN_SHIM_JIT", "eager"}}, expect_eager_loading), "");
}

TEST_P(Jit, StepsAsideForATableThatItDoesNotKnow) {
  const std::string log = with_runtime({{"FAKE_CUDA_TABLE_BYTES", "83"}}, expect_eager_loading);
  EXPECT_EQ(occurrences(log, "compiles all of its PTX at the start"), 1U) << log;
}

TEST_P(Jit, WorksBesideTheMask) {
  const Path mask = hook_file(kMaskLibrary);
  with_runtime({{"LD_PRELOAD", hook_file(kJitLibrary).string() + ":" + mask.string()},
                {"CUDNN_SHIM_REPORT_CC", "7.0"}},
               [](const OldRuntime& runtime) {
                 RegisteredModule module(runtime, samples::kPlain);
                 module.result_of("plain");
                 EXPECT_EQ(driver_events(), "load plain\nlaunch plain\n");
                 int major = 0;
                 runtime.must("cudaDeviceGetAttribute", &major, device_attribute::kCapabilityMajor,
                              0);
                 EXPECT_EQ(major, 7);
               });
}

TEST_P(Jit, LoadsOnceForRacingThreadsAndOnceForEachGpu) {
  with_runtime({{"FAKE_CUDA_GPUS", "9.0,8.0"}}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kPlain);
    // The runtime publishes its own first state in a way that TSan cannot see. This loads nothing.
    runtime.must("cudaSetDevice", 0);
    EXPECT_EQ(driver_events(), "");
    {
      std::vector<std::jthread> threads;
      threads.reserve(16);
      for (int i = 0; i < 16; ++i) {
        threads.emplace_back([&, i] {
          runtime.must("cudaSetDevice", i % 2);
          EXPECT_EQ(module.launch("plain", nullptr), 0);
        });
      }
    }
    const std::string events = driver_events();
    EXPECT_EQ(occurrences(events, "load plain"), 2U);
    EXPECT_EQ(occurrences(events, "launch plain"), 16U);
  });
}

TEST_P(Jit, StartsAfreshAfterAReset) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    module.write("counter", 41);
    module.result_of("increment");
    runtime.must("cudaDeviceReset");
    driver_events();
    EXPECT_EQ(module.read<int>("counter"), 40);
    module.result_of("increment");
    EXPECT_THAT(driver_events(), HasSubstr("load increment\n"));
  });
}

TEST_P(Jit, ReleasesAllOfAPluginThatIsUnloaded) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule staying(runtime, samples::kReferences);
    staying.result_of("plain");
    const int allocations = fake_device_allocations();
    driver_events();
    RegisteredModule(runtime, samples::kVariables).result_of("increment");
    staying.result_of("plain");
    const std::string events = driver_events();
    EXPECT_EQ(occurrences(events, "unload"), 2U) << events;
    EXPECT_EQ(fake_device_allocations(), allocations);
  });
}

TEST_P(Jit, WorksInAChildThatWasForkedBeforeTheFirstUse) {
  with_runtime({}, [](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kPlain);
    in_child({}, [&module] {
      module.result_of("plain");
      EXPECT_THAT(driver_events(), StartsWith("load plain\n"));
    });
    module.result_of("plain");
    EXPECT_THAT(driver_events(), StartsWith("load plain\n"));
  });
}

using SlowJit = RealLibraryTest;

TEST_F(SlowJit, SaysWhatIsBeingCompiled) {
  const Variables variables = {{"LD_PRELOAD", hook_file(kJitLibrary)},
                               {"LD_LIBRARY_PATH", fake_driver_folder()},
                               {"FAKE_CUDA_SECONDS", "6"}};
  const std::string log = restarted(variables, [] {
    const OldRuntime runtime("10.0");
    RegisteredModule(runtime, kPtxHeader + samples::kernel("_Z4slowPi", "")).result_of("_Z4slowPi");
  });
  EXPECT_THAT(log, HasSubstr("compiling slow(int*) in "));
}

using JitAndANewRuntime = RealLibraryTest;

TEST_F(JitAndANewRuntime, LeaveTheDriversTableAlone) {
  restarted(
      {{"LD_PRELOAD", hook_file(kJitLibrary)}, {"LD_LIBRARY_PATH", fake_driver_folder()}}, [] {
        void* driver = dlopen(kDriverSoname, RTLD_NOW);
        const auto table_after = [driver](std::initializer_list<const char*> names) {
          const auto get =
              reinterpret_cast<int (*)(void**, const char*)>(dlsym(driver, "cuGetExportTable"));
          for (const char* name : names) EXPECT_NE(dlsym(driver, name), nullptr);
          void* table = nullptr;
          get(&table, "\x6B\xD5\xFB\x6C\x5B\xF4\xE7\x4A\x89\x87\xD9\x39\x12\xFD\x9D\xF9");
          return table;
        };
        void* drivers = table_after({});
        EXPECT_EQ(table_after({"cuMemAllocAsync", "cuLaunchKernel"}), drivers);
        EXPECT_NE(table_after({"cuLaunchKernel"}), drivers);
      });
}

// The fake driver refuses a handle that is not its own.
class JitAndARevealedKernel : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(From, JitAndARevealedKernel,
                         testing::Values("revealing_runtime", "revealing_program"));

TEST_P(JitAndARevealedKernel, GiveTheDriverItsOwnHandle) {
  restarted(
      {{"LD_PRELOAD", hook_file(kJitLibrary)}, {"LD_LIBRARY_PATH", fake_driver_folder()}}, [] {
        start_driver();
        dlopen(kDriverSoname, RTLD_NOW | RTLD_GLOBAL);
        const Path file = build_folder() / "tests/shim/jit" / concat("lib", GetParam(), ".so");
        void* runtime = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
        ASSERT_NE(runtime, nullptr) << dlerror();
        const auto launch = reinterpret_cast<decltype(Driver::cuLaunchKernel)>(
            dlsym(RTLD_DEFAULT, "cuLaunchKernel"));
        EmbeddedCode code(fat_binary(ptx_image(samples::kPlain)));
        const bool is_inside = std::string_view(GetParam()).ends_with("program");
        for (void* scope : {runtime, RTLD_DEFAULT}) {
          void* function = nullptr;
          const auto reveal = reinterpret_cast<int (*)(void**, void*)>(
              dlsym(scope, is_inside ? "reveal_from_inside" : "cudaGetFuncBySymbol"));
          ASSERT_EQ(reveal(&function, code.wrapper()), 0);
          EXPECT_EQ(launch(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), 0);
          EXPECT_EQ(driver_events(),
                    is_inside ? "load other plain\nlaunch plain\n" : "load plain\nlaunch plain\n");
        }
      });
}

}  // namespace
}  // namespace cudnn_shim::test
