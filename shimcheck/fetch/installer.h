// pip and conda, as fetch uses them.
#pragma once

#include <optional>
#include <vector>

#include "capability/elf/binary_file.h"
#include "support/environment.h"
#include "symbols/version.h"

namespace cudnn_shim::shimcheck {

struct Installer {
  std::string name;
  std::vector<std::string> command;  // the folder follows, and then the packages
  Version version;

  // The user's variables, less the habits that do not suit a folder of ours. All that the installer
  // keeps on the side goes into `scratch`.
  Environment environment_from(Environment users, const Path& scratch) const;
};

std::optional<Installer> find_pip(const Environment& environment);
std::optional<Installer> find_conda(const Environment& environment);

}  // namespace cudnn_shim::shimcheck
