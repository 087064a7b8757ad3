#include "shimcheck/scan/wrappers.h"

#include <algorithm>
#include <cstring>

#include <unistd.h>

#include "shimcheck/programs.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

bool is_startable(const Path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

std::vector<std::string> pyenv_versions(const Path& root, const Environment& environment) {
  std::string chosen = environment.get("PYENV_VERSION");
  std::error_code error;
  for (Path folder = fs::current_path(error); chosen.empty() && folder.has_relative_path();
       folder = folder.parent_path())
    chosen = start_of_text(folder / ".python-version");
  return split(chosen.empty() ? start_of_text(root / "version") : chosen, ": \t\r\n");
}

// Quotes hold a word together, and all that the shell gives a meaning parts them.
std::vector<std::string> words_of(const std::string& script) {
  std::vector<std::string> words{""};
  for (const std::string& line : split(script, "\n")) {
    char quote = 0;
    for (const char each : line) {
      if (quote == 0 && each == '#' && words.back().empty()) break;
      if (quote != 0 ? each == quote : each == '"' || each == '\'') {
        quote = quote != 0 ? '\0' : each;
      } else if (quote != 0 ||
                 std::string_view(" \t\r;|&()[],<>=`").find(each) == std::string::npos) {
        words.back() += each;
      } else if (!words.back().empty()) {
        words.emplace_back();
      }
    }
    if (!words.back().empty()) words.emplace_back();
  }
  return words;
}

class Follower {
 public:
  explicit Follower(Environment environment) : environment_(std::move(environment)) {}

  Started follow(const Path& script) {
    read(script);
    return std::move(started_);
  }

 private:
  void read(const Path& script) {
    constexpr std::size_t kMostScripts = 16;
    if (scripts_.size() >= kMostScripts || !scripts_.insert(script).second) return;
    const bool is_python_script = !python_of(script, environment_).empty();
    std::string before;
    for (const std::string& word : words_of(start_of_text(script))) {
      // Its bare words are no commands.
      if (is_python_script && word.find('/') == std::string::npos) continue;
      if ((word == "activate" && !before.empty()) || (word == "load" && before == "module"))
        started_.unfollowed.push_back(concat(script, " has \"", before, " ", word,
                                             "\", which scan cannot follow; do that first, and "
                                             "then scan the program or python that it starts"));
      take(with_home(word), script.parent_path());
      before = word;
    }
  }

  std::string with_home(const std::string& word) const {
    for (const std::string_view home : {"~/", "$HOME/", "${HOME}/"}) {
      if (word.starts_with(home)) return environment_.get("HOME") + word.substr(home.size() - 1);
    }
    return word;
  }

  void take(const std::string& word, const Path& folder) {
    std::error_code error;
    const bool is_bare = word.find('/') == std::string::npos;
    Path file = find_program(word, environment_);
    if (!is_bare && !fs::exists(file, error)) file = folder / word;
    if (file.empty()) return;
    file = behind_pyenv(fs::absolute(file, error).lexically_normal(), environment_);
    if (word.ends_with("bin/activate") && fs::exists(file, error))
      environment_.set("PATH", concat(file.parent_path(), ":", environment_.get("PATH")));
    // Job scripts call NVIDIA's own tools only to show the machine.
    if (!is_startable(file) || file.filename().native().starts_with("nv")) return;
    if (interpreter_of(file).empty()) {
      (is_python(file) ? started_.pythons : started_.programs).insert(file);
    } else if (const Path python = python_of(file, environment_); !python.empty()) {
      started_.pythons.insert(python);
    } else if (!is_bare) {
      read(file);
    }
  }

  Environment environment_;
  std::set<Path> scripts_;
  Started started_;
};

}  // namespace

Path behind_pyenv(const Path& file, const Environment& environment) {
  const Path root = file.parent_path().parent_path();
  std::error_code error;
  if (file.parent_path().filename() != "shims" || !fs::is_directory(root / "versions", error))
    return file;
  for (const std::string& version : pyenv_versions(root, environment)) {
    // "3.8" stands for the latest such release.
    std::vector<std::string> releases = names_in(root / "versions", version + ".");
    std::sort(releases.begin(), releases.end(), [](const std::string& a, const std::string& b) {
      return strverscmp(a.c_str(), b.c_str()) > 0;
    });
    releases.insert(releases.begin(), version);
    for (const std::string& release : releases) {
      if (Path real = root / "versions" / release / "bin" / file.filename(); is_startable(real))
        return real;
    }
  }
  // Where no version has it, pyenv takes the system's.
  for (const Path folder : entries_of_path(environment.get("PATH"), ":")) {
    if (!same_file(folder, file.parent_path()) && is_startable(folder / file.filename()) &&
        start_of_text(file).find("PYENV_ROOT") != std::string::npos)
      return fs::absolute(folder / file.filename(), error);
  }
  return file;
}

Path python_of(const Path& script, const Environment& environment) {
  const std::vector<std::string> interpreter = interpreter_of(script);
  if (interpreter.empty()) return {};
  const bool is_searched = Path(interpreter.front()).filename() == "env";
  const std::string& name = is_searched ? interpreter.back() : interpreter.front();
  const Path python = is_python(name) ? find_program(name, environment) : Path();
  return fs::exists(python) ? behind_pyenv(fs::absolute(python), environment) : Path();
}

Started started_by(const Path& script, const Environment& environment) {
  return Follower(environment).follow(script);
}

}  // namespace cudnn_shim::shimcheck
