#include "shimcheck/lift/outlook.h"

#include <algorithm>
#include <list>

#include "capability/lifting/decoder.h"
#include "lift/source_kernel.h"
#include "shimcheck/lift/inventory.h"
#include "shimcheck/lift/lifting.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::size_t kSampleSize = 50;

// The kernels are evenly spread over the file, and decoded in one call.
void try_sample(const std::vector<OwnModule>& modules, const Path& decoder, LiftOutlook& outlook) {
  std::vector<std::pair<const OwnModule*, std::size_t>> all;
  for (const OwnModule& module : modules) {
    for (std::size_t i = 0; module.is_needed && module.has_source && i < module.kernels.size(); ++i)
      all.emplace_back(&module, i);
  }
  if (all.empty()) return;
  std::list<std::string> cubins;
  std::map<const OwnModule*, lift::SourceModule> sources;
  std::vector<std::pair<const lift::SourceModule*, std::uint32_t>> sample;
  std::optional<lift::Listing> listing;
  for (std::size_t count = std::min(kSampleSize, all.size()), i = 0; i < count; ++i) {
    const auto [module, place] = all[i * all.size() / count];
    if (!sources.contains(module))
      sources.try_emplace(module, cubins.emplace_back(cubin_of_image(module->image())));
    const lift::SourceModule& source = sources.at(module);
    const int architecture = source.cubin().architecture();
    if (!listing) listing.emplace(architecture), outlook.source = target_of(architecture);
    if (outlook.source != target_of(architecture)) continue;
    source.add_code_to(*listing, {sample.emplace_back(&source, source.kernels()[place]).second});
  }
  outlook.tried = sample.size();
  if (!decoder.empty()) decode({decoder}, *listing);
  for (const auto& kernel : sample) {
    const Lifted result = attempt([&] {
      kernel.first->variables();
      return decoder.empty() ? std::string(lift::SourceKernel(*kernel.first, kernel.second).name)
                             : lift::lift_kernel(*kernel.first, kernel.second, *listing);
    });
    result.reason.empty() ? void(++outlook.lifted) : void(outlook.reason = result.reason);
  }
}

}  // namespace

LiftOutlook outlook_for(const Binary& binary, Version capability, const Path& decoder) {
  LiftOutlook outlook;
  const auto has_source = [capability](const Module& module) {
    return module.fate_on(capability) == Fate::kDead &&
           source_to_lift(module.images, capability) != nullptr;
  };
  if (std::ranges::none_of(binary.modules, has_source)) return outlook;
  const Lifted whole = attempt([&] {
    try_sample(inventory_of(binary, capability).modules, decoder, outlook);
    return "";
  });
  if (!whole.reason.empty()) outlook.reason = whole.reason;
  return outlook;
}

}  // namespace cudnn_shim::shimcheck
