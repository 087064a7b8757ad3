#include "tests/shim/nvrtc/compiler.h"

#include <dlfcn.h>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::test {

Path nvrtc_of(const std::string& toolkit) {
  const Path folder = real_cudnn_folder(toolkit);
  const std::vector<std::string> names = names_in(folder, "libnvrtc.so.");
  return names.empty() ? Path() : folder / names.front();
}

Compiled compile_with(const Path& nvrtc, Reach reach, std::vector<const char*> options,
                      const std::string& source, const char* name_expression) {
  void* library =
      dlopen(nvrtc.c_str(), RTLD_NOW | (reach == Reach::kByLinking ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto call = [&]<class... Arguments>(const std::string& name, Arguments... arguments) {
    void* function = dlsym(reach == Reach::kByLinking ? RTLD_DEFAULT : library, name.c_str());
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                               : -1;
  };
  void* program = nullptr;
  call("nvrtcCreateProgram", &program, source.c_str(), "a.cu", 0, nullptr, nullptr);
  if (name_expression != nullptr) call("nvrtcAddNameExpression", program, name_expression);
  const auto result = [&](const std::string& getter) {
    size_t size = 0;
    call(getter + "Size", program, &size);
    std::string bytes(size, '\0');
    if (size > 0) call(getter, program, bytes.data());
    return bytes;
  };
  Compiled compiled{
      call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data()),
      result("nvrtcGetPTX"),
      result("nvrtcGetCUBIN"),
      result("nvrtcGetProgramLog"),
      {}};
  if (const char* name = nullptr; name_expression != nullptr &&
                                  call("nvrtcGetLoweredName", program, name_expression, &name) == 0)
    compiled.lowered_name = name;
  call("nvrtcDestroyProgram", &program);
  return compiled;
}

}  // namespace cudnn_shim::test
