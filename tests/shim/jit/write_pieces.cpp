// Cuts every module of a library, for ptxas to check. Usage: write_pieces LIBRARY FOLDER EVERY_NTH
// It writes each piece that has a variable or several kernels, and every Nth of the others.
#include <fstream>
#include <iostream>
#include <map>

#include "capability/elf/device_code.h"
#include "code/embedded_code.h"
#include "code/ptx/program.h"
#include "support/text.h"

namespace cudnn_shim {
namespace {

std::vector<std::string> texts_of(const ElfFile& file, const Module& module) {
  const std::string bytes = file.file().read_bytes(module.offset, module.size);
  const fat_binary::Wrapper wrapper{.module = bytes.data()};
  const auto code = cudnn_shim::EmbeddedCode::needing_compilation(&wrapper, {99});
  return code ? code->texts() : std::vector<std::string>();
}

// Returns the number of pieces.
size_t write_pieces(const ptx::Program& program, const std::string& prefix, size_t every_nth) {
  std::map<ptx::SymbolId, size_t> kernels;
  for (ptx::SymbolId id = 0; id < program.symbol_count(); ++id) {
    if (program.find(program.name_of(id), ptx::Statement::Kind::kKernel))
      ++kernels[program.piece_of(id)];
  }
  size_t count = 0;
  for (const auto& [id, kernel_count] : kernels) {
    const ptx::Piece piece = program.cut(id);
    if (count++ % every_nth != 0 && kernel_count == 1 && piece.moved.empty()) continue;
    for (size_t i = 0; i < piece.objects.size(); ++i) {
      if (!piece.objects[i].empty())
        std::ofstream(concat(prefix, "-", id, "-", i, ".ptx")) << piece.objects[i];
    }
  }
  return count;
}

void write_all(const Path& library, const Path& folder, size_t every_nth) {
  const ElfFile file(library);
  size_t modules = 0;
  size_t pieces = 0;
  for (const Module& module : read_modules(file)) {
    if (std::vector<std::string> texts = texts_of(file, module); !texts.empty())
      pieces += write_pieces(ptx::Program(std::move(texts)), folder / concat("module", modules++),
                             every_nth);
  }
  std::vector<std::string> objects;
  for (const Module& module : read_relocatable_objects(file)) {
    for (std::string& text : texts_of(file, module)) objects.push_back(std::move(text));
  }
  std::cout << modules << " modules, " << objects.size() << " relocatable objects, ";
  pieces += write_pieces(ptx::Program(std::move(objects)), folder / "relocatable", every_nth);
  std::cout << pieces << " pieces\n";
}

}  // namespace
}  // namespace cudnn_shim

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::runtime_error("usage: write_pieces LIBRARY FOLDER EVERY_NTH");
    cudnn_shim::write_all(argv[1], argv[2], std::stoul(argv[3]));
    return 0;
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
