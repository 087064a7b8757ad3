#include "capability/lifting/own_modules.h"

#include <algorithm>
#include <set>

#include "support/text.h"
#include "symbols/nvidia_kernels.h"

namespace cudnn_shim {
namespace {

bool is_of_lifted_accessory(const NamedModule& module, const std::vector<StaticCopy>& copies) {
  return std::ranges::any_of(copies, [&module](const StaticCopy& copy) {
    return copy.can_be_lifted() && !copy.obstacle.empty() &&
           std::ranges::any_of(module.kernels, [&copy](const auto& name) {
             return name.find(copy.stem()) != std::string::npos;
           });
  });
}

}  // namespace

// NVIDIA builds each library for a list of GPUs of its own, and the linker puts a program's objects
// before those from archives. So in a file that holds any of NVIDIA's, the program's modules are
// those with the first one's list or with that of a MAGMA which cannot be redirected, unless
// NVIDIA's have that list too.
std::vector<bool> which_are_own(const std::vector<NamedModule>& modules,
                                const std::vector<StaticCopy>& copies) {
  std::vector<std::string_view> linked;
  for (const StaticCopy& copy : copies) {
    if (copy.library != nullptr) linked.push_back(copy.stem());
  }
  std::vector<bool> is_own;
  std::set<std::vector<DeviceImage>> lists_of_nvidia;
  for (const NamedModule& module : modules) {
    Maker maker = Maker::kProgram;
    for (const std::string& kernel : module.kernels)
      maker = std::max(maker, maker_of_kernel(kernel, linked));
    if (maker == Maker::kNvidia) lists_of_nvidia.insert(module.images);
    is_own.push_back(maker == Maker::kProgram);
  }
  if (linked.empty() && lists_of_nvidia.empty()) return is_own;
  std::set<std::vector<DeviceImage>> own_lists;
  for (const NamedModule& module : modules) {
    if (!module.kernels.empty() && (own_lists.empty() || is_of_lifted_accessory(module, copies)))
      own_lists.insert(module.images);
  }
  for (std::size_t i = 0; i < modules.size(); ++i) {
    is_own[i] = is_own[i] && own_lists.contains(modules[i].images) &&
                !lists_of_nvidia.contains(modules[i].images);
  }
  return is_own;
}

}  // namespace cudnn_shim
