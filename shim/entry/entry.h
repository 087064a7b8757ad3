// What every exported function does: find the backend, route, translate the status, trace.
#pragma once

#include "shim/entry/trace.h"
#include "shim/routes.h"

namespace cudnn_shim {

// The hub status for the exception being handled.
Status status_of_exception(const std::exception& exception) noexcept;

// When the host has loaded our engine parts, the backend looks its hooks up in them. Their
// signatures are private, so all six argument registers are passed on.
void* forward_engine_hook(const char* name, const std::array<void*, 6>& registers) noexcept;

inline Status for_host(Status status) {
  return status == Status::kSuccess ? status : status_for_generation(status, kHostGeneration);
}

// Only standard exceptions are caught: the unwinding of a cancelled thread must pass.
template <class Result, class... Arguments>
Result without_exceptions(Result (*function)(Arguments...), Arguments... arguments) {
  try {
    return function(arguments...);
  } catch (const std::exception& exception) {
    if constexpr (std::is_same_v<Result, Status>) return for_host(status_of_exception(exception));
    return Result();
  }
}

template <class Result, class... Arguments>
Result guarded(FunctionId id, Result (*function)(Arguments...), Arguments... arguments) {
  if constexpr (std::is_void_v<Result>) {
    without_exceptions(function, arguments...);
    if (log::enabled(log::Level::kTrace)) trace_call(id, {traced(arguments)...}, {});
  } else {
    const Result result = without_exceptions(function, arguments...);
    if (log::enabled(log::Level::kTrace)) trace_call(id, {traced(arguments)...}, traced(result));
    return result;
  }
}

template <FunctionId Id, auto Translate, class... Arguments>
Status through_backend(Arguments... arguments) {
  const Backend* backend = current_backend();
  if (backend == nullptr) return for_host(Status::kNotInitialized);
  if (backend->generation() == kHostGeneration) return call_slot<Status>(Id, arguments...);
  return for_host(Translate(arguments...));
}

template <auto Answer, class... Arguments>
auto without_backend(Arguments... arguments) {
  settings();
  if constexpr (std::is_same_v<decltype(Answer(arguments...)), Status>) {
    return for_host(Answer(arguments...));
  } else {
    return Answer(arguments...);
  }
}

template <FunctionId Id, auto Translate, class... Arguments>
Status enter(Arguments... arguments) {
  return guarded(Id, through_backend<Id, Translate, Arguments...>, arguments...);
}

template <FunctionId Id, auto Answer, class... Arguments>
auto enter_answer(Arguments... arguments) {
  return guarded(Id, without_backend<Answer, Arguments...>, arguments...);
}

}  // namespace cudnn_shim
