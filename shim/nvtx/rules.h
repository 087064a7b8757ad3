#pragma once

#include "shim/core/front/entry.h"
#include "symbols/nvtx/types.h"

namespace cudnn_shim::nvtx {

struct Rules : PlainRules<Status> {
  static Status status_for(Fault /*fault*/) { return Status::kFailure; }
  static const char* name_of(Status status) { return status_name(status); }
};

}  // namespace cudnn_shim::nvtx
