#include "capability/lifting/sources.h"

#include <elf.h>

#include "capability/search/tools.h"
#include "code/payload.h"
#include "lift/listing.h"

namespace cudnn_shim {

Path find_decoder(const Environment& environment) {
  const std::vector<Path> found = find_tools(Path("bin") / kDecoder, environment);
  return found.empty() ? Path() : found.front();
}

// PTX runs on its target and on later GPUs. The gate has proved all sources alike, and the newest
// uses most of what the GPU has.
const DeviceImage* source_to_lift(const std::vector<DeviceImage>& images, Version capability) {
  if (ptx_to_retarget(images, capability) != nullptr) return nullptr;
  const DeviceImage* best = nullptr;
  const auto rank = [](const DeviceImage& image) {
    return std::pair(image.scope == DeviceImage::Scope::kPlain, image.architecture);
  };
  for (const DeviceImage& image : images) {
    const int number = number_of_target(image.architecture);
    if (image.kind == DeviceImage::Kind::kMachineCode && number >= lift::kOldestSource &&
        number <= lift::kNewestSource && image.architecture <= capability &&
        (best == nullptr || rank(image) > rank(*best)))
      best = &image;
  }
  return best;
}

std::string cubin_of_image(std::string image) {
  if (image.starts_with(ELFMAG)) return image;
  std::optional<std::string> payload =
      fat_binary::payload_of(image.data(), BinaryFile::kLargestRead);
  if (!payload)
    throw BadFile("has a module that is damaged, or unpacks to more than the limit of 256 MiB");
  return std::move(*payload);
}

}  // namespace cudnn_shim
