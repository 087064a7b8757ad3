// What every exported function does: it finds the backend, takes its route, lets no exception out,
// and is counted and traced.
#pragma once

#include "shim/core/front/host.h"

namespace cudnn_shim {

// The fault behind the exception being handled. The unwinding of a cancelled thread goes on.
Fault fault_of_exception();

// Throws Failure if this release lacks the function.
void* required_slot(FunctionId id);

// Says once that the shim does not implement the function, and throws Failure.
[[noreturn]] void fail_as_unsupported(FunctionId id);

// Chooses the backend if that is still to do. Throws Failure if none fits.
void require_chosen_backend();

inline void require_backend() {
  if (the_backend.load(std::memory_order_acquire) == nullptr) require_chosen_backend();
}

using CallStart = std::chrono::steady_clock::time_point;

// Counts and traces a call that has ended, if the log wants that.
[[gnu::cold]] void note_call(FunctionId id, CallStart start,
                             std::initializer_list<TracedValue> arguments,
                             const TracedValue& result);

template <class Result, class... Arguments>
Result call_backend(FunctionId id, Arguments... arguments) {
  void* slot = loaded_backend().slot(id);
  return reinterpret_cast<Result (*)(Arguments...)>(slot != nullptr ? slot : required_slot(id))(
      arguments...);
}

// A library's Rules derive from these, and add `const char* name_of(Status)`. They replace the rest
// only if its statuses have other names, or if its generations number them differently or refuse
// different arguments.
template <class LibraryStatus>
struct PlainRules {
  using Status = LibraryStatus;

  static Status status_for(Fault fault) {
    switch (fault) {
      case Fault::kNotInitialized: return Status::kNotInitialized;
      case Fault::kOutOfMemory: return Status::kAllocFailed;
      case Fault::kBadArgument: return Status::kInvalidValue;
      case Fault::kWrongGpu: return Status::kArchMismatch;
      case Fault::kGpuFailed: return Status::kExecutionFailed;
      case Fault::kNotSupported: return Status::kNotSupported;
      case Fault::kInternal: break;
    }
    return Status::kInternalError;
  }

  static Status for_host(Status status) { return status; }

  // Whether the backend gets translated calls as they are.
  static bool needs_no_translation() { return passes_through(); }

  // Hears of each failure that is thrown.
  static void note_failure(Status /*status*/) {}

  template <class... Arguments>
  static bool refuses(FunctionId /*id*/, Arguments... /*arguments*/) {
    return false;
  }

  template <class Result, class... Arguments>
  static Result call_native(FunctionId id, Arguments... arguments) {
    return call_backend<Result>(id, arguments...);
  }
};

// The row is a run-time value, so that functions with one signature share their code.
template <class Rules>
class Entry {
 public:
  // The backend gets the call as it is.
  template <class Result, class... Arguments>
  [[gnu::noinline]] static Result forward(FunctionId id, Arguments... arguments) {
    const auto route = [id](Arguments... passed) {
      require_backend();
      return call_backend<Result>(id, passed...);
    };
    return guarded<Result>(id, route, arguments...);
  }

  // `target` gets the call, unless the backend is of the host's own generation.
  template <class Result, class... Arguments>
  [[gnu::noinline]] static Result translate(FunctionId id, Result (*target)(Arguments...),
                                            Arguments... arguments) {
    const auto route = [id, target](Arguments... passed) {
      require_backend();
      if (Rules::needs_no_translation()) return call_backend<Result>(id, passed...);
      require(!Rules::refuses(id, passed...));
      return for_host(target, passed...);
    };
    return guarded<Result>(id, route, arguments...);
  }

  // `target` always gets the call, perhaps before any backend is loaded.
  template <class Result, class... Arguments>
  [[gnu::noinline]] static Result answer(FunctionId id, Result (*target)(Arguments...),
                                         Arguments... arguments) {
    const auto route = [target](Arguments... passed) {
      session();
      return for_host(target, passed...);
    };
    return guarded<Result>(id, route, arguments...);
  }

  // The same, while a `Rules::Twin` lives.
  template <class Result, class... Arguments>
  static Result answer_twin(FunctionId id, Result (*target)(Arguments...), Arguments... arguments) {
    const typename Rules::Twin twin;
    return answer(id, target, arguments...);
  }

  // For what a program's constructors call. It loads no core, and so is never traced.
  template <class Result, class... Arguments>
  static Result answer_early(FunctionId /*id*/, Result (*target)(Arguments...),
                             Arguments... arguments) {
    const auto route = [target](Arguments... passed) { return for_host(target, passed...); };
    return without_exceptions<Result>(route, arguments...);
  }

  [[gnu::noinline]] static typename Rules::Status refuse(FunctionId id) {
    return guarded<Status>(id, [id]() -> Status { fail_as_unsupported(id); });
  }

 private:
  using Status = typename Rules::Status;

  template <class Result, class... Arguments>
  static Result for_host(Result (*target)(Arguments...), Arguments... arguments) {
    if constexpr (std::is_same_v<Result, Status>) {
      return Rules::for_host(target(arguments...));
    } else {
      return target(arguments...);
    }
  }

  [[gnu::noinline]] static Status status_of_exception() {
    Status status;
    try {
      throw;
    } catch (const Refusal<Status>& refusal) {
      status = refusal.status;
    } catch (...) {
      status = Rules::status_for(fault_of_exception());
    }
    Rules::note_failure(status);
    return Rules::for_host(status);
  }

  template <class Result, class Route, class... Arguments>
  static Result without_exceptions(Route route, Arguments... arguments) {
    try {
      return route(arguments...);
    } catch (...) {
      [[maybe_unused]] const Status status = status_of_exception();
      if constexpr (std::is_same_v<Result, Status>) return status;
      return Result();
    }
  }

  // The first call is watched in case the log, which it starts, wants it.
  template <class Result, class Route, class... Arguments>
  [[gnu::always_inline]] static Result guarded(FunctionId id, Route route, Arguments... arguments) {
    CallStart start;
    if (log::the_sink.load(std::memory_order_relaxed) == nullptr || log::enabled(log::Level::kInfo))
        [[unlikely]]
      start = CallStart::clock::now();
    if constexpr (std::is_void_v<Result>) {
      without_exceptions<void>(route, arguments...);
      if (start != CallStart()) note_call(id, start, {traced<Rules>(arguments)...}, {});
    } else {
      const auto result = without_exceptions<Result>(route, arguments...);
      if (start != CallStart())
        note_call(id, start, {traced<Rules>(arguments)...}, traced<Rules>(result));
      return result;
    }
  }
};

}  // namespace cudnn_shim
