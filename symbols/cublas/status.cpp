#include "symbols/cublas/types.h"

namespace cudnn_shim::cublas {
namespace {

struct Text {
  Status status;
  const char* name;
  const char* meaning;
};

constexpr Text kTexts[] = {
    {Status::kSuccess, "CUBLAS_STATUS_SUCCESS", "success"},
    {Status::kNotInitialized, "CUBLAS_STATUS_NOT_INITIALIZED", "cuBLAS has not been started"},
    {Status::kAllocFailed, "CUBLAS_STATUS_ALLOC_FAILED", "out of memory"},
    {Status::kInvalidValue, "CUBLAS_STATUS_INVALID_VALUE", "an argument is out of range"},
    {Status::kArchMismatch, "CUBLAS_STATUS_ARCH_MISMATCH", "this GPU cannot do that"},
    {Status::kMappingError, "CUBLAS_STATUS_MAPPING_ERROR", "GPU memory could not be reached"},
    {Status::kExecutionFailed, "CUBLAS_STATUS_EXECUTION_FAILED", "a kernel failed to run"},
    {Status::kInternalError, "CUBLAS_STATUS_INTERNAL_ERROR", "internal error"},
    {Status::kNotSupported, "CUBLAS_STATUS_NOT_SUPPORTED", "not supported"},
    {Status::kLicenseError, "CUBLAS_STATUS_LICENSE_ERROR", "a licence is missing"},
};
constexpr Text kUnknown = {{}, "unrecognized status", "unrecognized status"};

const Text& text_of(Status status) {
  for (const Text& text : kTexts) {
    if (text.status == status) return text;
  }
  return kUnknown;
}

}  // namespace

const char* status_name(Status status) { return text_of(status).name; }
const char* status_meaning(Status status) { return text_of(status).meaning; }

}  // namespace cudnn_shim::cublas
