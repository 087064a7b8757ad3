// One run of an installer, into a folder of its own.
#pragma once

#include "shimcheck/fetch/installer.h"
#include "shimcheck/scan/diagnosis.h"
#include "support/trust.h"

namespace cudnn_shim::shimcheck {

// Where downloads go, and what they must suit.
struct Destination {
  Path home;
  Machine machine;
  Trust::Grounds grounds;
};

struct Download {
  Installer installer;
  std::vector<std::string> packages;
  std::vector<Want> wants;

  Path folder_in(const Path& home) const;
  int megabytes() const;
  // Whether its folder meets every want, with files that the shim will trust.
  bool is_at(const Destination& destination) const;

  // Returns what went wrong, or nothing. The folder gets its name only when it is whole and has
  // been judged. If another fetch is making it, this one waits for that.
  std::string install(const Destination& destination, const Environment& environment) const;
};

// The file below the folder that meets the want, or why there is none.
Judged what_meets(const Want& want, const Path& folder, const Machine& machine);

}  // namespace cudnn_shim::shimcheck
