#include <set>

#include "capability/elf/elf_file.h"
#include "capability/search/process.h"
#include "support/text.h"
#include "symbols/catalogue.h"
#include "tests/harness/client.h"
#include "tests/harness/devices.h"
#include "tests/shim/cublas/client.h"

namespace cudnn_shim::cublas {
namespace {

using namespace test;
using RealCublas = RealLibraryTest;

const std::map<int, std::string> kReleases = {
    {92, "cublas9.2"}, {100, "cublas10.0"}, {101, "cublas10.2"}, {110, "cuda11"}, {120, "cuda12"}};

Variables over(const std::string& release) {
  return {{"CUDNN_SHIM_CUBLAS_BACKEND", real_cudnn_folder(release)}};
}

// No header has these, and the private ones of cuBLASLt 11 and 12 run to hundreds. For those two,
// check_abi.sh compares with the headers.
bool is_undeclared(const std::string& name) {
  const std::set<std::string> known = {"cublasLtAlgoCharacteristicGetAttribute", "cublasLtCtxInit",
                                       "cublasLtShutdownCtx", "cublasLtMatmulAlgoFind",
                                       "cublasLtMatmulAlgoConfigGetAttributeRange"};
  return !name.starts_with("cublas") || name.find("Backdoor") != std::string::npos ||
         name.ends_with("bdmm") || known.contains(name);
}

TEST_F(RealCublas, ExportsNothingThatWeLack) {
  for (const auto& [generation, release] : kReleases) {
    for (const std::string& soname : of_cublas(generation).sonames()) {
      const ElfFile real(real_cudnn_folder(release) / soname);
      const ElfFile ours(shim_folder(of_cublas(generation)) / soname);
      EXPECT_EQ(ours.defined_versions(), real.defined_versions());
      if (generation >= 110 && soname != of_cublas(generation).soname()) continue;
      for (const std::string& name : real.exported_names())
        EXPECT_TRUE(ours.exports(name) || is_undeclared(name)) << soname << " " << name;
      if (generation == 120) continue;  // ours follows a later release
      const ElfFile linked(files_of(of_cublas(generation), real_cudnn_folder(release)).front());
      for (const std::string& name : ours.exported_names())
        EXPECT_TRUE(real.exports(name) || linked.exports(name) || name == kShimMarker) << name;
    }
  }
}

TEST_F(RealCublas, IsChosenByItsMachineCode) {
  std::string search = real_cudnn_folder("9.19.0");
  for (const auto& [generation, release] : kReleases)
    search += ":" + real_cudnn_folder(release).string();
  const auto chosen = [&](const char* host, const char* gpu, const char* driver) {
    const std::string out = run_program({shimcheck_program(), "explain", "--search", search,
                                         "--cublas", host, "--gpu", gpu, "--driver", driver})
                                .out;
    const size_t at = out.find("  chosen   ");
    return at == std::string::npos ? "none" : split(out.substr(at, 30), " .")[1];
  };
  EXPECT_EQ(chosen("9.2", "6.1", "13.0"), "9");
  EXPECT_EQ(chosen("10.0", "7.5", "13.0"), "10");
  EXPECT_EQ(chosen("10.0", "8.0", "13.0"), "13");
  EXPECT_EQ(chosen("10", "9.0", "12.4"), "12");
  EXPECT_EQ(chosen("8.0", "6.1", "13.0"), "12");
  EXPECT_EQ(chosen("8.0", "6.1", "11.4"), "11");
  EXPECT_EQ(chosen("11", "9.0", "13.0"), "11");
  EXPECT_EQ(chosen("11", "12.0", "13.0"), "13");
  EXPECT_EQ(chosen("12", "6.1", "11.4"), "none");
}

// What a host of generation 10 can see of cuBLASLt without a GPU.
std::string lt_transcript(const Client& cublas) {
  std::string transcript;
  const auto read = [&](auto getter, void* object, int attribute) {
    int value = -7;
    size_t written = 0;
    const Status status = (cublas.*getter)(object, attribute, &value, sizeof(value), &written);
    transcript += concat(attribute, ":", static_cast<int>(status), ",", value, ",", written, " ");
  };
  for (const int type : {0, 1, 2, 4, 5, 10}) {
    void* operation = nullptr;
    EXPECT_OK(cublas.LtMatmulDescCreate(&operation, type, 12345));
    for (int attribute = 0; attribute < 8; ++attribute)
      read(&Client::LtMatmulDescGetAttribute, operation, attribute);
    EXPECT_OK(cublas.LtMatmulDescSetAttribute(operation, 0, &type, sizeof(type)));
    read(&Client::LtMatmulDescGetAttribute, operation, 0);
    EXPECT_EQ(cublas.LtMatmulDescSetAttribute(operation, 0, &type, 2), Status::kInvalidValue);
    EXPECT_OK(cublas.LtMatmulDescDestroy(operation));
  }
  void* preference = nullptr;
  EXPECT_OK(cublas.LtMatmulPreferenceCreate(&preference));
  for (const int value : {0, 1}) {
    for (const int attribute : {2, 4, 10, 11}) {
      read(&Client::LtMatmulPreferenceGetAttribute, preference, 2);
      read(&Client::LtMatmulPreferenceGetAttribute, preference, 4);
      EXPECT_OK(
          cublas.LtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(value)));
    }
  }
  return transcript;
}

TEST_F(RealCublas, LtAnswersAsTheRealGeneration10Does) {
  const std::string expected = in_child(
      {}, [] { std::cerr << lt_transcript(Client(101, real_cudnn_folder("cublas10.2"))); });
  for (const char* backend : {"cublas10.2", "cuda11", "9.10.2", "9.19.0"})
    EXPECT_EQ(in_child(over(backend), [] { std::cerr << lt_transcript(Client(101)); }), expected)
        << backend;
}

TEST_F(RealCublas, LtOf12MayLeaveItsCountersOffOver13) {
  const std::string log = in_child(over("9.19.0"), [] {
    const Client cublas(120);
    void* operation = nullptr;
    ASSERT_OK(cublas.LtMatmulDescCreate(&operation, compute_type::kFloat, data_type::kFloat));
    for (const auto& [attribute, bytes] :
         std::map<int, size_t>{{27, 4}, {28, 4}, {29, 8}, {30, 8}}) {
      uint64_t value = 5;
      EXPECT_EQ(cublas.LtMatmulDescSetAttribute(operation, attribute, &value, bytes),
                Status::kNotSupported);
      EXPECT_OK(cublas.LtMatmulDescGetAttribute(operation, attribute, &value, bytes, nullptr));
      EXPECT_EQ(value, 0U);
      EXPECT_OK(cublas.LtMatmulDescSetAttribute(operation, attribute, &value, bytes));
    }
  });
  EXPECT_EQ(occurrences(log, "ATOMIC_SYNC"), 1U);
}

TEST_F(RealCublas, LoadsUnderOurOwnSonames) {
  for (const int generation : {110, 120}) {
    in_child(over(kReleases.at(generation)), [generation] {
      const Client cublas(generation);
      void* callback = &callback;
      EXPECT_OK(cublas.GetLoggerCallback(&callback));
      EXPECT_EQ(callback, nullptr);
      size_t capacity = 0;
      EXPECT_OK(cublas.LtHeuristicsCacheGetCapacity(&capacity));
      EXPECT_EQ(cublas.LtGetVersion(),
                Client(generation, real_cudnn_folder(kReleases.at(generation))).LtGetVersion());
    });
  }
}

using RealBackends = RealLibraryTest;

TEST_F(RealBackends, FallBackToCudnn8BesideAnOldLibstdcxx) {
  const ScratchFolder application;
  const Path libstdcxx = application.path() / "libstdc++.so.6";
  std::filesystem::copy(this_process().loaded_as("libstdc++.so.6"), libstdcxx);
  remove_symbol_version(libstdcxx, "CXXABI_1.3.11");
  std::filesystem::copy(shim_library(7), application.path());
  const Outcome outcome =
      run_program({host_file("bereft_host")},
                  {{"LD_LIBRARY_PATH", concat(application.path(), ":", fake_driver_folder())},
                   {"CUDNN_SHIM_LOG", "debug"},
                   {"CUDNN_SHIM_SEARCH",
                    concat(real_cudnn_folder("9.10.2"), ":", real_cudnn_folder("8.9.7"))}});
  EXPECT_THAT(outcome.out, HasSubstr("descriptor CUDNN_STATUS_SUCCESS"));
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("needs CXXABI_1.3.11"), HasSubstr("translated for 8.9.7")));
}

}  // namespace
}  // namespace cudnn_shim::cublas
