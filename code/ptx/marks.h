// PTX whose target is marked for one GPU or one family, as sm_90a and sm_100f are.
#pragma once

#include <optional>
#include <string>

#include "code/module.h"

namespace cudnn_shim::ptx {

// Nothing unless the text is PTX with such a target.
std::optional<DeviceImage> marked_target_of(std::string_view text);

// Without the mark, the compiler refuses every instruction that needed it.
void remove_mark(std::string& text);

// An estimate from the instructions that are known to need a mark. The compiler has the last word.
struct KernelCount {
  std::size_t all = 0;
  std::size_t special = 0;
};
KernelCount count_kernels(std::string_view text);

}  // namespace cudnn_shim::ptx
