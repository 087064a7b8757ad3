#include "tests/lift/gpu_module.h"

#include <stdexcept>

#include "capability/gpu/module_loading.h"
#include "lift/lift.h"
#include "shimcheck/gpu_context.h"

namespace cudnn_shim::test {

const Driver& started_driver() {
  static const Driver driver = shimcheck::open_gpu(0);
  return driver;
}

void succeed(int result, const char* doing) { shimcheck::check_driver(result, doing); }

GpuMemory::GpuMemory(std::size_t size) {
  succeed(started_driver().cuMemAlloc_v2(&memory_, size + 1), "allocating");
}

void GpuMemory::write(const std::string& bytes) const {
  succeed(started_driver().cuMemcpyHtoD_v2(memory_, bytes.data(), bytes.size()), "copying");
}

std::string GpuMemory::read(std::size_t size) const {
  std::string bytes(size, '\0');
  succeed(started_driver().cuMemcpyDtoH_v2(bytes.data(), memory_, size), "running");
  return bytes;
}

GpuModule::GpuModule(const std::string& code, const lift::Variables* variables) {
  succeed(variables == nullptr ? started_driver().cuModuleLoadData(&module_, code.c_str())
                               : load_ptx(started_driver(), &module_, code.c_str(),
                                          lift::optimization_level_for(code)),
          "loading");
  void* pointer = variables != nullptr ? variable(lift::kVariablesPointer) : nullptr;
  if (pointer == nullptr) return;
  const std::uint64_t address = variables_.emplace(variables->size).address();
  std::string bytes = variables->first_bytes_at(address);
  bytes.resize(variables->size);
  variables_->write(bytes);
  succeed(started_driver().cuMemcpyHtoD_v2(pointer, &address, sizeof(address)), "copying");
}

void* GpuModule::kernel(const std::string& name) const {
  void* kernel = nullptr;
  succeed(started_driver().cuModuleGetFunction(&kernel, module_, name.c_str()), "finding a kernel");
  return kernel;
}

void* GpuModule::variable(std::string_view name) const {
  void* address = nullptr;
  started_driver().cuModuleGetGlobal_v2(&address, nullptr, module_, std::string(name).c_str());
  return address;
}

}  // namespace cudnn_shim::test
