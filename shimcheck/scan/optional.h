// The files of a folder that its program never loads, or can do without.
#pragma once

#include "shimcheck/scan/survey.h"

namespace cudnn_shim::shimcheck {

struct Needs {
  const Binary* binary;
  std::vector<Link> links;
};

// Equal for builds of one library for several releases of CUDA or Python, or for several GPUs.
std::string variant_key(const Binary& binary);

// Removes them from the list.
std::vector<SetAside> take_optional(std::vector<Needs>& all, const Survey& survey);

}  // namespace cudnn_shim::shimcheck
