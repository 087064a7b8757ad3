// Our own use of the driver. Everything here throws Failure.
#pragma once

#include "shim/core/failure.h"
#include "symbols/driver.h"
#include "symbols/version.h"

namespace cudnn_shim {

struct DriverError : Failure {
  explicit DriverError(int driver_result);
  int result;
};

inline void check_driver(int result) {
  if (result != driver_result::kSuccess) throw DriverError(result);
}

// It may not have been started.
const Driver& bare_driver();
const Driver& driver_with_context();
// The same, once either has been called. It never throws.
const Driver& loaded_driver();

// Null if the calling thread has none.
Context current_context();
// As a CUDA runtime takes it, for good.
Context primary_context(int device);

// While it lives, this thread works in that context.
class InContext {
 public:
  explicit InContext(Context context) { check_driver(bare_driver().cuCtxPushCurrent_v2(context)); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    Context popped = nullptr;
    loaded_driver().cuCtxPopCurrent_v2(&popped);
  }
};

// Of the calling thread's device.
int current_device();
Version current_capability();

// Tells the calling thread's context from others. From CUDA 12 on, a reset changes it too.
uint64_t current_context_id();

// Has the driver call `action` with `key` when the current context is reset or destroyed.
void at_end_of_context(void* key, void (*action)(Context context, void* key, void* unused));

enum class MemoryType : unsigned { kPageable, kPinned, kDevice };  // managed memory is the device's
MemoryType memory_type_of(const void* address);

bool is_capturing(Stream stream);

// While it lives, this thread may wait and allocate without spoiling a stream capture that is under
// way.
class OutsideCapture {
 public:
  OutsideCapture() { driver_with_context().cuThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { loaded_driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  int mode_ = 2;  // relaxed
};

void wait_for_stream(Stream stream);

// Device memory for the work that one call puts on a stream. Where the driver can
// allocate in stream order, neither taking nor releasing it waits for the GPU.
class StreamScratch {
 public:
  StreamScratch(Stream stream, size_t bytes);
  StreamScratch(const StreamScratch&) = delete;
  StreamScratch& operator=(const StreamScratch&) = delete;
  ~StreamScratch();

  void* at(size_t offset) const { return static_cast<char*>(memory_) + offset; }
  void fill_words(size_t first, size_t count, unsigned value) const;

 private:
  const Driver& driver_;
  Stream stream_ = nullptr;
  void* memory_ = nullptr;
  bool in_stream_order_ = true;
};

// What kernels may assume of a buffer that comes from cudaMalloc.
inline size_t aligned_size(size_t bytes) {
  constexpr size_t kAlignment = 256;
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace cudnn_shim
