#include "support/program.h"

#include <fnmatch.h>
#include <sys/auxv.h>

#include <algorithm>
#include <set>

namespace cudnn_shim {
namespace {

namespace fs = std::filesystem;

// Later arguments are the program's input, which says nothing of who it is.
constexpr std::size_t kTellingWords = 2;
constexpr int kMostLevels = 4;

bool matches(const std::string& pattern, const fs::path& file) {
  const fs::path subject = pattern.find('/') != std::string::npos ? file : file.filename();
  return fnmatch(pattern.c_str(), subject.c_str(), FNM_CASEFOLD) == 0;
}

bool holds(const fs::path& folder, const fs::path& content) {
  std::error_code error;
  for (fs::directory_iterator entry(folder / content.parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    if (matches(content.filename(), entry->path())) return true;
  }
  return false;
}

}  // namespace

void Program::add_arguments(const std::vector<std::string>& command) {
  std::size_t seen = 0;
  for (const std::string& word : command) {
    if (word.starts_with('-')) continue;
    if (++seen > kTellingWords) break;
    std::error_code error;
    const fs::path real = fs::canonical(word, error);
    if (error) continue;
    for (const fs::path& file : {fs::absolute(word, error), real}) {
      if (std::find(files.begin(), files.end(), file) != files.end()) continue;
      files.push_back(file);
      arguments.push_back(file);
    }
  }
}

std::vector<fs::path> Program::code() const {
  std::vector<fs::path> running = files;
  for (const fs::path& argument : arguments) std::erase(running, argument);
  return running;
}

bool Program::has(const std::string& pattern) const {
  return std::any_of(files.begin(), files.end(),
                     [&](const fs::path& file) { return matches(pattern, file); });
}

bool Program::is_inside(const std::string& pattern, const fs::path& content) const {
  std::set<fs::path> folders;
  for (const fs::path& file : files) {
    if (!matches(pattern, file)) continue;
    fs::path folder = file.lexically_normal();
    for (int level = 0; level <= kMostLevels && folder.has_relative_path(); ++level) {
      folders.insert(folder);
      folder = folder.parent_path();
    }
  }
  return std::any_of(folders.begin(), folders.end(),
                     [&](const fs::path& folder) { return holds(folder, content); });
}

std::filesystem::path own_program() {
  std::error_code error;
  const std::filesystem::path file = std::filesystem::read_symlink("/proc/self/exe", error);
  return error ? std::filesystem::canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN)),
                                            error)
               : file;
}

}  // namespace cudnn_shim
