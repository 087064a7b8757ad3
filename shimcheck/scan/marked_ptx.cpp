#include "shimcheck/scan/marked_ptx.h"

#include "code/embedded_code.h"

namespace cudnn_shim::shimcheck {

bool is_retargeted_by_jit(const Module& module, Version capability) {
  return !module.is_linked && ptx_to_retarget(module.images, capability) != nullptr;
}

ptx::KernelCount count_retargeted_kernels(const Binary& binary, Version capability) {
  ptx::KernelCount sum;
  for (const Module& module : binary.modules) {
    if (!is_retargeted_by_jit(module, capability)) continue;
    ptx::KernelCount count{1, 1};
    try {
      const std::string bytes = BinaryFile(binary.path).read_bytes(module.offset, module.size);
      const fat_binary::Wrapper wrapper{.module = bytes.data()};
      if (const auto code = EmbeddedCode::retargeted(&wrapper, capability))
        count = ptx::count_kernels(code->texts().front());
    } catch (const std::runtime_error&) {
      // It is damaged, or past the limit of a read.
    }
    sum.all += count.all;
    sum.special += count.special;
  }
  return sum;
}

}  // namespace cudnn_shim::shimcheck
