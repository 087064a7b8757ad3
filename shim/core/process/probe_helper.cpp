// The helper is the shim's own file, started as a program by the dynamic loader, so that a library
// copied anywhere still works alone. Static constructors do not run in that case: plain C only.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "shim/core/process/probe.h"
#include "support/unseen_child.h"

// An entry point is jumped to, not called, so the stack is off by a return address.
extern "C" [[noreturn, gnu::force_align_arg_pointer]] void cudnn_shim_probe_main() {
  using namespace cudnn_shim;
  const char* driver = std::getenv(kProbeDriverVariable);
  if (driver == nullptr) _exit(2);
  const DriverReport report = query_driver(dlopen(driver, RTLD_NOW));
  _exit(write(kAnswerDescriptor, &report, sizeof(report)) == sizeof(report) ? 0 : 1);
}
