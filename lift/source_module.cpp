#include "lift/source_module.h"

#include <elf.h>

#include <cstring>

#include "lift/refusal.h"

namespace cudnn_shim::lift {
namespace {

// In the order of the allocation. Those with initial values come first.
constexpr std::string_view kSectionsOfVariables[] = {".nv.constant3", ".nv.global.init",
                                                     ".nv.global"};
constexpr std::uint64_t kAlignmentOfVariables = 256;
constexpr std::uint8_t kOldObjectType = 13;

}  // namespace

std::string Variables::first_bytes_at(std::uint64_t address) const {
  std::string bytes = initial_bytes;
  for (const std::uint64_t offset : pointers) {
    std::uint64_t pointer = 0;
    std::memcpy(&pointer, &bytes[offset], sizeof(pointer));
    pointer += address;
    std::memcpy(&bytes[offset], &pointer, sizeof(pointer));
  }
  return bytes;
}

SourceModule::SourceModule(std::string_view image)
    : cubin_(image), addresses_(cubin_.relocations_of(".nv.constant4")) {
  const auto& symbols = cubin_.symbols();
  for (std::uint32_t index = 0; index < symbols.size(); ++index) {
    const Cubin::Symbol& symbol = symbols[index];
    if (symbol.type != STT_FUNC || symbol.section == 0) continue;
    functions_[symbol.section].emplace(symbol.value, index);
    if (symbol.is_kernel) kernels_.push_back(index);
    if (!symbol.is_kernel && symbol.value == 0) shared_code_.insert(symbol.section);
  }
  for (const Cubin::Attribute& attribute : cubin_.attributes_in(".nv.info")) {
    if (attribute.words.size() == 2)
      facts_[{attribute.words[0], attribute.id}] = attribute.words[1];
  }
  for (const auto& [entry, relocation] : addresses_) {
    if (symbols[relocation.symbol].type == STT_FUNC) entries_of_functions_.push_back(entry);
  }
  // Sections may overlap in a damaged file, which would make each pass over them quadratic.
  std::uint64_t bytes = 0;
  for (const Cubin::Section& section : cubin_.sections()) bytes += section.bytes.size();
  if (bytes > 2 * image.size()) throw BadCubin("has sections that overlap");
  for (const Cubin::Section& section : cubin_.sections()) {
    const bool is_first_of_its_name = &cubin_.section(section.name) == &section;
    if (is_first_of_its_name && (section.name.starts_with(".text.") ||
                                 section.name == ".nv.constant4" || place_of(section.name)))
      note_pointers_in(section.name);
  }
}

void SourceModule::note_pointers_in(std::string_view section) {
  for (const auto& [offset, relocation] : cubin_.relocations_of(section)) {
    const Cubin::Symbol& symbol = cubin_.symbols()[relocation.symbol];
    const bool is_call =
        relocation.type == relocation::kCall || relocation.type == relocation::kCallFrom90;
    // With an addend it is a return address.
    if (symbol.type == STT_FUNC && !symbol.is_kernel && !is_call &&
        relocation.addend.value_or(0) == 0)
      pointed_at_.insert(relocation.symbol);
  }
}

std::optional<std::uint32_t> SourceModule::kernel_named(std::string_view name) const {
  for (const std::uint32_t kernel : kernels_) {
    if (cubin_.symbols()[kernel].name == name) return kernel;
  }
  return std::nullopt;
}

void SourceModule::add_code_to(Listing& listing, const std::vector<std::uint32_t>& kernels) const {
  std::set<std::uint32_t> sections = shared_code_;
  for (const std::uint32_t kernel : kernels) sections.insert(cubin_.symbols().at(kernel).section);
  for (const std::uint32_t section : sections) listing.add_code(cubin_.sections()[section].bytes);
}

std::optional<std::uint64_t> SourceModule::place_of(std::string_view section) const {
  std::uint64_t offset = 0;
  for (const std::string_view name : kSectionsOfVariables) {
    if (name == section) return offset;
    offset += (cubin_.section(name).size + kAlignmentOfVariables - 1) & -kAlignmentOfVariables;
  }
  return std::nullopt;
}

Variables SourceModule::variables() const {
  Variables variables;
  const auto offset_of = [this](const Cubin::Symbol& symbol) {
    const auto place = place_of(cubin_.sections()[symbol.section].name);
    return place ? std::optional(*place + symbol.value) : std::nullopt;
  };
  for (const std::string_view name : kSectionsOfVariables) {
    const Cubin::Section& section = cubin_.section(name);
    const std::uint64_t start = *place_of(name);
    require(section.size == section.bytes.size() || name == ".nv.global", "damaged variables");
    variables.size = start + section.size;
    if (section.bytes.empty()) continue;
    variables.initial_bytes.resize(start);
    variables.initial_bytes += section.bytes;
    for (const auto& [at, relocation] : cubin_.relocations_of(name)) {
      const Cubin::Symbol& symbol = cubin_.symbols()[relocation.symbol];
      require((relocation.type == relocation::kWhole || relocation.type == relocation::kGeneric) &&
                  at < section.size && section.size - at >= 8 && !symbol.is_kernel &&
                  (symbol.type == STT_FUNC || offset_of(symbol)),
              "a variable that starts with an address of an unknown kind");
      std::uint64_t word = 0;
      std::memcpy(&word, &section.bytes[at], sizeof(word));
      word = relocation.addend.value_or(word) +
             (symbol.type == STT_FUNC ? token_of(relocation.symbol) : *offset_of(symbol));
      std::memcpy(&variables.initial_bytes[start + at], &word, sizeof(word));
      if (symbol.type != STT_FUNC) variables.pointers.push_back(start + at);
    }
  }
  for (const Cubin::Symbol& symbol : cubin_.symbols()) {
    require(!symbol.is_managed, "a managed variable");
    if ((symbol.type == STT_OBJECT || symbol.type == kOldObjectType) && offset_of(symbol))
      variables.named.push_back({symbol.name, *offset_of(symbol), symbol.size});
  }
  return variables;
}

bool SourceModule::is_shared_code(std::uint32_t section) const {
  return shared_code_.contains(section);
}

const std::map<std::uint64_t, std::uint32_t>& SourceModule::functions_in(
    std::uint32_t section) const {
  return functions_.at(section);
}

std::uint32_t SourceModule::fact_of(std::uint32_t symbol, std::uint8_t attribute) const {
  const auto found = facts_.find({symbol, attribute});
  return found != facts_.end() ? found->second : 0;
}

}  // namespace cudnn_shim::lift
