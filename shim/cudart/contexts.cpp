#include "shim/cudart/contexts.h"

#include <algorithm>
#include <array>

#include "shim/cudart/modules.h"

namespace cudnn_shim::cudart {
namespace {

constexpr unsigned kScheduling = 0x07;
constexpr unsigned kMapsHostMemory = 0x08;
constexpr unsigned kAllDeviceFlags = 0x1F;

// Its address tells our values in a context's storage from those of other runtimes.
constinit char storage_key;

// The devices that a thread without a context tries, in order. With none listed, it tries all.
struct Candidates {
  std::array<int, 64> devices;
  int count;

  int size() const { return count != 0 ? count : device_count(); }
  int operator[](int index) const { return count != 0 ? devices[index] : index; }
};
constinit thread_local Candidates candidates{};

Context current_context() {
  Context context = nullptr;
  checked(driver().cuCtxGetCurrent(&context));
  return context;
}

ContextState* stored_state() {
  void* state = nullptr;
  return context_storage().get(&state, nullptr, &storage_key) == 0
             ? static_cast<ContextState*>(state)
             : nullptr;
}

void end_state(Context /*context*/, void* /*key*/, void* value) {
  auto* state = static_cast<ContextState*>(value);
  const LockedRegistry registry;
  if (std::erase(registry->contexts, state) == 0) return;
  for (Binary* binary : registry->with_managed) {
    if (binary->home_of_managed == state) binary->home_of_managed = nullptr;
  }
  delete state;
}

bool is_running(Context context) {
  unsigned version = 0;
  return driver().cuCtxGetApiVersion(context, &version) == 0;
}

bool primary_is_running(int device) {
  unsigned flags = 0;
  int is_active = 0;
  checked(driver().cuDevicePrimaryCtxGetState(device, &flags, &is_active));
  return is_active != 0;
}

bool is_primary(Context context, int device) { return context == primary_handle(device); }

// A device may be reserved for another process.
Context first_free_context() {
  for (int i = 0; i < candidates.size(); ++i) {
    try {
      return primary_context(candidates[i]);
    } catch (const Refusal<Status>& refusal) {
      if (refusal.status != Status::kDevicesUnavailable) throw;
    }
  }
  throw Refusal(Status::kDevicesUnavailable);
}

ContextState describe(Context context, int device) {
  const auto limit = [device](int attribute) {
    return static_cast<unsigned>(attribute_of(device, attribute));
  };
  return {
      context, device, {limit(5), limit(6), limit(7)}, {limit(2), limit(3), limit(4)}, limit(1)};
}

[[gnu::noinline]] ContextState& begin_state() {
  Context context = current_context();
  if (context == nullptr) checked(driver().cuCtxSetCurrent(context = first_free_context()));
  const int device = chosen_device();
  // A primary context may be current before its start, and stays so through a reset.
  if (is_primary(context, device)) primary_context(device);
  require(is_running(context), Status::kIncompatibleDriverContext);

  auto made = std::make_unique<ContextState>(describe(context, device));
  ContextState* state = made.get();
  {
    const LockedRegistry registry;
    for (ContextState* other : registry->contexts) {
      if (other->context == context) return *other;
    }
    registry->contexts.push_back(state);
    state = made.release();
  }
  const int result = context_storage().put(context, &storage_key, state, end_state);
  if (result != 0) end_state(context, &storage_key, state);
  checked(result);
  restore_managed_variables(*state);
  load_all_if_eager(*state);
  return *state;
}

}  // namespace

ContextState& current_state() {
  ContextState* state = stored_state();
  return state != nullptr ? *state : begin_state();
}

Context primary_context(int device) {
  Context context = primary_handle(device);
  const bool is_retained = LockedRegistry()->retained_devices.contains(device);
  if (is_retained && primary_is_running(device)) return context;
  const int result = driver().cuDevicePrimaryCtxRetain(&context, device);
  require(!is(result, Status::kInvalidDevice), Status::kDevicesUnavailable);
  checked(result);
  LockedRegistry()->retained_devices.insert(device);
  return context;
}

int chosen_device() {
  if (current_context() == nullptr) return candidates[0];
  int device = 0;
  checked(driver().cuCtxGetDevice(&device));
  return device;
}

// Other libraries learn of the choice only through the current context. It takes no memory until
// one of them, or a later call, starts it.
Status answer::SetDevice(int device) {
  return checked(driver().cuCtxSetCurrent(primary_handle(device)));
}

Status answer::GetDevice(int* device) {
  required(device) = chosen_device();
  return Status::kSuccess;
}

Status answer::SetValidDevices(int* devices, int count) {
  Candidates listed{{}, count};
  require(count >= 0 && count <= std::min<int>(device_count(), listed.devices.size()));
  require(count == 0 || devices != nullptr);
  std::transform(devices, devices + count, listed.devices.begin(), valid_device);
  candidates = listed;
  return Status::kSuccess;
}

Status answer::GetDeviceFlags(unsigned* flags) {
  required(flags);
  const Context context = current_context();
  int is_active = 0;
  checked(context != nullptr && is_running(context)
              ? driver().cuCtxGetFlags(flags)
              : driver().cuDevicePrimaryCtxGetState(chosen_device(), flags, &is_active));
  *flags |= kMapsHostMemory;
  return Status::kSuccess;
}

// Drivers from CUDA 11 on can also change a context that is running.
Status answer::SetDeviceFlags(unsigned flags) {
  const unsigned scheduling = flags & kScheduling;
  require((flags & ~kAllDeviceFlags) == 0 && (scheduling & (scheduling - 1)) == 0);
  const int device = chosen_device();
  const Context context = current_context();
  require(context == nullptr || is_primary(context, device), Status::kIncompatibleDriverContext);
  flags &= ~kMapsHostMemory;
  const int result = driver().cuDevicePrimaryCtxSetFlags_v2(device, flags);
  return checked(is(result, Status::kNotSupported)
                     ? driver().cuDevicePrimaryCtxSetFlags(device, flags)
                     : result);
}

// A context that the program made is left alive, and loses only the runtime's modules.
Status answer::DeviceReset() {
  const Context context = current_context();
  if (context == nullptr) return Status::kSuccess;
  if (ContextState* state = stored_state()) {
    unload_modules(*state);
    context_storage().remove(context, &storage_key);
    end_state(context, &storage_key, state);
  }
  const int device = chosen_device();
  if (!is_primary(context, device) || !primary_is_running(device)) return Status::kSuccess;
  return checked(driver().cuDevicePrimaryCtxReset(device));
}

}  // namespace cudnn_shim::cudart
