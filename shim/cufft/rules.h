#pragma once

#include "shim/core/front/entry.h"
#include "symbols/cufft/types.h"

namespace cudnn_shim::cufft {

struct Rules : PlainRules<Status> {
  static Status status_for(Fault fault) {
    switch (fault) {
      case Fault::kNotInitialized: return Status::kSetupFailed;
      case Fault::kOutOfMemory: return Status::kAllocFailed;
      case Fault::kBadArgument: return Status::kInvalidValue;
      case Fault::kWrongGpu: return Status::kInvalidDevice;
      case Fault::kGpuFailed: return Status::kExecFailed;
      case Fault::kNotSupported: return Status::kNotSupported;
      case Fault::kInternal: break;
    }
    return Status::kInternalError;
  }

  // CUDA 10.1 to 11.8 share one file name, but a program of CUDA 10 may count on its input
  // outliving a complex-to-real transform.
  static bool needs_no_translation() {
    constexpr Version kFirstOfCuda11{10, 2};
    return passes_through() && (loaded_backend().candidate().version < kFirstOfCuda11 ||
                                session().displaced_version() >= kFirstOfCuda11);
  }

  // CUDA 13 added statuses for its compilers, which hosts would look up beyond the end of a table.
  static Status for_host(Status status) {
    return status > Status::kNotSupported ? Status::kInternalError : status;
  }

  static const char* name_of(Status status) { return status_name(status); }
};

}  // namespace cudnn_shim::cufft
