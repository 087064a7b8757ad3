#pragma once

#include "shim/core/front/entry.h"
#include "symbols/nvrtc/types.h"

namespace cudnn_shim::nvrtc {

struct Rules : PlainRules<Status> {
  static Status status_for(Fault fault) {
    if (fault == Fault::kOutOfMemory) return Status::kOutOfMemory;
    return fault == Fault::kBadArgument ? Status::kInvalidInput : Status::kInternalError;
  }

  static const char* name_of(Status status) { return status_name(status); }
};

}  // namespace cudnn_shim::nvrtc
