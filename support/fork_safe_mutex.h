// A mutex that a forked child never finds locked by a thread that it does not have.
#pragma once

namespace cudnn_shim {

// All are one lock, which fork waits for: hold it briefly, and never two at once.
struct ForkSafeMutex {
  static void lock();
  static void unlock();
};

}  // namespace cudnn_shim
