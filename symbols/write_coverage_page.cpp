// Build tool: writes docs/coverage.md from the table.
// Usage: write_coverage_page OUTPUT
#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

#include "symbols/table.h"

namespace cudnn_shim {
namespace {

constexpr const char* kIntroduction = R"(# Coverage

Produced from the symbol table by `cmake --build build --target coverage_page`. A test fails when
it is out of date.

Each cell says how a function of that generation reaches cuDNN 9. When the backend is of the
program's own generation, calls pass straight through instead.

| Mark | Meaning |
|---|---|
| F | Forwarded: the backend gets the arguments as they are, and the status is renumbered |
| T | Translated or answered by the shim, as [translation.md](translation.md) describes |
| empty | That generation has no such function |

No function is unsupported. [translation.md](translation.md#limits) lists the arguments that are.
The real libraries also export `cudnnSetBackdoor` and a few like it that no header declares. Their
signatures are unknown, so the shim does not export them.

)";

using Marks = std::array<char, kLastGeneration + 1>;

const FunctionRow& hub_row(const std::string& name) {
  const FunctionRow* found = nullptr;
  for (const FunctionRow& row : function_table()) {
    if (row.name == name && (found == nullptr || row.last > found->last)) found = &row;
  }
  return *found;
}

bool is_translated(const FunctionRow& row, int generation) {
  if (row.up == Up::kAnswer) return true;
  if (generation == kLastGeneration) return false;
  if (row.up == Up::kRenamed) return hub_row(row.renamed_to).rebuilt_since != 0;
  return generation <= row.adapted_through || row.rebuilt_since != 0;
}

void write_page(std::ostream& page) {
  std::map<std::string, Marks> functions;
  for (const FunctionRow& row : function_table()) {
    if (family_of(row.first) != Family::kCudnn) continue;
    for (int generation = row.first; generation <= row.last; ++generation) {
      functions[row.name][generation] = is_translated(row, generation) ? 'T' : 'F';
    }
  }
  page << kIntroduction
       << "| Function | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 |\n|---|---|---|---|---|---|---|---|---|\n";
  for (const auto& [name, marks] : functions) {
    page << "| `" << name << "` |";
    for (int generation = kFirstGeneration; generation <= kLastGeneration; ++generation) {
      page << ' ' << (marks[generation] != 0 ? marks[generation] : ' ') << " |";
    }
    page << '\n';
  }
}

}  // namespace
}  // namespace cudnn_shim

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: write_coverage_page OUTPUT\n";
    return 2;
  }
  std::ofstream page(argv[1]);
  cudnn_shim::write_page(page);
  return page.flush() ? 0 : 1;
}
