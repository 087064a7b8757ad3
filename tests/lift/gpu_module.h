// Code on the first GPU. Everything here throws std::runtime_error.
#pragma once

#include "lift/source_module.h"
#include "symbols/driver.h"

namespace cudnn_shim::test {

// Its context is current.
const Driver& started_driver();
void succeed(int result, const char* doing);

class GpuMemory {
 public:
  explicit GpuMemory(std::size_t size);
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory() { started_driver().cuMemFree_v2(memory_); }

  void* get() const { return memory_; }
  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(memory_); }
  void write(const std::string& bytes) const;
  std::string read(std::size_t size) const;

 private:
  void* memory_ = nullptr;
};

class GpuModule {
 public:
  // Of PTX or a cubin. `variables` is null unless it was lifted.
  GpuModule(const std::string& code, const lift::Variables* variables);
  GpuModule(const GpuModule&) = delete;
  GpuModule& operator=(const GpuModule&) = delete;
  ~GpuModule() { started_driver().cuModuleUnload(module_); }

  void* kernel(const std::string& name) const;
  // Null if it has none of that name.
  void* variable(std::string_view name) const;

 private:
  void* module_ = nullptr;
  std::optional<GpuMemory> variables_;
};

}  // namespace cudnn_shim::test
