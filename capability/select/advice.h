// What to tell a user when no backend fits.
#pragma once

#include <string>
#include <vector>

#include "capability/select/selection.h"

namespace cudnn_shim {

struct Advice {
  std::vector<std::string> pip_packages;    // empty when pip has nothing that fits
  std::vector<std::string> conda_packages;  // likewise, for conda-forge
  std::string text;

  bool can_install() const { return !pip_packages.empty() || !conda_packages.empty(); }
};

// What to install, so that a host of this generation works on this machine. It is never a build
// that is among the rejected.
Advice what_to_install(const Machine& machine, Generation generation,
                       const std::vector<Judged>& rejected = {});

// The same, for a release that has only PTX for a GPU. Empty unless the package has machine code.
std::optional<Advice> package_with_machine_code(const Machine& machine, Generation generation);

// The real file of that soname, if a package has one that fits. One of the program's own toolkit
// is preferred.
std::optional<Advice> real_package_of(std::string_view soname, const Machine& machine,
                                      std::optional<Version> toolkit = {});

// The flag that names a generation of the library, such as "--cublas".
std::string generation_flag(const Library& library);
// The same with a word for its value: "--cublas VERSION".
std::string generation_hint(const Library& library);

std::string remedy(const Decision& decision, const Machine& machine, Generation generation,
                   const Settings& settings);

// One message: what failed, each candidate's reason, and the remedy.
std::string explain_refusal(const Decision& decision, const Machine& machine, Generation generation,
                            const Settings& settings);

}  // namespace cudnn_shim
