#include "symbols/cudnn/library.h"

namespace cudnn_shim::cudnn {
namespace {

constexpr Part kPartsOf8[] = {
    {"ops_infer"},
    {"ops_train", "ops_infer"},
    {"cnn_infer", "ops_infer"},
    {"cnn_train", "ops_infer ops_train cnn_infer"},
    {"adv_infer", "ops_infer"},
    {"adv_train", "ops_infer ops_train adv_infer"},
};

// The engines have no public functions. The graph part looks the private ones up in them.
constexpr Part kPartsOf9[] = {
    {"graph", "", false},
    {"ops", "graph"},
    {"cnn", "ops graph"},
    {"adv", "ops graph"},
    {"heuristic", "graph", false, "dummyHeuristicSymbol"},
    {"engines_precompiled", "graph", false, "dummyBackendEnginesPreCompiledSymbol"},
    {"engines_runtime_compiled", "graph", false,
     "dummyBackendEnginesRuntimeCompiledSymbol registerRuntimeCompiled"},
};

// 2 and 3 are named after their CUDA toolkits.
constexpr GenerationFacts kGenerations[] = {
    {2, Replacement::kAlways, {2, 0, 0}, {6, 5}, {}, "6.5"},
    {3, Replacement::kAlways, {3, 0, 7}, {7, 0}, {}, "7.0"},
    {4, Replacement::kAlways, {4, 0, 7}, {7, 0}},
    {5, Replacement::kAlways, {5, 1, 10}, {8, 0}},
    {6, Replacement::kAlways, {6, 0, 21}, {8, 0}},
    {7, Replacement::kAlways, {7, 6, 5}, {10, 2}},
    {8, Replacement::kAlways, {8, 9, 7}, {12, 2}, kPartsOf8},
    {9, Replacement::kIfLinked, {9, 19, 0}, {13, 1}, kPartsOf9, {}, 0, true},
};

constexpr Numbering kByMajor = {
    .of_release = [](Version release) { return release.major; },
    .of_suffix =
        [](Version numbers) {
          const auto [major, minor, patch] = numbers;
          if (major == 6 && minor == 5) return 2;
          // cuDNN 3 is 7.0.58 and 7.0.64, while cuDNN 7.0 ended at 7.0.5.
          return major == 7 && minor == 0 && (patch < 0 || patch > 50) ? 3 : major;
        },
    .name_of = [](int number) { return std::to_string(number); },
};

// clang-format off
constexpr KnownFault kKnownFaults[] = {
    {{2}, {8}, {8}, kNoEnd, {},
     "cuDNN 7 and older return wrong results from compute capability 8.0 on"},
    {{2}, {5}, {6}, kNoEnd, {},
     "cuDNN 4 and older train without converging from compute capability 6.0 on"},
    {{5}, {7}, {6}, kNoEnd, Version{8},
     "builds for CUDA 7.5 train without converging from compute capability 6.0 on"},
    {{2}, {8}, {7, 5}, {8}, Version{9, 2},
     "builds for CUDA 9.1 and older fail with EXECUTION_FAILED on compute capability 7.5"},
    {{8, 9}, {8, 9, 2}, {6}, {7}, {},
     "cuDNN 8.9.0 and 8.9.1 give wrong fused convolutions on compute capability 6.x"},
    {{9, 11}, kNoEnd, {0}, {7, 5}, {},
     "the GPU is too old for it: cuDNN 9.11 dropped the GPUs before compute capability 7.5"},
};
// clang-format on

// Only some parts of a release state their version, but the names of all must agree with it.
std::optional<Version> version_of(const LibraryFile& file) {
  for (const char* symbol :
       {"cudnn_graph_version", "cudnn_ops_infer_version", "cudnn_ops_train_version",
        "cudnn_cnn_infer_version", "cudnn_adv_infer_version"}) {
    if (const auto word = file.variable(symbol)) {
      const int packed = *word & 0xFFFFFF;
      return Version{packed / 0x10000, packed / 0x100 % 0x100, packed % 0x100};
    }
  }
  const int end = file.is_static_copy ? 100000 : 8000;
  const auto number =
      file.constant_of("cudnnGetVersion", [end](int n) { return n >= 2000 && n < end; });
  if (number) return decode(*number);
  return file.part.empty() ? std::nullopt : file.version_in_name;
}

Release identify(const LibraryFile& file) {
  const auto toolkit = file.constant_of("cudnnGetCudartVersion", [](int n) {
    return n >= 6000 && n < 30000 && n % 10 == 0 && n % 1000 < 200;
  });
  return {version_of(file),
          toolkit ? std::optional(Version::from_cuda_number(*toolkit)) : std::nullopt};
}

// cuBLASLt first. No table in the file lists them.
std::vector<std::string> cublas_names_in(const std::string& constants) {
  std::vector<std::string> names;
  for (const std::string_view stem : {"libcublasLt.so.", "libcublas.so."}) {
    const std::size_t at = constants.find(stem);
    if (at == std::string::npos) continue;
    const std::string_view name = constants.c_str() + at;
    if (Version::parse(name.substr(stem.size()))) names.emplace_back(name);
  }
  return names;
}

OpenedLibraries opened_by(const LibraryFile& file, const Release& release) {
  if (file.part != "ops_infer" && file.part != "adv") return {};
  // Finding the names means reading megabytes, and for 9 its toolkit tells.
  const std::vector<std::string> names =
      file.generation == 9 && release.cuda
          ? std::vector{"libcublasLt.so." + std::to_string(release.cuda->major)}
          : cublas_names_in(file.constants());
  if (names.empty()) return {};
  const std::string major = names.front().substr(names.front().rfind('.') + 1);
  return {names, {"libnvrtc.so." + (major == "11" ? "11.2" : major)}, Version::parse(major)};
}

// clang-format off
constexpr RealPackage kBuilds[] = {
    {"libcudnn.so.8", {12}, {5}, {10}, "nvidia-cudnn-cu12==8.9.7.29 nvidia-cuda-nvrtc-cu12",
     "cudnn=8.9.7 cuda-version=12"},
    {"libcudnn.so.8", {11}, {5}, {10}, "nvidia-cudnn-cu11==8.9.6.50 nvidia-cuda-nvrtc-cu11",
     "cudnn=8.9.7 cudatoolkit=11.8"},
};
// clang-format on

Packages packages_for_kepler(Version gpu, Version driver, int generation) {
  if (gpu < Version{3})
    return {{}, {}, "No cuDNN supports a GPU before compute capability 3.0: this one is too old"};
  if (generation >= 9)
    return {{}, {}, "This GPU is too old for cuDNN 9, which needs compute capability 5.0"};
  if (gpu >= Version{3, 5} && driver.major >= 11)
    return {{"nvidia-cudnn-cu11==8.5.0.96"}, {"cudnn=8.4", "cudatoolkit=11"}};
  return {{}, {generation >= 8 ? "cudnn=8" : "cudnn=7.6.5", "cudatoolkit<11"}};
}

// The packages bring cuBLAS with them, but the wheels do not bring NVRTC.
Packages packages(Version gpu, Version driver, int generation) {
  if (gpu < Version{5}) return packages_for_kepler(gpu, driver, generation);
  if (driver.major < 11) return {};
  if (driver.major == 11)
    return {{"nvidia-cudnn-cu11==9.10.2.21", "nvidia-cuda-nvrtc-cu11"},
            {generation >= 9 ? "cudnn=9" : "cudnn=8.9.7", "cuda-version=11.8"}};
  if (gpu < kOldestGpuOfCuda13)
    return {{"nvidia-cudnn-cu12==9.10.2.21", "nvidia-cuda-nvrtc-cu12"},
            {"libcudnn=9.10.2", "cuda-version=12"}};
  if (driver.major == 12)
    return {{"nvidia-cudnn-cu12==9.19.0.56", "nvidia-cuda-nvrtc-cu12"},
            {"libcudnn=9.10.2", "cuda-version=12"}};
  return {{"nvidia-cudnn-cu13==9.19.0.56", "nvidia-cuda-nvrtc~=13.0"},
          {"libcudnn=9.19.0", "cuda-version=13"}};
}

// A version that cudnnGetVersion cannot encode would be read back as another one.
bool can_show(Version version) {
  return version.major >= 2 && version.major <= 9 && decode(encode(version)) == version;
}

constexpr std::string_view kCalled[] = {"cublas"};
constexpr std::string_view kInnerTexts[] = {"CUDNN_LOGDEST_DBG", "cudnn6detail"};
constexpr std::string_view kWheelFolders[] = {"nvidia/cudnn/lib", "torch/lib", "nvidia/cublas/lib",
                                              "nvidia/cuda_nvrtc/lib"};

}  // namespace

constinit const Library kLibrary = {
    .name = "cuDNN",
    .stem = "cudnn",
    .part_separator = "_",
    .first_call = "cudnnCreate",
    .numbering = &kByMajor,
    .generations = kGenerations,
    .is_released_apart = true,
    .main_is_dispatcher = true,
    .shims_work_alone = true,
    .is_essential = true,
    // The wheels of 9.4 and 9.5 are labelled for glibc 2.17 too, but need 2.27.
    .distribution = {kBuilds, 1200, "nvidia-cudnn-cu11==9.3.0.75 nvidia-cudnn-cu12==9.3.0.75"},
    .oldest_backend = {7, 6},
    .backends_text = "7.6, 8 and 9",
    .known_faults = kKnownFaults,
    .ptx_trust = PtxTrust::kWherePromised,
    .first_release_with_trusted_ptx = {9},
    .identify = identify,
    .opened_by = opened_by,
    .can_show = can_show,
    .inner_texts = kInnerTexts,
    .calls = kCalled,
    .wheel_folders = kWheelFolders,
    .backend_packages = packages,
};

}  // namespace cudnn_shim::cudnn
