#include "tests/harness/blas_client.h"

#include "symbols/table.h"

namespace cudnn_shim::cublas {

Client::Client(int generation, const test::Path& folder) {
  const std::vector<std::string> sonames = sonames_of(generation);
  // cuBLASLt first, for the main library to find.
  for (auto soname = sonames.rbegin(); soname != sonames.rend(); ++soname) {
    libraries_.push_back(dlopen(
        ((folder.empty() ? test::shim_folder(generation) : folder) / *soname).c_str(), RTLD_NOW));
    if (libraries_.back() == nullptr) throw std::runtime_error(dlerror());
  }
}

void* Client::address_of(FunctionId id) const {
  for (void* library : libraries_) {
    if (void* address = dlsym(library, row_of(id).name)) return address;
  }
  throw std::runtime_error(std::string("no ") + row_of(id).name);
}

}  // namespace cudnn_shim::cublas
