#include "capability/lifting/own_modules.h"

#include <algorithm>
#include <set>

#include "lift/listing.h"
#include "support/text.h"
#include "symbols/nvidia_kernels.h"

namespace cudnn_shim {

// NVIDIA builds each library for a list of GPUs of its own, and the linker puts a program's objects
// before those from archives. So in a file that holds any of NVIDIA's, the program's modules are
// those with the first one's list, unless NVIDIA's have that list too.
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
  const auto first = std::ranges::find_if(
      modules, [](const NamedModule& module) { return !module.kernels.empty(); });
  for (std::size_t i = 0; i < modules.size(); ++i) {
    is_own[i] = is_own[i] && first != modules.end() && modules[i].images == first->images &&
                !lists_of_nvidia.contains(first->images);
  }
  return is_own;
}

// PTX runs on its target and on later GPUs. The newest source uses most of what the GPU has.
const DeviceImage* source_to_lift(const std::vector<DeviceImage>& images, Version capability) {
  const DeviceImage* best = nullptr;
  const auto rank = [](const DeviceImage& image) {
    return std::pair(image.scope == DeviceImage::Scope::kPlain, image.architecture);
  };
  for (const DeviceImage& image : images) {
    const int number = 10 * image.architecture.major + image.architecture.minor;
    if (image.kind == DeviceImage::Kind::kMachineCode && number >= lift::kOldestSource &&
        number <= lift::kNewestSource && image.architecture <= capability &&
        (best == nullptr || rank(image) > rank(*best)))
      best = &image;
  }
  return best;
}

}  // namespace cudnn_shim
