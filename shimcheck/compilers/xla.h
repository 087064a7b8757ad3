// XLA, in TensorFlow and JAX, needs ptxas and libdevice from a toolkit that no wheel brings along.
#pragma once

#include <optional>

#include "capability/search/process.h"
#include "symbols/version.h"

namespace cudnn_shim::shimcheck {

struct XlaHost {
  Path packages;  // its site-packages
  std::string name;
  Version release;

  // The first that is installed in one of these folders, of the releases that have XLA.
  static std::optional<XlaHost> among(const std::vector<Path>& package_folders);

  // Whether the user has named a toolkit, or one of NVIDIA's wheels that it knows of lies beside
  // it.
  bool is_served(const Environment& environment) const;
  // A folder with both files; empty if there is none.
  Path find_toolkit(const Environment& environment) const;
};

// Tells the XLA of a Python process where a toolkit is, if it has to be told.
void supply_xla(const Process& process, Environment& environment);

}  // namespace cudnn_shim::shimcheck
