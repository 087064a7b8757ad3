// What CMake needs to make each file: its name, and the linker's list of its exports.
#include <algorithm>
#include <iterator>

#include "symbols/generator/output.h"

namespace cudnn_shim::generator {
namespace {

// Without a version node our exports would capture the calls between a backend's own parts.
void write_version_script(const Table& table, Generation generation, const Part& part,
                          std::ostream& script) {
  script << generation.soname(part.name) << " {\nglobal:\n";
  for (const Row& row : table.rows) {
    const bool is_own = part.name.empty()
                            ? row.parts.empty() || table.library.main_is_dispatcher
                            : std::count(row.parts.begin(), row.parts.end(), part.name) > 0;
    if (is_own && row.exists_in(generation.number)) script << "  " << row.name << ";\n";
  }
  std::istringstream extras{std::string(part.private_exports)};
  for (std::string name; extras >> name;) script << "  " << name << ";\n";
  script << "@EXTRA_EXPORTS@local:\n  *;\n};\n";
}

// The functions of the other parts that the real file links.
void write_linked_functions(const Table& table, Generation generation, const Part& part,
                            std::ostream& cmake) {
  const auto has_it = [](const Row& row, std::string_view name) {
    return std::count(row.parts.begin(), row.parts.end(), name) > 0;
  };
  std::istringstream words{std::string(part.links)};
  const std::vector<std::string> links{std::istream_iterator<std::string>(words), {}};
  cmake << "set(" << generation.soname(part.name) << "_LINKED_FUNCTIONS";
  for (const Row& row : table.rows) {
    const auto holds_row = [&](const std::string& link) { return has_it(row, link); };
    const bool is_linked =
        part.name.empty()
            ? !row.parts.empty() && !table.library.main_is_dispatcher
            : !has_it(row, part.name) && std::any_of(links.begin(), links.end(), holds_row);
    if (is_linked && row.exists_in(generation.number)) cmake << " " << row.name;
  }
  cmake << ")\n";
}

}  // namespace

void write_targets(const Table& table, Output& output) {
  const Library& library = table.library;
  std::ostream& cmake = output["catalogue.cmake"];
  cmake << "set(" << library.stem << "_WORKS_ALONE " << library.shims_work_alone << ")\n";
  for (const GenerationFacts& facts : library.generations) {
    const Generation generation{&library, facts.number};
    if (generation.has_shim())
      cmake << "list(APPEND " << library.stem << "_SHIMS " << generation.folder() << ")\n";
    std::vector<Part> files{Part()};
    files.insert(files.end(), facts.parts.begin(), facts.parts.end());
    for (const Part& part : files) {
      const std::string soname = generation.soname(part.name);
      cmake << "list(APPEND " << generation.folder() << "_SONAMES " << soname << ")\n";
      write_linked_functions(table, generation, part, cmake);
      write_version_script(table, generation, part, output["exports/" + soname + ".map"]);
    }
  }
}

}  // namespace cudnn_shim::generator
