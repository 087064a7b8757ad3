// Who a program is, for per-program settings and quirks.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cudnn_shim {

// An executable is often only an interpreter or a launcher, so a program is known by several files.
struct Program {
  // The executable, what its first arguments name, and its libraries.
  std::vector<std::filesystem::path> files;
  // Those of the files that only an argument names, and that may be mere data.
  std::vector<std::filesystem::path> arguments{};

  // Adds those of the command's first words that are files or folders, such as a script.
  void add_arguments(const std::vector<std::string>& command);

  // The files that are known to run.
  std::vector<std::filesystem::path> code() const;

  // Whether a file matches the shell pattern, in any letter case. Without a slash in the pattern
  // only file names count.
  bool has(const std::string& pattern) const;

  // Whether a file that matches `pattern` is at most a few levels below a folder that holds
  // `content`, a relative path whose last name may be a pattern.
  bool is_inside(const std::string& pattern, const std::filesystem::path& content) const;
};

// The file of this process's program, also where /proc is not mounted. Empty if it is not known.
std::filesystem::path own_program();

}  // namespace cudnn_shim
