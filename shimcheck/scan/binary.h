// What one of a program's files says of its use of CUDA.
#pragma once

#include <map>
#include <set>

#include "capability/startup/static_copies.h"

namespace cudnn_shim::shimcheck {

// How a file uses a library of the catalogue, apart from being linked to it.
struct Mentions {
  std::set<std::string> imports;    // functions that the loader must supply
  std::set<std::string> functions;  // known function names among its texts
  std::set<std::string> libraries;  // file names among its texts
};

struct Binary {
  Path path;
  Linkage linkage;
  bool is_program = false;
  bool can_look_up = false;  // it imports dlopen or dlsym
  bool can_start_others = false;
  bool holds_archive = false;  // as PyInstaller and AppImage make their programs
  bool is_shim = false;
  bool is_nvidias = false;
  std::vector<Module> modules;  // those that hold kernels
  std::vector<Module> objects;  // of its relocatable code
  std::vector<StaticCopy> copies;
  std::set<std::string> nvidia_files;  // named among its texts, and of no library of the catalogue
  std::map<const Library*, Mentions> mentions;  // it has each of the catalogue

  bool uses_cuda() const;
};

// Whether the file is judged only whole, as a backend is. A library that compiles its PTX as the
// program's own files do is read like them too.
bool is_judged_whole(const std::string& soname);

// Throws BadFile.
Binary read_binary(const Path& path);

}  // namespace cudnn_shim::shimcheck
