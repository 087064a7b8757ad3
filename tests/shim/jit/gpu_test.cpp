// Each test must pass with eager loading too, which is what defines the meaning.
#include <thread>

#include "support/text.h"
#include "symbols/cudart/types.h"
#include "tests/harness/devices.h"
#include "tests/shim/jit/dead_kernels.h"
#include "tests/shim/jit/old_runtime.h"
#include "tests/shim/jit/samples.h"

namespace cudnn_shim::test {
namespace {

using RuntimeAndMode = std::tuple<std::string, std::string>;

std::string assembled_for_turing(const std::vector<std::string>& objects) {
  const ScratchFolder folder;
  const Path cubin = folder.path() / "linked.cubin";
  std::vector<std::string> link{"nvlink", "-arch=sm_75", "-o", cubin};
  for (const std::string& object : objects) {
    const Path source = folder.path() / concat(link.size(), ".ptx");
    write_file(source, ".version 6.3\n.target sm_75\n.address_size 64\n" +
                           object.substr(kPtxHeader.size()));
    link.push_back(objects.size() == 1 ? cubin : folder.path() / concat(link.size(), ".cubin"));
    std::vector<std::string> command{"ptxas", "-arch=sm_75", source, "-o", link.back()};
    if (objects.size() > 1) command.emplace_back("-c");
    EXPECT_EQ(run_program(command).status, 0);
  }
  EXPECT_EQ(objects.size() > 1 ? run_program(link).status : 0, 0);
  return read_file(cubin);
}

class GpuJit : public GpuTest, public testing::WithParamInterface<RuntimeAndMode> {
 protected:
  void SetUp() override {
    if (old_runtime_file(version()).empty())
      GTEST_SKIP() << "needs old runtimes: run packaging/install-real-cudnn.sh";
    GpuTest::SetUp();
    if (!IsSkipped() && mode() == "lifted" && run_program({"ptxas", "--version"}).status != 0)
      GTEST_SKIP() << "needs a toolkit's ptxas, nvlink and nvdisasm on the PATH";
  }

  static std::string version() { return std::get<0>(GetParam()); }
  static std::string mode() { return std::get<1>(GetParam()); }

  static void with_runtime(const std::function<void(const OldRuntime&)>& body) {
    const Variables variables = {{"LD_PRELOAD", hook_file(kJitLibrary)},
                                 {"CUDNN_SHIM_JIT", mode() == "eager" ? "eager" : "lazy"},
                                 {"CUDNN_SHIM_LOG", "debug"},
                                 {"XDG_DATA_HOME", build_folder() / "real-cudnn"}};
    const std::string log = restarted(variables, [&body] {
      if (mode() == "lifted") compile_for_turing = assembled_for_turing;
      body(OldRuntime(version()));
    });
    EXPECT_EQ(log.find("loaded ") != std::string::npos, mode() != "eager") << log;
    EXPECT_THAT(log, testing::Not(HasSubstr("whole")));
  }
};
INSTANTIATE_TEST_SUITE_P(Runtime, GpuJit,
                         testing::Combine(testing::Values("9.2", "10.0", "10.2"),
                                          testing::Values("lazy", "eager", "lifted")));

class GpuDeadKernels : public GpuTest {};

TEST_F(GpuDeadKernels, StopTheProgramAtTheirLaunchUnderEveryRuntime) {
  if (real_cudnn_folder("cuda13").empty())
    GTEST_SKIP() << "needs NVIDIA's runtimes: run packaging/install-real-cudnn.sh";
  // A name alone is the runtime shim.
  for (const Path& runtime :
       {old_runtime_file("9.2"), old_runtime_file("10.2"), Path("libcudart.so.8.0"),
        real_cudnn_folder("cuda11") / "libcudart.so.11.0",
        real_cudnn_folder("cuda12") / "libcudart.so.12",
        real_cudnn_folder("cuda13") / "libcudart.so.13"}) {
    for (const char* loading : {"LAZY", "EAGER"})
      expect_stop_at_dead_kernel(runtime, {{"CUDA_MODULE_LOADING", loading}});
  }
}

TEST_P(GpuJit, VariablesExistOnceWithTheirInitialValues) {
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    void* address = nullptr;
    size_t size = 0;
    runtime.must("cudaGetSymbolAddress", &address, module["counter"]);
    runtime.must("cudaGetSymbolSize", &size, module["unused"]);
    EXPECT_EQ(size, 6U);
    EXPECT_EQ(module.result_of("add_at", address), 40U);
    EXPECT_EQ(module.result_of("increment"), 140U);
    EXPECT_EQ(module.result_of("read_counter"), 141U);
    module.write("counter", 7);
    EXPECT_EQ(module.result_of("increment"), 7U);
    EXPECT_EQ(module.read<int>("counter"), 8);
    EXPECT_EQ(module.read<int>("unused", 2), 3);
    EXPECT_EQ(module.read<int>("unused_constant"), 11);
    EXPECT_EQ(module.result_of("first_factor"), 7U);
    module.write("factors", 13, 4);
    EXPECT_EQ(module.result_of("second_factor"), 13U);
    EXPECT_EQ(module.result_of("plain"), 200U);
  });
}

TEST_P(GpuJit, FunctionPointersAndVirtualCallsCrossKernels) {
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kFunctionPointers);
    EXPECT_EQ(module.result_of("call_given", module.read<void*>("chosen")), 2U);
    void* object = runtime.allocate(8);
    module.result_of("construct", object);
    EXPECT_EQ(module.result_of("call_virtual", object), 1U);
    EXPECT_EQ(module.result_of("call_chosen"), 2U);
  });
}

// Each way is the first use of a module of its own.
TEST_P(GpuJit, AFunctionPointerHasItsValueHoweverItIsFirstReached) {
  with_runtime([](const OldRuntime& runtime) {
    constexpr size_t kBytes = sizeof(void*);
    RegisteredModule other(
        runtime,
        kPtxHeader +
            samples::kernel("fetch", "ld.u64 %address, [%input];\nst.u64 [%out], %address;\nret;"));
    const std::function<void(void*, void*)> ways[] = {
        [&](void* to, void* from) {
          runtime.must("cudaMemcpy2D", to, kBytes, from, kBytes, kBytes, size_t{1}, 3);
        },
        [&](void* to, void* from) {
          const cudart::Copy3d box{{nullptr, {}, {from, kBytes, kBytes, 1}},
                                   {nullptr, {}, {to, kBytes, kBytes, 1}},
                                   {kBytes, 1, 1},
                                   cudart::CopyKind::kDeviceToDevice};
          runtime.must("cudaMemcpy3D", &box);
        },
        [&](void* to, void* from) { runtime.must("cudaMemcpyPeer", to, 0, from, 0, kBytes); },
        [&](void* to, void* from) { EXPECT_EQ(other.launch("fetch", to, from), 0); }};
    for (const auto& copy : ways) {
      RegisteredModule module(runtime, samples::kFunctionPointers);
      void* variable = nullptr;
      void* place = runtime.allocate(kBytes);
      void* function = nullptr;
      runtime.must("cudaGetSymbolAddress", &variable, module["chosen"]);
      copy(place, variable);
      runtime.must("cudaMemcpy", &function, place, kBytes, 2);
      ASSERT_EQ(function, module.read<void*>("chosen"));
      EXPECT_EQ(module.result_of("call_given", function), 2U);
    }
    RegisteredModule module(runtime, samples::kFunctionPointers);
    void* variable = nullptr;
    runtime.must("cudaGetSymbolAddress", &variable, module["chosen"]);
    runtime.must("cudaMemset", variable, 0, kBytes);
    EXPECT_EQ(module.read<void*>("chosen"), nullptr);
  });
}

TEST_P(GpuJit, TexturesAndSurfacesAreBound) {
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kReferences);
    const int format[] = {32, 0, 0, 0, 1};
    const unsigned values[] = {10, 20, 30, 40};
    // A texture reference holds its format from the sixth word on, and a surface reference only
    // that.
    std::copy_n(format, 5, static_cast<int*>(module["picture"]) + 5);
    std::copy_n(format, 5, static_cast<int*>(module["canvas"]));
    void* memory = runtime.allocate(sizeof(values));
    runtime.must("cudaMemcpy", memory, values, sizeof(values), 1);
    runtime.must("cudaBindTexture", nullptr, module["picture"], memory, format, sizeof(values));
    EXPECT_EQ(module.result_of("fetch"), 30U);
    void* array = nullptr;
    runtime.must("cudaMallocArray", &array, format, size_t{4}, size_t{0}, 2);
    runtime.must("cudaBindSurfaceToArray", module["canvas"], array, format);
    module.result_of("paint");
    EXPECT_EQ(module.result_of("look"), 77U);
    EXPECT_EQ(module.result_of("plain"), 5U);
  });
}

TEST_P(GpuJit, RelocatableCodeIsLinked) {
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kRelocatable);
    EXPECT_EQ(module.result_of("call_other"), 30U);
    EXPECT_EQ(module.result_of("call_own"), 3U);
    EXPECT_EQ(module.result_of("read_total"), 31U);
    EXPECT_EQ(module.read<int>("total"), 31);
    EXPECT_EQ(module.result_of("call_step"), 8U);
  });
}

TEST_P(GpuJit, AttributesAndOccupancyAreTheKernelsOwn) {
  with_runtime([](const OldRuntime& runtime) {
    const std::string body =
        "st.volatile.shared.u32 [tile+8], %other;\nld.volatile.shared.u32 %result, [tile];";
    RegisteredModule module(runtime, kPtxHeader + ".shared .align 4 .b8 tile[40000];\n" +
                                         samples::kernel("large", body) +
                                         samples::kernel("small", "mov.u32 %result, 0;"));
    std::map<std::string, int> blocks;
    for (const auto& [kernel, shared_bytes] :
         std::map<std::string, size_t>{{"large", 40000}, {"small", 0}}) {
      std::array<size_t, 16> attributes{};
      runtime.must("cudaFuncGetAttributes", attributes.data(), module[kernel]);
      EXPECT_EQ(attributes[0], shared_bytes);
      runtime.must("cudaOccupancyMaxActiveBlocksPerMultiprocessor", &blocks[kernel], module[kernel],
                   64, size_t{0});
    }
    EXPECT_GT(blocks["large"], 0);
    EXPECT_GT(blocks["small"], blocks["large"]);
  });
}

TEST_P(GpuJit, ThreadsShareAContextsVariablesAndContextsDoNot) {
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    {
      std::array<std::jthread, 8> threads;
      for (std::jthread& thread : threads)
        thread = std::jthread([&module] { module.result_of("increment"); });
    }
    EXPECT_EQ(module.result_of("read_counter"), 48U);
    void* driver = dlopen(kDriverSoname, RTLD_NOW);
    Context other = nullptr;
    ASSERT_EQ(reinterpret_cast<int (*)(Context*, unsigned, int)>(dlsym(driver, "cuCtxCreate_v2"))(
                  &other, 0, 0),
              0);
    EXPECT_EQ(module.result_of("read_counter"), 40U);
    ASSERT_EQ(reinterpret_cast<int (*)(Context)>(dlsym(driver, "cuCtxDestroy_v2"))(other), 0);
    EXPECT_EQ(module.result_of("increment"), 48U);
  });
}

TEST_P(GpuJit, AResetAForkAndAnUnloadedPluginLeaveItWorking) {
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    in_child({}, [&module] { EXPECT_EQ(module.result_of("increment"), 40U); });
    for (int round = 0; round < 2; ++round) {
      EXPECT_EQ(module.result_of("increment"), 40U);
      in_child({}, [&module] { EXPECT_NE(module.launch("plain", nullptr), 0); });
      EXPECT_EQ(RegisteredModule(runtime, samples::kVariables).result_of("increment"), 40U);
      EXPECT_EQ(module.result_of("read_counter"), 41U);
      runtime.must("cudaDeviceReset");
    }
  });
}

TEST_P(GpuJit, AKernelsFirstUseMayBeInACapture) {
  if (version() == "9.2") GTEST_SKIP() << "graphs came with CUDA 10";
  with_runtime([](const OldRuntime& runtime) {
    RegisteredModule module(runtime, samples::kVariables);
    void* output = runtime.allocate(4);
    void* stream = nullptr;
    void* graph = nullptr;
    void* instance = nullptr;
    void* node = nullptr;
    size_t nodes = 1;
    runtime.must("cudaStreamCreate", &stream);
    runtime.must("cudaStreamBeginCapture", stream, 0);
    EXPECT_EQ(module.launch("increment", output, nullptr, stream), 0);
    runtime.must("cudaStreamEndCapture", stream, &graph);
    runtime.must("cudaGraphGetNodes", graph, &node, &nodes);
    std::array<void*, 16> description{};
    runtime.must("cudaGraphKernelNodeGetParams", node, description.data());
    EXPECT_EQ(description[0], module["increment"]);
    runtime.must("cudaGraphAddKernelNode", &node, graph, nullptr, size_t{0}, description.data());
    runtime.must("cudaGraphInstantiate", &instance, graph, nullptr, nullptr, size_t{0});
    runtime.must("cudaGraphLaunch", instance, stream);
    EXPECT_EQ(module.read<int>("counter"), 42);
  });
}

}  // namespace
}  // namespace cudnn_shim::test
