#include "shimcheck/commands.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

Path shim_folder(int generation) {
  const Path prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return prefix / SHIM_SUBDIR / concat("cudnn", generation);
}

}  // namespace cudnn_shim::shimcheck
