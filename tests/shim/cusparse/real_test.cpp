#include <set>

#include "capability/elf/elf_file.h"
#include "tests/harness/devices.h"
#include "tests/harness/mocks.h"
#include "tests/shim/cusparse/client.h"

namespace cudnn_shim::cusparse {
namespace {

using namespace test;
using RealCusparse = RealLibraryTest;

const std::map<int, std::string> kToolkitOfGeneration = {
    {92, "cublas9.2"}, {100, "cublas10.0"}, {101, "cublas10.2"}, {110, "cuda11"}};

std::set<std::string> exports_of(int generation, const Path& folder = {}) {
  const std::vector<std::string> names =
      ElfFile(files_of(of_cusparse(generation), folder).back()).exported_names();
  return {names.begin(), names.end()};
}

// Until 10.0 the libraries also exported functions that no header declared. None is in 10.2.
TEST_F(RealCusparse, HasOurExports) {
  constexpr size_t kUndeclared = 261;
  const std::set<std::string> later = exports_of(101, real_cudnn_folder("cublas10.2"));
  for (const auto& [generation, toolkit] : kToolkitOfGeneration) {
    SCOPED_TRACE(toolkit);
    std::set<std::string> rest = exports_of(generation, real_cudnn_folder(toolkit));
    for (const std::string& name : exports_of(generation))
      EXPECT_TRUE(name == kShimMarker || rest.erase(name) == 1) << name;
    EXPECT_EQ(rest.size(), generation <= 100 ? kUndeclared : 0);
    for (const std::string& name : rest) EXPECT_FALSE(later.contains(name)) << name;
    EXPECT_EQ(ElfFile(shim_library(of_cusparse(generation))).defined_versions(),
              ElfFile(files_of(of_cusparse(generation), real_cudnn_folder(toolkit)).back())
                  .defined_versions());
  }
}

TEST_F(RealCusparse, ExportsEveryRowThatReachesTheNewestGeneration) {
  for (const char* toolkit : {"cuda12", "cuda13"}) {
    const std::set<std::string> real = exports_of(120, real_cudnn_folder(toolkit));
    for (const FunctionRow& row : table_of(kLibrary).rows)
      EXPECT_EQ(real.contains(row.name), row.exists_in(120)) << row.name << " in " << toolkit;
  }
}

TEST_F(RealCusparse, HasOurVersionNumbersAndTexts) {
  const auto answers_of = [](const Functions& cusparse) {
    std::vector<std::string> answers;
    int number = 0;
    for (const int type : {0, 1, 2}) {
      EXPECT_OK(cusparse.GetProperty(type, &number));
      answers.push_back(std::to_string(number));
    }
    for (int status = 0; status <= 11 && cusparse.generation() == 110; ++status) {
      answers.emplace_back(cusparse.GetErrorName(static_cast<Status>(status)));
      answers.emplace_back(cusparse.GetErrorString(static_cast<Status>(status)));
    }
    return answers;
  };
  for (const auto& toolkit : kToolkitOfGeneration) {
    in_child({{"CUDNN_SHIM_CUSPARSE_BACKEND", real_cudnn_folder("cuda13")}}, [&] {
      EXPECT_EQ(answers_of(open_cusparse(toolkit.first)),
                answers_of(open_cusparse(toolkit.first, real_cudnn_folder(toolkit.second))));
    });
  }
}

TEST_F(RealCusparse, CopiesADescriptorThatIsTheBackendsOwn) {
  for (const char* toolkit : {"cuda11", "cuda12", "cuda13"}) {
    const Path folder = real_cudnn_folder(toolkit);
    in_child({{"CUDNN_SHIM_CUSPARSE_BACKEND", folder}, {"CUDA_VISIBLE_DEVICES", ""}}, [&] {
      const Functions shim = open_cusparse(100);
      Descr from = nullptr;
      Descr to = nullptr;
      ASSERT_OK(shim.CreateMatDescr(&from));
      ASSERT_OK(shim.CreateMatDescr(&to));
      for (const auto set : {&Functions::SetMatType, &Functions::SetMatFillMode,
                             &Functions::SetMatDiagType, &Functions::SetMatIndexBase})
        EXPECT_OK((shim.*set)(from, 1));
      EXPECT_OK(shim.CopyMatDescr(to, from));
      const Functions real = open_cusparse(toolkit == std::string("cuda11") ? 110 : 120, folder);
      for (const auto get : {&Functions::GetMatType, &Functions::GetMatFillMode,
                             &Functions::GetMatDiagType, &Functions::GetMatIndexBase})
        EXPECT_EQ((real.*get)(to), 1);
    });
  }
}

// Makes a COO matrix of 5 by 7 with 3 entries, and reads its sizes into six ints.
void expect_coo_sizes(const Path& own_folder, int64_t upper_half, Status status,
                      const std::array<int, 6>& expected) {
  in_child({{"CUDNN_SHIM_CUSPARSE_BACKEND", real_cudnn_folder("cuda13")},
            {"LD_LIBRARY_PATH", own_folder},
            {"CUDA_VISIBLE_DEVICES", ""}},
           [&] {
             const Functions shim = open_cusparse(101);
             alignas(16) std::array<int, 6> words = {-1, -1, -1, -1, -1, -1};
             const auto at = [&](int i) { return reinterpret_cast<int64_t*>(&words[i]); };
             const int64_t rubbish = upper_half << 32U;
             Sparse matrix = nullptr;
             ASSERT_OK(shim.CreateCoo(&matrix, 5 + rubbish, 7 + rubbish, 3 + rubbish, at(0), at(0),
                                      at(0), kIndex32, 0, data_type::kFloat));
             void* array = nullptr;
             int other = 0;
             EXPECT_EQ(shim.CooGet(matrix, at(0), at(2), at(4), &array, &array, &array, &other,
                                   &other, &other),
                       status);
             EXPECT_EQ(words, expected);
           });
}

TEST_F(RealCusparse, TakesTheWidthOfACooMatrixsSizesFromTheDisplacedRelease) {
  const ScratchFolder scratch;
  const Path first = make_library(
      scratch.path() / "libcusparse.so.10",
      "int cusparseGetVersion(void* handle, int* version) { *version = 10010; return 0; }",
      {"-O2"});
  expect_coo_sizes(first.parent_path(), 0x7F, Status::kSuccess, {5, -1, 7, -1, 3, -1});
  expect_coo_sizes(real_cudnn_folder("cublas10.2"), 0, Status::kSuccess, {5, 0, 7, 0, 3, 0});
  expect_coo_sizes({}, 0, Status::kNotSupported, {-1, -1, -1, -1, -1, -1});
}

TEST_F(RealCusparse, IsChosenByItsMachineCodeAndItsToolkit) {
  std::string search;
  for (const char* toolkit : {"cublas10.0", "cublas10.2", "cuda11", "cuda12", "cuda13"})
    search += real_cudnn_folder(toolkit).string() + ":";
  const auto chosen = [&](const char* generation, const char* gpu, const char* driver) {
    const std::string out =
        run_program({shimcheck_program(), "explain", "--search", search, "--cusparse", generation,
                     "--gpu", gpu, "--driver", driver})
            .out;
    return out.substr(std::min(out.find("  chosen   "), out.size()));
  };
  using testing::StartsWith;
  EXPECT_THAT(chosen("10.0", "7.0", "13.0"), StartsWith("  chosen   10.0.0"));
  EXPECT_THAT(chosen("10", "7.5", "13.0"), StartsWith("  chosen   10.3.1"));
  EXPECT_THAT(chosen("10.0", "8.6", "11.8"), StartsWith("  chosen   11.7.5"));
  EXPECT_THAT(chosen("10.0", "9.0", "12.4"), StartsWith("  chosen   12.5.10"));
  EXPECT_THAT(chosen("10.0", "9.0", "13.0"), StartsWith("  chosen   12.6"));
  EXPECT_THAT(chosen("11", "9.0", "13.0"), StartsWith("  chosen   11.7.5"));
  EXPECT_THAT(chosen("11", "12.0", "13.0"), StartsWith("  chosen   12.6"));
}

}  // namespace
}  // namespace cudnn_shim::cusparse
