#include "shimcheck/lift/lifting.h"

#include "lift/joining.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

Lifted attempt(const std::function<std::string()>& body) {
  try {
    return {.ptx = body()};
  } catch (const lift::Refusal& refusal) {
    return {.reason = refusal.what(), .place = refusal.place};
  } catch (const BadCubin& problem) {
    return {.reason = concat("its module ", problem.what())};
  } catch (const BadFile& problem) {
    return {.reason = concat("its file ", problem.what())};
  }
}

void lift_each(const lift::SourceModule& module, const std::vector<std::uint32_t>& kernels,
               const Decoder& decoder, const std::string& last_pass,
               const std::function<void(std::uint32_t kernel, const Lifted&)>& take) {
  std::optional<lift::Listing> listing;
  const Lifted whole = attempt([&] {
    listing.emplace(module.cubin().architecture());
    module.variables();
    module.add_code_to(*listing, kernels);
    if (!kernels.empty()) decode(decoder, *listing);
    return "";
  });
  for (const std::uint32_t kernel : kernels) {
    take(kernel, !whole.reason.empty() ? whole : attempt([&] {
           return lift::lift_kernel(module, kernel, *listing, last_pass);
         }));
  }
}

std::string lifted_with_references(const lift::SourceModule& module, const Decoder& decoder) {
  std::vector<std::string> texts;
  lift_each(module, lift::kernels_with_references(module), decoder, "",
            [&texts](std::uint32_t /*kernel*/, const Lifted& lifted) {
              // The next call may do better, so that must not be kept.
              if (lifted.reason.find("decoder") != std::string::npos)
                throw lift::Refusal(lifted.reason, lifted.place);
              if (lifted.reason.empty()) texts.push_back(lifted.ptx);
            });
  return lift::joined(module, texts);
}

}  // namespace cudnn_shim::shimcheck
