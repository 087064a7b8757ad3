#include "capability/search/discovery.h"

#include "tests/shim/cufft/real_toolkits.h"
#include "tests/shim/cusolver/client.h"

namespace cudnn_shim::cusolver {
namespace {

using namespace test;
using RealCusolver = RealLibraryTest;
namespace fs = std::filesystem;

const std::vector<std::pair<int, std::string>> kToolkits = {
    {92, "cublas9.2"}, {100, "cublas10.0"}, {101, "cublas10.2"}, {110, "cuda11"}, {110, "cuda12"}};

TEST_F(RealCusolver, HasOurExports) {
  for (const auto& [generation, toolkit] : kToolkits)
    expect_the_declared_exports(of_cusolver(generation), toolkit);
}

// The backends do not look into the handle for this.
TEST_F(RealCusolver, AsksForTheSameWorkAreaForTrtriWhetherTheBackendCountsBytesOrNumbers) {
  for (const char* toolkit : {"cuda11", "cuda12", "cuda13"}) {
    in_child(
        {{"CUDNN_SHIM_CUSOLVER_BACKEND", real_cudnn_folder(toolkit)}, {"CUDA_VISIBLE_DEVICES", ""}},
        [&] {
          std::vector<double> room(1 << 16);
          int count = 0;
          EXPECT_OK(open_cusolver(101).DnDtrtri_bufferSize(reinterpret_cast<Dense>(room.data()),
                                                           kLower, 0, 70, room.data(), 70, &count));
          EXPECT_EQ(count, 65536) << toolkit;
        });
  }
}

TEST_F(RealCusolver, GivesOurVersionNumbers) {
  const auto versions_of = [](const Functions& cusolver) {
    std::array<int, 5> numbers{};
    for (const int type : {0, 1, 2}) EXPECT_OK(cusolver.GetProperty(type, &numbers[type]));
    if (cusolver.generation() > 100) {
      EXPECT_OK(cusolver.GetVersion(&numbers[3]));
    }
    numbers[4] = static_cast<int>(cusolver.GetProperty(3, &numbers[4]));
    return numbers;
  };
  for (const auto& [generation, toolkit] : kToolkits) {
    const Path folder = real_cudnn_folder(toolkit);
    in_child({{"CUDNN_SHIM_CUSOLVER_BACKEND", folder}, {"CUDA_VISIBLE_DEVICES", ""}},
             [&, generation = generation] {
               EXPECT_EQ(versions_of(open_cusolver(generation)),
                         versions_of(open_cusolver(generation, folder)));
             });
  }
}

// Each has modules that are tuned for a few GPUs, and in the old ones those have no PTX.
TEST_F(RealCusolver, FitsTheGpusOfItsToolkit) {
  const Generation program = of_cusolver(100);
  for (const char* gpu : {"3.5", "6.1", "7.5"})
    EXPECT_EQ(verdict_on(program, "cublas10.0", gpu), "chosen") << gpu;
  EXPECT_EQ(verdict_on(program, "cublas10.0", "8.0"), "rejected");
  EXPECT_EQ(verdict_on(of_cusolver(101), "cublas10.2", "9.0"), "rejected");
  for (const char* gpu : {"3.7", "7.0", "8.9", "9.0"})
    EXPECT_EQ(verdict_on(program, "cuda11", gpu), "chosen") << gpu;
  EXPECT_EQ(verdict_on(program, "cuda11", "12.0"), "rejected");
  for (const char* gpu : {"5.0", "8.6", "12.0"})
    EXPECT_EQ(verdict_on(program, "cuda12", gpu), "chosen") << gpu;
  EXPECT_EQ(verdict_on(program, "cuda12", "9.0", "11.8"), "rejected");
  for (const char* gpu : {"7.5", "9.0", "12.1"})
    EXPECT_EQ(verdict_on(program, "cuda13", gpu), "chosen") << gpu;
  EXPECT_EQ(verdict_on(program, "cuda13", "13.0"), "compiled");
  EXPECT_EQ(verdict_on(program, "cuda13", "7.0"), "rejected");
}

// CUDA 12's files as pip lays them out, each package in a folder of its own.
Path make_wheels(const ScratchFolder& scratch) {
  for (const auto& [package, file] :
       std::vector<std::pair<Path, Path>>{{"cusolver", "libcusolver.so.11"},
                                          {"cublas", "libcublas.so.12"},
                                          {"cublas", "libcublasLt.so.12"},
                                          {"cusparse", "libcusparse.so.12"},
                                          {"nvjitlink", "libnvJitLink.so.12"}})
    fs::create_symlink(real_cudnn_folder("cuda12") / file,
                       scratch.make("nvidia" / package / "lib") / file);
  return scratch.path();
}

// Makes the backend load, and needs no GPU.
Status make_jacobi_settings(const Functions& cusolver) {
  SyevjInfo info = nullptr;
  return cusolver.DnCreateSyevjInfo(&info);
}

TEST_F(RealCusolver, LoadsFromWheelsAndToolkitsWhileOurCublasHoldsTheSonames) {
  const ScratchFolder scratch;
  for (const Path& backend : {make_wheels(scratch), real_cudnn_folder("cuda11"),
                              real_cudnn_folder("cuda12"), real_cudnn_folder("cuda13")}) {
    for (const bool with_shims : {false, true}) {
      const std::string log = in_child(
          {{"CUDNN_SHIM_CUSOLVER_BACKEND", backend}, {"CUDA_VISIBLE_DEVICES", ""}}, [with_shims] {
            for (const int generation : with_shims ? std::vector{110, 120} : std::vector<int>()) {
              for (const Path& file : files_of(of_cublas(generation)))
                ASSERT_NE(dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL), nullptr);
            }
            EXPECT_OK(make_jacobi_settings(open_cusolver(100)));
          });
      EXPECT_EQ(log, "") << backend << with_shims;
    }
  }
}

// cuSOLVER names cuBLAS before cuBLASLt, and the loader would give that cuBLAS our cuBLASLt.
TEST_F(RealCusolver, HasWhatItsDependenciesNeedOpenedBeforeThem) {
  const ScratchFolder scratch;
  Settings settings;
  settings.search = {make_wheels(scratch)};
  Process process;
  process.environment.set("LD_LIBRARY_PATH", shim_folder(of_cublas(120)));
  const auto candidate = [&] { return discover(settings, process, kLibrary).candidates.at(0); };
  std::vector<Path> files = candidate().dependencies;
  std::erase_if(
      files, [](const Path& file) { return !file.filename().string().starts_with("libcublas"); });
  ASSERT_EQ(files.size(), 2U);
  EXPECT_TRUE(same_file(files[0], real_cudnn_folder("cuda12") / "libcublasLt.so.12"));
  EXPECT_TRUE(same_file(files[1], real_cudnn_folder("cuda12") / "libcublas.so.12"));

  fs::remove(scratch.path() / "nvidia/cublas/lib/libcublasLt.so.12");
  EXPECT_THAT(candidate().defect, HasSubstr("libcublas.so.12, which needs libcublasLt.so.12"));
}

// The program's cuSPARSE makes the descriptor, and the backend's own cuSPARSE reads it.
TEST_F(RealCusolver, CanReadTheMatrixDescriptorOfAnyCusparse) {
  in_child({}, [] {
    const auto open = [](const char* toolkit, const char* file) {
      return dlopen((real_cudnn_folder(toolkit) / file).c_str(), RTLD_NOW);
    };
    void* reader = open("cuda13", "libcusparse.so.12");
    for (void* maker :
         {open("cublas9.2", "libcusparse.so.9.2"), open("cublas10.2", "libcusparse.so.10"),
          open("cuda11", "libcusparse.so.11")}) {
      ASSERT_TRUE(maker != nullptr && reader != nullptr);
      const std::vector<std::string> fields = {"Type", "FillMode", "DiagType", "IndexBase"};
      for (const std::string& changed : fields) {
        Matrix matrix = nullptr;
        reinterpret_cast<int (*)(Matrix*)>(dlsym(maker, "cusparseCreateMatDescr"))(&matrix);
        reinterpret_cast<int (*)(Matrix, int)>(dlsym(maker, ("cusparseSetMat" + changed).c_str()))(
            matrix, 1);
        for (const std::string& field : fields)
          EXPECT_EQ(reinterpret_cast<int (*)(Matrix)>(
                        dlsym(reader, ("cusparseGetMat" + field).c_str()))(matrix),
                    field == changed ? 1 : 0);
      }
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::cusolver
