#include "shim/core/front/entry.h"

#include <cxxabi.h>
#include "shim/core/unwinder.h"

namespace cudnn_shim {
namespace {

Fault report_internal_error(const char* what) {
  try {
    log::say(log::Level::kError, "internal error: ", what, ". Please report it");
  } catch (const std::bad_alloc&) {
    return Fault::kOutOfMemory;
  }
  return Fault::kInternal;
}

[[gnu::constructor]] void prepare_for_exceptions() { prepare_unwinder(); }

}  // namespace

Fault fault_of_exception() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure.fault;
  } catch (const std::bad_alloc&) {
    return Fault::kOutOfMemory;
  } catch (const std::exception& exception) {
    return report_internal_error(exception.what());
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    return report_internal_error("an exception of unknown type");
  }
}

void fail_as_unsupported(FunctionId id) {
  session();
  log::say_once(log::Level::kError, "the shim does not implement ", kHostTable[id].name,
                "; a program that needs it must be given the real lib", kHostTable.stem);
  throw Failure(Fault::kNotSupported);
}

void require_chosen_backend() { require(current_backend() != nullptr, Fault::kNotInitialized); }

void note_call(FunctionId id, CallStart start, std::initializer_list<TracedValue> arguments,
               const TracedValue& result) {
  if (log::enabled(log::Level::kInfo))
    session().note_call(id, CallStart::clock::now() - start, arguments, result);
}

void* required_slot(FunctionId id) {
  if (void* slot = loaded_backend().slot(id)) return slot;
  session().report_missing(id);
  throw Failure(Fault::kNotSupported);
}

}  // namespace cudnn_shim
