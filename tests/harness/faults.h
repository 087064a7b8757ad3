// Makes one of the things that a shim depends on fail, and counts what the shim holds.
#pragma once

#include "tests/harness/files.h"

namespace cudnn_shim::test::faults {

enum Kind { kNone, kBackendCall, kDriverCall, kAllocation, kKinds };

struct Holdings {
  long heap_blocks = 0;
  long backend_objects = 0;
  long device_allocations = 0;
  long driver_objects = 0;  // only under watch_with_driver
};

// For the rest of the process. The shim and the fake driver must be loaded.
void watch(const Path& shim, int failure_status);

// The same, but every function that the shim looks up in the driver can fail. It must not have
// called the driver yet.
void watch_with_driver(const Path& shim);

// A step of 7 in that variable fails every seventh call or allocation.
long step_in(const char* variable, long usual);

// Lets that many calls and allocations pass, and fails the next.
void arm(long passes);
// Returns what has failed, if anything.
Kind disarm();

std::string_view failed_function();

bool releases_an_object(std::string_view function);

Holdings holdings();

}  // namespace cudnn_shim::test::faults
