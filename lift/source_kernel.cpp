#include "lift/source_kernel.h"

#include <algorithm>

#include "lift/refusal.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr std::uint32_t kLargestStack = 512U << 10U;
constexpr std::uint32_t kLargestShared = 256U << 10U;

// A quarter of a multiprocessor has 512 registers for each lane, and a block of 1,024 threads puts
// eight warps on it. Given a bound on registers instead, ptxas would use them all.
std::string largest_block(std::uint32_t registers) {
  const std::uint32_t warps = std::min(8U, 512 / std::clamp((registers + 7) & ~7U, 8U, 256U));
  return concat(".maxntid ", 4 * 32 * warps, ", 1, 1");
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
  });
}

SourceKernel::SourceKernel(const SourceModule& owner, std::uint32_t symbol)
    : module(owner),
      name(owner.cubin().symbols().at(symbol).name),
      section(owner.cubin().symbols()[symbol].section),
      architecture(owner.cubin().architecture()),
      first_parameter(architecture >= 90 ? 0x210 : 0x160),
      first_shared(architecture >= 90 ? 1024 : 0) {
  const Cubin& cubin = module.cubin();
  require(cubin.is_linked(), "relocatable code that is not linked yet");
  // Its lanes may count on moving in step, which PTX for later GPUs does not promise.
  require(cubin.virtual_architecture() == 0 || cubin.virtual_architecture() >= kOldestSource,
          "Pascal's scheduling of a warp");
  require(is_identifier(name), "a name that PTX cannot hold");
  const std::uint32_t registers = module.fact_of(symbol, attribute::kRegisters);
  launch_bounds = largest_block(registers != 0 ? registers : cubin.sections()[section].info >> 24U);
  for (const auto& [id, words] : cubin.attributes_in(concat(".nv.info.", name))) {
    require(std::ranges::count(attribute::kOfClusters, id) == 0, "clusters");
    require(id != attribute::kLargeParameter, "more than 4 KiB of parameters");
    if (id == attribute::kParameterBank)
      require(words.size() == 2 && (words[1] & 0xFFFFU) == first_parameter, "moved parameters");
    if (words.size() != 3) continue;
    if (id == attribute::kParameter) parameters.push_back({words[1] >> 16U, words[2] >> 18U});
    if (id == attribute::kMostThreads || id == attribute::kRequiredThreads)
      launch_bounds = concat(id == attribute::kMostThreads ? ".maxntid " : ".reqntid ", words[0],
                             ", ", words[1], ", ", words[2]);
  }
  std::ranges::sort(parameters, {}, &Parameter::offset);

  handles = cubin.relocations_of(concat(".nv.constant0.", name));
  for (const auto& [offset, handle] : handles)
    require(is_identifier(cubin.symbols()[handle.symbol].name), "a name that PTX cannot hold");
  const std::string literal_section = concat(".nv.constant2.", name);
  literals = cubin.section(literal_section).bytes;
  require(cubin.relocations_of(literal_section).empty(), "an address among its constants");

  for (const std::uint8_t id : attribute::kStackSizes)
    stack_bytes = std::max(stack_bytes, module.fact_of(symbol, id));
  require(stack_bytes <= kLargestStack, "a stack of unknown size");
  stack_bytes = (stack_bytes + 15) & ~15U;
  const std::uint64_t shared_end = cubin.section(concat(".nv.shared.", name)).size;
  require(shared_end <= kLargestShared, "more shared memory than a GPU has");
  shared_bytes = std::max<std::uint32_t>(shared_end, first_shared) - first_shared;
}

}  // namespace cudnn_shim::lift
