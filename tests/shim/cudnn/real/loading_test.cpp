#include <set>

#include "capability/elf/elf_file.h"
#include "support/text.h"
#include "symbols/table.h"
#include "tests/harness/client.h"
#include "tests/harness/devices.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using RealLoading = RealLibraryTest;
using testing::Each;

void expect_working_descriptors(const Client& cudnn) {
  TensorDescriptor tensor = nullptr;
  ASSERT_OK(cudnn.CreateTensorDescriptor(&tensor));
  EXPECT_OK(cudnn.SetTensor4dDescriptor(tensor, TensorFormat::kNchw, DataType::kFloat, 1, 2, 3, 4));
  EXPECT_EQ(cudnn.SetTensor4dDescriptor(tensor, TensorFormat::kNchw, DataType::kFloat, 0, 2, 3, 4),
            status_for_generation(Status::kBadParam, cudnn.generation()));
}

std::vector<Path> folders_of_loaded_parts() {
  std::vector<Path> folders;
  for (const Path& file : loaded_backend_files()) {
    if (file.filename().string().starts_with("libcudnn_")) folders.push_back(file.parent_path());
  }
  return folders;
}

// The public functions: real libraries also export C++ symbols, and a few that no header declares.
std::vector<std::string> public_names(const Path& library) {
  std::vector<std::string> names = ElfFile(library).exported_names();
  std::erase_if(names, [](const std::string& name) {
    return !name.starts_with("cudnn") || std::isupper(name[5]) == 0 ||
           name.find("Backdoor") != std::string::npos || name.ends_with("Internal");
  });
  std::sort(names.begin(), names.end());
  return names;
}

// The names that the real release has too. Ours also cover what later releases of 9 added.
std::vector<std::string> shared_names(const Path& library,
                                      const std::vector<std::string>& whole_api) {
  std::vector<std::string> names = public_names(library);
  std::erase_if(names, [&](const std::string& name) {
    return !std::binary_search(whole_api.begin(), whole_api.end(), name);
  });
  return names;
}

TEST_F(RealLoading, OurExportsAreThoseOfTheRealLibrariesAndTheirParts) {
  for (const auto& [generation, release] :
       std::map<int, std::string>{{7, "7.6.5"}, {8, "8.9.7"}, {9, "9.19.0"}}) {
    const Path real = real_cudnn_folder(release);
    const std::vector<std::string> api = public_names(real / of_cudnn(generation).soname());
    EXPECT_EQ(generation < 9 ? public_names(shim_library(generation))
                             : shared_names(shim_library(generation), api),
              api);
    for (const Part& part : of_cudnn(generation).parts()) {
      const std::string name = of_cudnn(generation).soname(part.name);
      std::set<std::string> reached;
      for (const std::string& file : split(concat(part.name, " ", part.links), " ")) {
        const auto names = shared_names(real / of_cudnn(generation).soname(file), api);
        reached.insert(names.begin(), names.end());
      }
      EXPECT_THAT(shared_names(shim_folder(generation) / name, api),
                  testing::ElementsAreArray(reached))
          << name;
    }
  }
}

TEST_F(RealLoading, Generation9HasTheRealStatusTexts) {
  in_child({}, [] {
    const Client real(9, real_cudnn_folder("9.19.0") / "libcudnn_graph.so.9");
    const Client shim(9);
    for (int code = 0; code < 6000; ++code) {
      EXPECT_STREQ(shim.GetErrorString(static_cast<Status>(code)),
                   real.GetErrorString(static_cast<Status>(code)));
    }
  });
}

TEST_F(RealLoading, EveryGenerationWorksOverEveryBackendThatMayServeIt) {
  for (const auto& entry :
       std::map<std::string, int>{{"7.6.5", 7}, {"8.9.7", 8}, {"9.10.2", 9}, {"9.19.0", 9}}) {
    EXPECT_EQ(in_child({{"CUDNN_SHIM_BACKEND", real_cudnn_folder(entry.first)},
                        {"CUDA_VISIBLE_DEVICES", ""}},
                       [&entry] {
                         for (int generation = 2; generation <= entry.second; ++generation)
                           expect_working_descriptors(Client(generation));
                       }),
              "");
  }
}

// These need the loader's own search path, which is fixed when a process starts.
class RealLoadingOnPath : public RealLibraryTest {
 protected:
  static void with_library_path(const std::string& path, const Variables& variables,
                                const std::function<void()>& body) {
    restarted({{"LD_LIBRARY_PATH", path}, {"CUDA_VISIBLE_DEVICES", ""}},
              [&] { EXPECT_EQ(in_child(variables, body), ""); });
  }
};

TEST_F(RealLoadingOnPath, ARenamedDispatcherReachesOurPartsOverCudnn9) {
  with_library_path(shim_folder(8), {{"CUDNN_SHIM_BACKEND", real_cudnn_folder("9.19.0")}}, [] {
    const ScratchFolder wheel;
    const Path dispatcher = wheel.path() / "libcudnn-0a1b2c3d.so.8.9.7";
    fs::copy(real_cudnn_folder("8.9.7") / "libcudnn.so.8", dispatcher);
    const Client cudnn(8, dispatcher);
    EXPECT_EQ(cudnn.GetVersion(), 8907U);
    expect_working_descriptors(cudnn);
    EXPECT_OK(cudnn.CnnInferVersionCheck());
    EXPECT_OK(cudnn.AdvTrainVersionCheck());
    EXPECT_THAT(folders_of_loaded_parts(), Each(real_cudnn_folder("9.19.0")));
  });
}

TEST_F(RealLoadingOnPath, OurPartsDoNoHarmToReal8) {
  with_library_path(shim_folder(8), {{"CUDNN_SHIM_BACKEND", real_cudnn_folder("8.9.7")}}, [] {
    for (const Part& part : of_cudnn(8).parts())
      ASSERT_NE(dlopen(of_cudnn(8).soname(part.name).c_str(), RTLD_NOW | RTLD_GLOBAL), nullptr);
    const Client cudnn(8, real_cudnn_folder("8.9.7") / "libcudnn.so.8");
    expect_working_descriptors(cudnn);
    EXPECT_OK(cudnn.CnnTrainVersionCheck());
    EXPECT_OK(cudnn.AdvTrainVersionCheck());
  });
}

TEST_F(RealLoadingOnPath, OneReleaseIsLoadedWholeDespiteAStrayPartAhead) {
  const ScratchFolder stray;
  fs::create_symlink(real_cudnn_folder("9.10.2") / "libcudnn_ops.so.9",
                     stray.path() / "libcudnn_ops.so.9");
  with_library_path(stray.path().string() + ":" + real_cudnn_folder("9.19.0").string(),
                    {{"CUDNN_SHIM_BACKEND", "9.19"}}, [] {
                      const Client cudnn(9);
                      EXPECT_EQ(cudnn.GetVersion(), 91900U);
                      EXPECT_OK(cudnn.OpsVersionCheck());
                      EXPECT_OK(cudnn.AdvVersionCheck());
                      EXPECT_THAT(folders_of_loaded_parts(), Each(real_cudnn_folder("9.19.0")));
                    });
}

TEST_F(RealLoading, AHostLinkedToAllOurPartsOf9GetsTheRealOnes) {
  in_child({{"CUDNN_SHIM_BACKEND", real_cudnn_folder("9.10.2")}, {"CUDA_VISIBLE_DEVICES", ""}}, [] {
    for (const Part& part : of_cudnn(9).parts()) {
      ASSERT_NE(
          dlopen((shim_folder(9) / of_cudnn(9).soname(part.name)).c_str(), RTLD_NOW | RTLD_GLOBAL),
          nullptr);
    }
    expect_working_descriptors(Client(9, shim_folder(9) / "libcudnn_ops.so.9"));
    EXPECT_OK(Client(9, shim_folder(9) / "libcudnn_cnn.so.9").CnnVersionCheck());
    EXPECT_EQ(Client(9, shim_folder(9) / "libcudnn_graph.so.9").GetVersion(), 91002U);
  });
}

TEST_F(RealLoading, AnOldHostAndAUserOfReal9ShareOneReleaseInEitherOrder) {
  for (const bool shim_first : {true, false}) {
    // The neighbour's release is the one that the shim would not otherwise take.
    const Path neighbours = real_cudnn_folder(shim_first ? "9.19.0" : "9.10.2");
    const Variables variables = {{"CUDNN_SHIM_SEARCH", real_cudnn_folder("9.19.0")},
                                 {"CUDNN_SHIM_BACKEND", shim_first ? "9.19" : ""},
                                 {"CUDA_VISIBLE_DEVICES", ""}};
    in_child(variables, [&] {
      ASSERT_NE(dlopen(shim_library(7).c_str(), RTLD_NOW | RTLD_GLOBAL), nullptr);
      if (shim_first) expect_working_descriptors(Client(7));
      expect_working_descriptors(Client(9, neighbours / "libcudnn.so.9"));
      expect_working_descriptors(Client(7));
      EXPECT_THAT(folders_of_loaded_parts(), Each(neighbours));
    });
  }
}

}  // namespace
}  // namespace cudnn_shim::test
