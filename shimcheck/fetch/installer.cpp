#include "shimcheck/fetch/installer.h"

#include "shimcheck/fetch/supervision.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

// Nothing if the program does not run, and a high one if it states none.
std::optional<Version> version_of_program(std::vector<std::string> words,
                                          const Environment& environment) {
  words.emplace_back("--version");
  const std::optional<std::string> said = output_of_program(words, environment);
  if (!said) return std::nullopt;
  for (const std::string& word : split(*said, " \n")) {
    if (auto version = Version::parse(word)) return version;
  }
  return Version{9999};
}

// pip.conf still says where packages come from. What it says of where they go, and of which ones,
// is about the user's environments. A variable beats it, and an older pip passes over one that it
// does not know. An empty variable counts as unset, so a blank stands for an empty list.
void override_habits_of_pip(Environment& environment) {
  for (const char* name : {"USER", "REQUIRE_VIRTUALENV", "REQUIRE_VENV", "REQUIRE_HASHES",
                           "NO_DEPS", "NO_DEPENDENCIES", "DRY_RUN", "PRE"})
    environment.set(concat("PIP_", name), "0");
  for (const char* name : {"CONSTRAINT", "REQUIREMENT", "EDITABLE", "PLATFORM", "ABI"})
    environment.set(concat("PIP_", name), " ");
}

// The cache of packages goes away afterwards, so nothing may be a link into it.
void override_habits_of_conda(Environment& environment, const Path& scratch) {
  environment.set("CONDA_PKGS_DIRS", scratch);
  for (const char* tool : {"CONDA_", "MAMBA_"}) {
    for (const char* name : {"ALWAYS_SOFTLINK", "ALLOW_SOFTLINKS", "REGISTER_ENVS"})
      environment.set(concat(tool, name), "false");
  }
}

}  // namespace

Environment Installer::environment_from(Environment users, const Path& scratch) const {
  users.set("TMPDIR", scratch);
  if (name == "pip") {
    override_habits_of_pip(users);
  } else {
    override_habits_of_conda(users, scratch);
  }
  return users;
}

// -I keeps a pip.py in the working directory from being run, but also hides a pip in the user's own
// packages, which then has a program of its own.
std::optional<Installer> find_pip(const Environment& environment) {
  for (std::vector<std::string> pip :
       {std::vector<std::string>{"python3", "-I", "-m", "pip"}, {"pip3"}}) {
    const auto version = version_of_program(pip, environment);
    pip.insert(pip.end(), {"install", "--disable-pip-version-check", "--no-cache-dir",
                           "--only-binary=:all:", "--prefix=", "--root=/", "--target"});
    if (version) return Installer{"pip", pip, *version};
  }
  return std::nullopt;
}

std::optional<Installer> find_conda(const Environment& environment) {
  for (const char* conda : {"micromamba", "mamba", "conda"}) {
    if (const auto version = version_of_program({conda}, environment))
      return Installer{
          "conda",
          {conda, "create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"},
          *version};
  }
  return std::nullopt;
}

}  // namespace cudnn_shim::shimcheck
