// Work on an image's files in a child whose root folder is the image's. The kernel then sees to it
// that no link or path leads outside.
#pragma once

#include <functional>

#include "shimcheck/containers/passage.h"
#include "shimcheck/report.h"

namespace cudnn_shim::shimcheck {

// `prepare` may mount, and returns the new root. `work` must start no program and load no library,
// since those would be the image's. Throws UsageError, also with whatever either has thrown.
Json in_confinement(const std::function<Path()>& prepare, const std::function<Json()>& work);

// Makes the empty folder `stage` show the image, with more mounts, and returns it. The image itself
// gets no mount point.
Path stage_image(const Path& root, const std::vector<Mount>& mounts, const Path& stage);

}  // namespace cudnn_shim::shimcheck
