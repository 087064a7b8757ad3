#include "tests/harness/client.h"

#include "support/text.h"
#include "symbols/table.h"

namespace cudnn_shim {

void PrintTo(Status status, std::ostream* stream) {
  const int code = static_cast<int>(status);
  *stream << status_text(status, code < 1000 ? 8 : 9) << " (" << code << ")";
}

namespace test {

Client::Client(int generation, const Path& library)
    : generation_(generation),
      library_(dlopen((library.empty() ? shim_library(generation) : library).c_str(),
                      RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr) throw std::runtime_error(dlerror());
}

void* Client::address_of(FunctionId id) const {
  const FunctionRow& row = row_of(id);
  void* address = row.exists_in(generation_) ? dlsym(library_, row.name) : nullptr;
  if (address == nullptr)
    throw std::runtime_error(concat("generation ", generation_, " has no such ", row.name));
  return address;
}

}  // namespace test
}  // namespace cudnn_shim
