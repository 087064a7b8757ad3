// Our declarations of NVRTC's types.
#pragma once

#include "symbols/driver.h"

namespace cudnn_shim::nvrtc {

using Program = struct ProgramObject*;

enum class Status : int {
  kSuccess,
  kOutOfMemory,
  kCreationFailure,
  kInvalidInput,
  kInvalidProgram,
  kInvalidOption,
  kCompilation,
  kBuiltinFailure,
  kNameAfterCompilation,
  kNameBeforeCompilation,
  kInvalidName,
  kInternalError,
};

const char* status_name(Status status);

}  // namespace cudnn_shim::nvrtc
