#include "tests/harness/devices.h"
#include "tests/shim/nvrtc/compiler.h"

namespace cudnn_shim::test {
namespace {

// A toolkit, the newest architecture that its NVRTC knows, and how the program reaches it.
using OldCompiler = std::tuple<std::pair<std::string, std::string>, Reach>;

class OldNvrtc : public RealLibraryTest, public testing::WithParamInterface<OldCompiler> {};
INSTANTIATE_TEST_SUITE_P(Toolkit, OldNvrtc,
                         testing::Combine(testing::Values(std::pair("cublas9.2", "70"),
                                                          std::pair("cublas10.0", "75"),
                                                          std::pair("cuda11", "90")),
                                          testing::Values(Reach::kByLookingUp, Reach::kByLinking)));

TEST_P(OldNvrtc, CompilesForAGpuThatItRejects) {
  const auto [toolkit, newest] = std::get<0>(GetParam());
  const auto compile = [file = nvrtc_of(toolkit)](const std::vector<const char*>& options) {
    return compile_with(file, std::get<1>(GetParam()), options);
  };
  restarted(
      {{"LD_PRELOAD", hook_file(kJitLibrary)}, {"LD_LIBRARY_PATH", real_cudnn_folder(toolkit)}},
      [&, newest = newest] {
        for (const char* option :
             {"-arch=compute_120", "--gpu-architecture=sm_120a", " -arch=sm_100"}) {
          const Compiled compiled = compile({"-DA=sm_120", option});
          EXPECT_EQ(compiled.status, 0) << option;
          EXPECT_THAT(compiled.ptx, HasSubstr(".target sm_61")) << option;
          const bool wants_machine_code = std::string_view(option).find("sm_") != std::string::npos;
          EXPECT_EQ(compiled.machine_code, wants_machine_code && newest == "90" ? compiled.ptx : "")
              << option;
        }
        EXPECT_THAT(compile({"-arch", "compute_120"}).ptx, HasSubstr(".target sm_61"));
        EXPECT_THAT(compile({"-arch=compute_52"}).ptx, HasSubstr(".target sm_52"));
        EXPECT_NE(compile({"-arch=compute_11"}).status, 0);
        if (newest == "90") {
          EXPECT_THAT(compile({"-arch=sm_86"}).machine_code, testing::StartsWith("\177ELF"));
        }
      });
  in_child({}, [&] { EXPECT_NE(compile({"-arch=compute_120"}).status, 0); });
}

class OldNvrtcTarget : public OldNvrtc {
 protected:
  static std::string newest() { return std::get<0>(GetParam()).second; }

  static void hooked(const std::function<void()>& body) {
    restarted({{"LD_PRELOAD", hook_file(kJitLibrary)},
               {"LD_LIBRARY_PATH", real_cudnn_folder(std::get<0>(GetParam()).first)}},
              body);
  }

  // The kernel is k<int>(T* p).
  static Compiled compile(const std::string& body) {
    return compile_with(nvrtc_of(std::get<0>(GetParam()).first), std::get<1>(GetParam()),
                        {"-arch=sm_120"},
                        "template <class T> __global__ void k(T* p) {\n" + body + "\n}", "k<int>");
  }

  static void expect_target(const std::string& target, const std::string& body) {
    const Compiled compiled = compile(body);
    EXPECT_EQ(compiled.status, 0) << body << compiled.log;
    EXPECT_THAT(compiled.ptx, HasSubstr(".target sm_" + target)) << body;
    EXPECT_THAT(compiled.log, testing::Not(HasSubstr("error"))) << body;
    EXPECT_EQ(compiled.lowered_name, "_Z1kIiEvPT_") << body;
  }

  static std::string by_architecture(const std::string& from_volta, const std::string& before) {
    return "#if __CUDA_ARCH__ >= 700\n" + from_volta + "\n#else\n" + before + "\n#endif\n";
  }

  static inline const std::string kInStep =
      "__shared__ volatile int s[64]; s[threadIdx.x] = *p; p[1] = s[threadIdx.x ^ 1];\n";
};
INSTANTIATE_TEST_SUITE_P(Toolkit, OldNvrtcTarget,
                         testing::Combine(testing::Values(std::pair("cublas10.0", "75"),
                                                          std::pair("cuda11", "90")),
                                          testing::Values(Reach::kByLinking)));

TEST_P(OldNvrtcTarget, IsPascalForCodeThatMayRelyOnItsWarps) {
  hooked([] {
    expect_target("61", "*p = __shfl_xor(*p, 1);");
    expect_target("61", "printf(\"%d\", *p);");
    expect_target("61", kInStep + "p[2] = sinf(*p);");
    expect_target("61",
                  kInStep + by_architecture("atomicAdd(p, 1);", "atomicSub(p, -1); p[3] = 0;"));
  });
}

TEST_P(OldNvrtcTarget, IsTheNewestWherePascalWouldLoseWork) {
  hooked([] {
    expect_target(newest(), "*p = __match_any_sync(~0U, *p);");
    expect_target(newest(), by_architecture("*p = 1;", ""));
    expect_target(newest(), "int v = *p;\n" + by_architecture("v *= 3;", "") + "p[1] = v;");
    expect_target(newest(), by_architecture(kInStep, ""));
    expect_target(newest(), kInStep + by_architecture("p[2] = 1;", "asm(\"trap;\");"));
    expect_target(newest(), kInStep + by_architecture("p[2] = 1;", "assert(false);"));
    expect_target(
        newest(),
        kInStep +
            by_architecture(
                R"(asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.f16 [%0], {%1, %1, %1, %1};" :: "l"(p), "r"(*p));)",
                ""));
  });
}

TEST_P(OldNvrtcTarget, ReportsOnlyTheSourcesOwnError) {
  hooked([] {
    const Compiled compiled = compile("*p = __match_any_sync(~0U, misspelt);");
    EXPECT_NE(compiled.status, 0);
    EXPECT_EQ(occurrences(compiled.log, "is undefined"), 1U) << compiled.log;
    EXPECT_THAT(compiled.log, HasSubstr("misspelt"));
  });
}

}  // namespace
}  // namespace cudnn_shim::test
