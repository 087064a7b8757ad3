#include "symbols/nvtx/types.h"

namespace cudnn_shim::nvtx {

const char* status_name(Status status) {
  return status == Status::kSuccess ? "NVTX_SUCCESS" : "NVTX_FAIL";
}

}  // namespace cudnn_shim::nvtx
