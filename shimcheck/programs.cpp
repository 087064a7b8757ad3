#include "shimcheck/programs.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "support/text.h"

namespace cudnn_shim::shimcheck {

Path find_program(const std::string& name, const Environment& environment) {
  if (name.find('/') != std::string::npos) return name;
  for (const std::string& folder : entries_of_path(environment.get("PATH"), ":")) {
    std::error_code error;
    Path file = Path(folder) / name;
    if (std::filesystem::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0)
      return file;
  }
  return {};
}

std::vector<std::string> interpreter_of(const Path& file) {
  constexpr std::uint64_t kLongestLine = 256;
  try {
    const BinaryFile script(file);
    const std::string start = script.read_bytes(0, std::min(script.size(), kLongestLine));
    if (start.starts_with("#!")) return split(start.substr(2, start.find('\n') - 2), " \t\r");
  } catch (const BadFile&) {
    // It will not start either.
  }
  return {};
}

bool gains_rights(const Path& program) {
  struct stat status {};
  constexpr mode_t kSetsGroup = S_ISGID | S_IXGRP;
  return stat(program.c_str(), &status) == 0 &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & kSetsGroup) == kSetsGroup && status.st_gid != getgid()) ||
          (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0));
}

bool is_python(const Path& program) {
  const std::string name = program.filename();
  return name.starts_with("python") &&
         name.find_first_not_of("0123456789.mt", 6) == std::string::npos;
}

Process process_of(const Path& program, const Environment& environment) {
  std::error_code error;
  const std::vector<std::string> interpreter = interpreter_of(program);
  Process process;
  process.environment = environment;
  process.working_folder = std::filesystem::current_path(error);
  process.started_as =
      process.working_folder / (interpreter.empty() ? program : Path(interpreter[0]));
  process.executable = std::filesystem::canonical(process.started_as, error);
  return process;
}

}  // namespace cudnn_shim::shimcheck
