#include "tests/harness/files.h"

#include <unistd.h>

#include <fstream>
#include <sstream>

#include "support/text.h"
#include "symbols/libraries.h"

namespace cudnn_shim::test {

namespace fs = std::filesystem;

Path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }
Path shim_folder(int generation) {
  return build_folder() / concat("lib/cudnn-shim/cudnn", generation);
}
Path shim_library(int generation) { return shim_folder(generation) / main_soname(generation); }
Path shimcheck_program() { return build_folder() / "bin/shimcheck"; }
Path fake_driver_folder() { return build_folder() / "tests/fake-driver"; }
Path fake_cudnn_folder(int generation) {
  return build_folder() / concat("tests/fake-cudnn", generation);
}
Path stand_in_folder() { return build_folder() / "tests/stand-in"; }
Path host_file(const std::string& name) { return build_folder() / "tests/hosts" / name; }

Path real_cudnn_folder(const std::string& release) {
  Path folder = build_folder() / "real-cudnn" / release / "lib";
  return fs::exists(folder) ? folder : Path();
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "cudnn-shim-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Path ScratchFolder::make(const Path& relative, const Path& source) const {
  Path folder = path_ / relative;
  fs::create_directories(folder);
  if (!source.empty()) fs::copy(source, folder);
  return folder;
}

std::string read_file(const Path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const Path& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

void patch_file(const Path& file, const std::string& old_bytes, const std::string& new_bytes) {
  std::string bytes = read_file(file);
  write_file(file, bytes.replace(bytes.find(old_bytes), old_bytes.size(), new_bytes));
}

}  // namespace cudnn_shim::test
