// Where the build put things, and scratch folders.
#pragma once

#include <filesystem>
#include <string>

namespace cudnn_shim::test {

using Path = std::filesystem::path;

// Found from the test program's own place, so a build can be carried to a GPU machine.
Path build_folder();
Path shim_folder(int generation);
Path shim_library(int generation);
Path shimcheck_program();
Path fake_driver_folder();
// Releases 5.1.10, 7.6.5, 8.4.1 and 9.10.2.
Path fake_cudnn_folder(int generation);
// Generations 100, 120 and 130.
Path fake_cublas_folder(int generation);
Path stand_in_folder();
Path host_file(const std::string& name);

// A folder of packaging/install-real-cudnn.sh, such as "7.6.5". Empty if it is not installed.
Path real_cudnn_folder(const std::string& release);

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }
  // Makes the folder, with a copy of the files of `source` if one is given.
  Path make(const Path& relative, const Path& source = {}) const;

 private:
  Path path_;
};

std::string read_file(const Path& file);
void write_file(const Path& file, const std::string& bytes);
// Makes a library look like a release from before that version.
void remove_symbol_version(const Path& file, const std::string& version);
// Replaces the first occurrence by bytes of the same length.
void patch_file(const Path& file, const std::string& old_bytes, const std::string& new_bytes);

}  // namespace cudnn_shim::test
