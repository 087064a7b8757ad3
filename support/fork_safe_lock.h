// A lock that a forked child never finds taken by a thread that it does not have.
#pragma once

namespace cudnn_shim {

// Holds this file's one lock, which fork waits for: hold it briefly, and never twice.
class ForkSafeLock {
 public:
  ForkSafeLock();
  ForkSafeLock(const ForkSafeLock&) = delete;
  ForkSafeLock& operator=(const ForkSafeLock&) = delete;
  ~ForkSafeLock();
};

}  // namespace cudnn_shim
