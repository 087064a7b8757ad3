#include "tests/harness/blas_client.h"

#include "symbols/libraries.h"

namespace cudnn_shim::cublas {
namespace {

// cuBLASLt first, for the main library to find.
std::vector<test::Path> files_in(const test::Path& folder, int generation) {
  std::vector<test::Path> files;
  for (const std::string& soname : sonames_of(generation))
    files.insert(files.begin(), folder / soname);
  return files;
}

}  // namespace

Client::Client(int generation, const test::Path& folder)
    : OpenedLibrary(generation,
                    files_in(folder.empty() ? test::shim_folder(generation) : folder, generation)) {
}

}  // namespace cudnn_shim::cublas
