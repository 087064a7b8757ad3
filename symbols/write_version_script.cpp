// Build tool: writes the linker version script of one library.
// Usage: write_version_script OUTPUT GENERATION part=[PART] [EXTRA_SYMBOL...]
#include <fstream>
#include <iostream>
#include <string>

#include "symbols/table.h"

int main(int argc, char** argv) {
  using namespace cudnn_shim;
  if (argc < 4) {
    std::cerr << "usage: write_version_script OUTPUT GENERATION part=[PART] [EXTRA_SYMBOL...]\n";
    return 2;
  }
  const int generation = std::stoi(argv[2]);
  const std::string part = std::string(argv[3]).substr(std::string_view("part=").size());

  // Without a version node our exports would capture the calls between a backend's own parts.
  std::ofstream script(argv[1]);
  script << part_soname(part, generation) << " {\n"
         << "global:\n";
  for (const FunctionRow& row : function_table()) {
    // cuDNN's main library has the functions of all its parts, and cuBLAS's only its own.
    const bool has_all = part.empty() && family_of(generation) == Family::kCudnn;
    if (row.exists_in(generation) && (has_all || part == part_name(row.part, generation))) {
      script << "  " << row.name << ";\n";
    }
  }
#define WRITE_HOOK(owner, hook) \
  if (part == #owner) script << "  " #hook ";\n";
  CUDNN_ENGINE_HOOKS(WRITE_HOOK)
  for (int i = 4; i < argc; ++i) script << "  " << argv[i] << ";\n";
  script << "local:\n  *;\n};\n";
  return script.flush() ? 0 : 1;
}
