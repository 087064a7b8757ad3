#include "capability/startup/mentions.h"

#include <algorithm>
#include <map>

#include "capability/elf/names.h"
#include "capability/search/python_package.h"
#include "symbols/table.h"

namespace cudnn_shim {

std::set<std::string> functions_named_in(const ElfFile& file, const Library& library) {
  const std::span<const FunctionRow> rows = table_of(library).rows;
  const std::string_view prefix = library.function_prefix();
  std::set<std::string_view> known;
  std::set<std::string> named;
  find_texts(file, ".rodata", {&prefix, 1}, [&](std::string_view text, bool is_whole) {
    if (!is_whole || !is_function_of(library, text)) return;
    for (const FunctionRow& row : known.empty() ? rows : rows.first(0)) known.insert(row.name);
    if (known.contains(text)) named.emplace(text);
  });
  return named;
}

std::vector<Generation> generations_with(const std::set<std::string>& functions,
                                         const Library& library) {
  std::vector<Generation> best;
  std::size_t most = 0;
  for (const Generation generation : generations_of(library)) {
    std::set<std::string_view> held;
    for (const FunctionRow& row : table_of(library).rows) {
      if (row.exists_in(generation.number) && functions.contains(row.name)) held.insert(row.name);
    }
    if (held.size() > most) best.clear();
    most = std::max(most, held.size());
    if (held.size() == most) best.insert(best.begin(), generation);
  }
  return best;
}

Generation generation_stated_for(const Path& file, const Library& library) {
  const Path package = package_around(file);
  const auto version =
      version_built_for(package, library.is_released_apart ? library.stem : "cuda");
  if (!version) return {&library};
  return library.is_released_apart ? Generation{&library, library.numbering->of_release(*version)}
                                   : generation_in_toolkit(library, *version);
}

Generation generation_asked_for(const LibraryName& name, const Path& file) {
  if (name.generation.is_known()) return name.generation;
  const auto own = parse_library_name(linkage_or_nothing(file).soname);
  return own && &own->library() == &name.library() ? own->generation : name.generation;
}

Generation generation_meant(const LibraryName& name, const Path& file, const Path& requester) {
  if (name.generation.is_known() || !name.part.empty()) return generation_asked_for(name, file);
  const Library& library = name.library();
  if (const Generation stated = generation_stated_for(requester, library); stated.is_known())
    return stated;
  try {
    const std::vector<Generation> possible =
        generations_with(functions_named_in(ElfFile(requester), library), library);
    if (possible.size() == 1) return possible.front();
  } catch (const BadFile&) {
    // The file may still tell.
  }
  return generation_asked_for(name, file);
}

}  // namespace cudnn_shim
