// All that we know about what earlier releases stored. Their settings files, tuning records and
// saved algorithms have today's formats, so only their bundles need anything.
#pragma once

#include "shimcheck/bundle/manifest.h"

namespace cudnn_shim::shimcheck::earlier_releases {

// The first release knew two libraries, and its manifests tell their generations by number alone.
bool stores_by_number(const Library& library);

// Whether the bundle's files were given all the access of their originals, so that a difference is
// the user's own doing.
bool has_copied_access(const Manifest& manifest);

// The folders of the machine that made it, which release 0.1.0 wrote into that settings file
// unasked. `search` is what the file lists now, to which the user may have added.
std::vector<std::string> folders_of_maker(const Manifest& manifest, const Manifest::File& file,
                                          const std::vector<std::string>& search);

}  // namespace cudnn_shim::shimcheck::earlier_releases
