// One of NVIDIA's old CUDA runtimes, used as the code that nvcc generates uses it.
#pragma once

#include <dlfcn.h>

#include <array>
#include <functional>
#include <map>

#include "tests/harness/files.h"
#include "tests/harness/gpu_code.h"

namespace cudnn_shim::test {

// By its version, such as "9.2". Empty if it is not installed.
Path old_runtime_file(const std::string& version);

// From now on a RegisteredModule has only machine code for sm_75, which this makes of its objects.
inline std::function<std::string(const std::vector<std::string>& objects)> compile_for_turing;

class OldRuntime {
 public:
  explicit OldRuntime(const std::string& version);

  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, name))(arguments...);
  }

  bool has(const char* name) const { return dlsym(library_, name) != nullptr; }

  // Throws unless the call succeeds.
  template <class... Arguments>
  void must(const char* name, Arguments... arguments) const {
    if (const int status = call(name, arguments...); status != 0)
      throw std::runtime_error(std::string(name) + " returned " + std::to_string(status));
  }

  void* allocate(size_t bytes) const;

 private:
  void* library_;
};

// It registers all that the PTX declares, and ends as a plug-in does that is unloaded.
class RegisteredModule {
 public:
  RegisteredModule(const OldRuntime& runtime, const std::string& ptx,
                   const std::string& other_images = {});
  RegisteredModule(const OldRuntime& runtime, const std::vector<std::string>& relocatable);
  RegisteredModule(const RegisteredModule&) = delete;
  RegisteredModule& operator=(const RegisteredModule&) = delete;
  ~RegisteredModule();

  // What stands for a kernel, a variable or a texture on the host.
  void* operator[](const std::string& name) { return symbols_.at(name).data(); }

  int launch(const std::string& kernel, void* output, const void* input = nullptr,
             void* stream = nullptr);
  unsigned result_of(const std::string& kernel, const void* input = nullptr);

  template <class T>
  T read(const std::string& variable, size_t offset = 0) {
    T value{};
    runtime_.must("cudaMemcpyFromSymbol", &value, (*this)[variable], sizeof(value), offset, 2);
    return value;
  }

  template <class T>
  void write(const std::string& variable, T value, size_t offset = 0) {
    runtime_.must("cudaMemcpyToSymbol", (*this)[variable], &value, sizeof(value), offset, 1);
  }

 private:
  void register_names(const std::vector<std::string>& objects);

  const OldRuntime& runtime_;
  EmbeddedCode code_;
  void* handle_;
  std::map<std::string, std::array<int, 64>> symbols_;
};

}  // namespace cudnn_shim::test
