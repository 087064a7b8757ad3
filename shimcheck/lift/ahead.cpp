#include "shimcheck/lift/ahead.h"

#include "lift/joining.h"
#include "shimcheck/commands.h"
#include "shimcheck/lift/inventory.h"
#include "shimcheck/lift/lifting.h"
#include "shimcheck/workers.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

void keep_lifted(const LiftedCache& cache, const LiftedKey& key, const std::string& text) {
  if (!cache.write(key, text))
    throw UsageError(
        "cannot write to the cache of lifted kernels; make room, or set XDG_CACHE_HOME to a folder "
        "that has some");
}

// Returns its group, and how many of its kernels the cache then has.
std::string lift_module_into(const LiftedCache& cache, const OwnModule& own, const Path& decoder) {
  const std::string image = own.image();
  const std::string group = group_of_image(image);
  const std::string cubin = cubin_of_image(image);
  const lift::SourceModule module(cubin);
  const auto key_of = [&](std::uint32_t kernel) {
    return LiftedKey{group, std::string(module.cubin().symbols()[kernel].name)};
  };
  std::vector<std::uint32_t> lacking = module.kernels();
  std::size_t count = std::erase_if(
      lacking, [&](std::uint32_t kernel) { return cache.read(key_of(kernel)).has_value(); });
  lift_each(module, lacking, {decoder}, "", [&](std::uint32_t kernel, const Lifted& lifted) {
    if (!lifted.reason.empty()) return;
    keep_lifted(cache, key_of(kernel), lifted.ptx);
    ++count;
  });
  if (const LiftedKey key{group, kKernelsWithReferences}; !cache.read(key))
    keep_lifted(cache, key, lifted_with_references(module, {decoder}));
  return concat(group, " ", count);
}

}  // namespace

LiftedAhead lift_ahead(const Binary& binary, Version capability, const Environment& environment,
                       int workers) {
  const Path decoder = find_decoder(environment);
  if (decoder.empty())
    throw UsageError(concat("lifting the kernels of ", binary.path, " needs NVIDIA's ", kDecoder,
                            ". To install it, run: shimcheck fetch --decoder"));
  const LiftedCache cache(LiftedCache::folder_for(environment));
  cache.trim();
  std::vector<OwnModule> modules = inventory_of(binary, capability).modules;
  std::erase_if(modules, [](const OwnModule& module) { return !module.is_needed; });
  LiftedAhead result{.groups = {group_of_file(ElfFile(binary.path))}};
  keep_lifted(cache, {result.groups[0], kOwnModules}, list_of_own_modules(binary.path));
  const auto answers = in_workers(
      modules.size(), workers > 0 ? workers : available_cores(), "Lifted", [&](std::size_t index) {
        return modules[index].has_source ? lift_module_into(cache, modules[index], decoder) : "- 0";
      });
  for (std::size_t i = 0; i < modules.size(); ++i) {
    if (!answers[i])
      throw UsageError(concat("the kernels of ", binary.path, " were not all lifted"));
    const std::vector<std::string> words = split(*answers[i], " ");
    result.groups.push_back(words.at(0));
    result.lifted += std::stoul(words.at(1));
    result.kernels += modules[i].kernels.size();
  }
  return result;
}

}  // namespace cudnn_shim::shimcheck
