#include "shim/entry/guard.h"

#include "shim/hub/failure.h"

namespace cudnn_shim {

Status status_of_exception(const std::exception& exception) noexcept {
  if (const auto* failure = dynamic_cast<const Failure*>(&exception)) return failure->status;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return Status::kAllocFailed;
  try {
    log::say(log::Level::kError, "internal error: ", exception.what(), ". Please report it");
  } catch (const std::bad_alloc&) {
    return Status::kAllocFailed;
  }
  return Status::kInternalError;
}

cublas::Status for_cublas_host(Status status) {
  switch (status) {
    case Status::kNotInitialized: return cublas::Status::kNotInitialized;
    case Status::kAllocFailed: return cublas::Status::kAllocFailed;
    case Status::kBadParam: return cublas::Status::kInvalidValue;
    case Status::kArchMismatch: return cublas::Status::kArchMismatch;
    case Status::kExecutionFailed: return cublas::Status::kExecutionFailed;
    case Status::kNotSupported: return cublas::Status::kNotSupported;
    default: return cublas::Status::kInternalError;
  }
}

}  // namespace cudnn_shim
