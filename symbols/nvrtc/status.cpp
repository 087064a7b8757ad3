#include "symbols/nvrtc/types.h"

namespace cudnn_shim::nvrtc {

const char* status_name(Status status) {
  switch (status) {
    case Status::kSuccess: return "NVRTC_SUCCESS";
    case Status::kOutOfMemory: return "NVRTC_ERROR_OUT_OF_MEMORY";
    case Status::kCreationFailure: return "NVRTC_ERROR_PROGRAM_CREATION_FAILURE";
    case Status::kInvalidInput: return "NVRTC_ERROR_INVALID_INPUT";
    case Status::kInvalidProgram: return "NVRTC_ERROR_INVALID_PROGRAM";
    case Status::kInvalidOption: return "NVRTC_ERROR_INVALID_OPTION";
    case Status::kCompilation: return "NVRTC_ERROR_COMPILATION";
    case Status::kBuiltinFailure: return "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE";
    case Status::kNameAfterCompilation: return "NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION";
    case Status::kNameBeforeCompilation: return "NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION";
    case Status::kInvalidName: return "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID";
    case Status::kInternalError: return "NVRTC_ERROR_INTERNAL_ERROR";
  }
  return "NVRTC_ERROR unknown";
}

}  // namespace cudnn_shim::nvrtc
