// The driver, opened when a call first needs it. Everything here throws Failure.
#pragma once

#include <optional>

#include "generated/cudart/routes.h"
#include "symbols/cudart/driver_api.h"

namespace cudnn_shim::cudart {

struct DriverApi {
  // A function that this driver is too old to have answers kNotSupported.
  DriverApi(void* library, bool binds_twins);

#define CUDART_SLOT(name, twin, ...) int (*name)(__VA_ARGS__);
  CUDART_DRIVER_FUNCTIONS(CUDART_SLOT)
#undef CUDART_SLOT
};

// The stream of an asynchronous call, or nothing for one that waits.
using Order = std::optional<Stream>;

// Null if none is installed. It may not have been started.
const DriverApi* installed_driver();
// It has been started. Within a twin, it has the driver's twins.
const DriverApi& driver();
const ContextStorage& context_storage();
// That of the device's primary context, which need not be running.
Context primary_handle(int device);
// Gives the driver's result.
int load_module(Module* module, const void* wrapper);

int device_count();
int valid_device(int device);
int attribute_of(int device, int attribute);

// The driver's results are numbered as Status is.
inline bool is(int result, Status status) { return result == static_cast<int>(status); }

inline Status checked(int result) {
  if (result != 0) throw Refusal(static_cast<Status>(result));
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cudart
