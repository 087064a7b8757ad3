// Defines one of the driver's functions, for a program that links the driver.
#pragma once

#include "shim/driver/definitions.h"
#include "shim/driver/hook.h"

// A process has one driver, so each function is looked up once.
#define EXPORT_LINKED(name, handler, parameters, ...)                              \
  extern "C" [[gnu::visibility("default")]] int name parameters {                  \
    static constinit std::atomic<void*> original{nullptr};                         \
    const void* caller = __builtin_return_address(0);                              \
    if (original == nullptr) original = preload::linked_definition(#name, caller); \
    return preload::Hook<handler>::call(original, caller, __VA_ARGS__);            \
  }
