// What surrounds every exported function: no exception leaves it, and the call is traced.
#pragma once

#include "shim/entry/trace.h"
#include "shim/host.h"
#include "symbols/status.h"

namespace cudnn_shim {

// The hub status for the exception being handled.
Status status_of_exception(const std::exception& exception) noexcept;

cublas::Status for_cublas_host(Status status);

inline Status for_host(Status status) {
  return status == Status::kSuccess ? status : status_for_generation(status, kHostGeneration);
}

// Only standard exceptions are caught: the unwinding of a cancelled thread must pass.
template <class Result, class Function, class... Arguments>
Result without_exceptions(Function function, Arguments... arguments) {
  try {
    return function(arguments...);
  } catch (const std::exception& exception) {
    if constexpr (std::is_same_v<Result, Status>) return for_host(status_of_exception(exception));
    if constexpr (std::is_same_v<Result, cublas::Status>)
      return for_cublas_host(status_of_exception(exception));
    return Result();
  }
}

template <class Result, class Function, class... Arguments>
Result guarded(FunctionId id, Function function, Arguments... arguments) {
  if constexpr (std::is_void_v<Result>) {
    without_exceptions<void>(function, arguments...);
    if (log::enabled(log::Level::kTrace)) trace_call(id, {traced(arguments)...}, {});
  } else {
    const auto result = without_exceptions<Result>(function, arguments...);
    if (log::enabled(log::Level::kTrace)) trace_call(id, {traced(arguments)...}, traced(result));
    return result;
  }
}

}  // namespace cudnn_shim
