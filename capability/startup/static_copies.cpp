#include "capability/startup/static_copies.h"

#include <algorithm>
#include <map>
#include <set>

#include "capability/startup/mentions.h"
#include "support/text.h"
#include "symbols/catalogue.h"
#include "symbols/table.h"

namespace cudnn_shim {
namespace {

// A file's symbols that have the form of some library's.
class CopyReader final : public LibraryFile {
 public:
  explicit CopyReader(const ElfFile& elf) : elf_(elf) {
    is_static_copy = true;
    std::vector<std::string_view> starts{kStartHook};
    for (const Library* library : libraries_with_backends())
      starts.push_back(library->function_prefix());
    for (const Accessory& accessory : accessories()) starts.push_back(accessory.stem);
    symbols_ = symbols_starting_with(elf, starts);
    calls_start_hook_ = std::any_of(symbols_.begin(), symbols_.end(), [](const Symbol& symbol) {
      return symbol.name == kStartHook && !symbol.is_defined;
    });
    std::erase_if(symbols_, [](const Symbol& symbol) { return !symbol.is_defined; });
  }

  std::string bytes_of(std::string_view name, std::uint64_t limit) const override {
    const Symbol* symbol = find(name);
    return symbol != nullptr ? elf_.bytes_at(symbol->address, std::min(limit, symbol->size)) : "";
  }
  std::string constants() const override { return {}; }

  std::optional<StaticCopy> copy_of(const Library& library, const std::vector<StaticCopy>& others) {
    const Release release = release_of(library);
    const bool is_named = find(library.first_call) != nullptr;
    if (release.version) return copy_of(library, release, false);
    // Some frameworks define stubs that look the same names up in a shared library.
    if (is_named ? mentions(library.first_call) : !has_hidden_copy(library)) return std::nullopt;
    if (const auto own = is_named ? generation_beside(others, library) : std::nullopt)
      return copy_of(*own, {}, false);
    return StaticCopy{.library = &library,
                      .gates = gates_of(library),
                      .obstacle = is_named ? "nothing in it tells the release"
                                           : "the file is stripped of the names of its functions"};
  }

  StaticCopy copy_of(const Library& library, const Release& release, bool is_whole) const {
    return copy_of({&library, library.numbering->of_release(*release.version)}, release, is_whole);
  }

  StaticCopy copy_of(Generation own, const Release& release, bool is_whole) const {
    const Library& library = *own.library;
    StaticCopy copy{.library = &library, .release = release, .gates = gates_of(library)};
    copy.shim = own.has_shim() ? own : Generation{&library, own.facts().same_abi_as};
    std::set<std::string_view> names;
    for (const FunctionRow& row : table_of(library).rows) {
      if (row.exists_in(copy.shim.number)) names.insert(row.name);
    }
    copy.functions = functions_where([&](std::string_view name) { return names.contains(name); });
    if (!copy.shim.is_known()) {
      copy.obstacle = concat("there is no shim for ", own);
    } else if (const auto hidden = is_whole ? std::nullopt : hidden_function(library, names)) {
      copy.obstacle = concat("the file names only some of its functions, and not ", *hidden);
    } else {
      copy.obstacle = obstacle_to(copy.functions);
    }
    return copy;
  }

  std::optional<StaticCopy> copy_of(const Accessory& accessory) const {
    if (find(accessory.first_call) == nullptr) return std::nullopt;
    StaticCopy copy{.accessory = &accessory, .functions = functions_where(accessory.is_taken_over)};
    copy.obstacle = obstacle_to(copy.functions);
    return copy;
  }

 private:
  const Symbol* find(std::string_view name) const {
    const auto found = std::lower_bound(
        symbols_.begin(), symbols_.end(), name,
        [](const Symbol& symbol, std::string_view wanted) { return symbol.name < wanted; });
    return found != symbols_.end() && found->name == name ? &*found : nullptr;
  }

  Release release_of(const Library& library) {
    for (const GenerationFacts& facts : library.generations) {
      generation = facts.number;
      Release release = library.identify(*this);
      if (!release.version || library.numbering->of_release(*release.version) != generation)
        continue;
      if (!release.cuda && library.toolkit_of != nullptr)
        release.cuda = library.toolkit_of(*release.version);
      return release;
    }
    return {};
  }

  // The linker may have left the version function out. But a library that calls another's private
  // functions is from the same toolkit. Where that has had two generations, the later only added.
  std::optional<Generation> generation_beside(const std::vector<StaticCopy>& others,
                                              const Library& library) const {
    const auto called = std::ranges::find_if(others, [&library](const StaticCopy& other) {
      return other.release.cuda && std::ranges::count(library.calls, other.stem()) != 0;
    });
    if (called == others.end() || library.is_released_apart) return std::nullopt;
    const Version toolkit = *called->release.cuda;
    for (const Version each : {toolkit, toolkit.major < 11 ? toolkit : Version{toolkit.major, 9}}) {
      const Generation own = generation_in_toolkit(library, each);
      if (std::ranges::all_of(table_of(library).rows, [&](const FunctionRow& row) {
            return row.exists_in(own.number) || find(row.name) == nullptr;
          }))
        return own;
    }
    return std::nullopt;
  }

  bool mentions(std::string_view name) const {
    bool is_there = false;
    find_texts(elf_, ".rodata", {&name, 1}, [&](std::string_view text, bool /*is_whole*/) {
      is_there = is_there || text == name;
    });
    return is_there;
  }

  bool is_stripped() const { return elf_.section_of_type(SHT_SYMTAB) == nullptr; }

  std::optional<std::string> hidden_function(const Library& library,
                                             const std::set<std::string_view>& names) const {
    if (find(library.first_call) == nullptr) return std::string(library.first_call);
    if (!is_stripped()) return std::nullopt;
    // A function that logs its calls keeps its name as a text, even where it has lost its symbol.
    for (const std::string& name : functions_named_in(elf_, library)) {
      if (names.contains(name) && find(name) == nullptr) return name;
    }
    return std::nullopt;
  }

  bool has_hidden_copy(const Library& library) const {
    bool is_there = false;
    if (is_stripped() && !library.inner_texts.empty())
      find_texts(elf_, ".rodata", library.inner_texts, [&](auto, bool) { is_there = true; });
    return is_there;
  }

  std::vector<Symbol> functions_where(
      const std::function<bool(std::string_view)>& is_wanted) const {
    std::vector<Symbol> functions;
    for (const Symbol& symbol : symbols_) {
      if (symbol.type == STT_FUNC && is_wanted(symbol.name)) functions.push_back(symbol);
    }
    return functions;
  }

  // A program may still ask for a version or the text of a status, and make descriptors.
  std::vector<Symbol> gates_of(const Library& library) const {
    std::set<std::string_view> names{library.first_call};
    for (const FunctionRow& row : table_of(library).rows) {
      const bool is_of_descriptor = std::string_view(row.name).find("Desc") != std::string::npos;
      if (row.route != Route::kAnswer && !is_of_descriptor) names.insert(row.name);
    }
    std::vector<Symbol> gates =
        functions_where([&](std::string_view name) { return names.contains(name); });
    std::erase_if(gates, [this](const Symbol& gate) { return !has_room_for_jump(gate); });
    return gates;
  }

  // A compiler pads a short function with instructions that do nothing, up to the next sixteen.
  bool has_room_for_jump(const Symbol& function) const {
    constexpr std::string_view kStartsOfPadding = "\x90\x66\x0f\xcc";
    return function.size >= kJumpBytes ||
           (function.size > 0 && function.address % 16 == 0 &&
            elf_.bytes_at(function.address + function.size, 1).find_first_of(kStartsOfPadding) ==
                0);
  }

  std::string obstacle_to(const std::vector<Symbol>& functions) const {
    if (!calls_start_hook_)
      return "the file lacks the usual start-up code, so the shim cannot act before it runs";
    std::map<std::uint64_t, std::string_view> names;
    for (const Symbol& function : functions) {
      if (!has_room_for_jump(function))
        return concat(function.name, " is too short to be redirected");
      if (const auto [other, is_new] = names.emplace(function.address, function.name); !is_new)
        return concat(function.name, " shares its code with ", other->second);
    }
    return {};
  }

  const ElfFile& elf_;
  std::vector<Symbol> symbols_;
  bool calls_start_hook_ = false;
};

}  // namespace

std::string StaticCopy::text() const {
  return release.version ? concat(name(), " ", *release.version) : std::string(name());
}

std::vector<Generation> StaticCopy::generations_needed() const {
  return library != nullptr ? std::vector{shim} : accessory->computes_through();
}

std::vector<StaticCopy> find_static_copies(const ElfFile& file) {
  if (file.section(".nv_fatbin") == nullptr || is_nvidia_library(file.linkage().soname)) return {};
  CopyReader reader(file);
  std::vector<StaticCopy> copies;
  for (const Library* library : libraries_with_backends()) {
    if (!library->holds_gpu_code) continue;
    if (auto copy = reader.copy_of(*library, copies)) copies.push_back(std::move(*copy));
  }
  for (const Accessory& accessory : accessories()) {
    if (auto copy = reader.copy_of(accessory)) copies.push_back(std::move(*copy));
  }
  return copies;
}

StaticCopy whole_copy_in(const ElfFile& file, const Library& library, const Release& release) {
  return CopyReader(file).copy_of(library, release, true);
}

std::vector<Module> modules_with_kernels(const ElfFile& file) {
  std::vector<Module> modules = read_modules(file);
  note_linkable(file, read_relocatable_objects(file), modules);
  std::erase_if(modules,
                [](const Module& module) { return module.is_empty || module.images.empty(); });
  return modules;
}

}  // namespace cudnn_shim
