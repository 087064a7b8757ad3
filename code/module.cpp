#include "code/module.h"

namespace cudnn_shim {

bool DeviceImage::runs_on(Version capability) const {
  if (scope == Scope::kExact) return capability == architecture;
  const bool crosses_majors = kind == Kind::kPtx && scope == Scope::kPlain;
  return capability >= architecture && (crosses_majors || capability.major == architecture.major);
}

std::string DeviceImage::text() const {
  constexpr const char* kSuffixes[] = {"", "a", "f"};
  return architecture.short_text() + kSuffixes[static_cast<int>(scope)];
}

const DeviceImage* ptx_to_retarget(const std::vector<DeviceImage>& images, Version capability) {
  const DeviceImage* best = nullptr;
  for (const DeviceImage& image : images) {
    if (image.runs_on(capability)) return nullptr;
    if (image.is_marked_ptx() && image.architecture <= capability &&
        (best == nullptr || image.architecture > best->architecture))
      best = &image;
  }
  return best;
}

const DeviceImage* Module::image_for(Version capability) const {
  const auto merit = [](const DeviceImage& image) {
    return std::pair(image.kind == DeviceImage::Kind::kMachineCode, image.architecture);
  };
  const DeviceImage* best = nullptr;
  for (const DeviceImage& image : images) {
    if (image.runs_on(capability) && (best == nullptr || merit(image) > merit(*best)))
      best = &image;
  }
  return best;
}

Fate Module::fate_on(Version capability) const {
  const DeviceImage* image = image_for(capability);
  if (image == nullptr) return Fate::kDead;
  return image->kind == DeviceImage::Kind::kPtx ? Fate::kFromPtx : Fate::kNative;
}

Census::Census(std::span<const Module> modules, Version capability) {
  for (const Module& module : modules) {
    const Fate fate = module.fate_on(capability);
    ++(fate == Fate::kNative ? native : fate == Fate::kFromPtx ? from_ptx : dead);
  }
}

}  // namespace cudnn_shim
