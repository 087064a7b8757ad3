// Keeps pthread_cancel from acting within a scope.
#pragma once

#include <pthread.h>

namespace cudnn_shim {

// A cancelled thread unwinds from its next read, write or close. Through a destructor or a noexcept
// function, that would end the host's process.
class PostponedCancellation {
 public:
  PostponedCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  PostponedCancellation(const PostponedCancellation&) = delete;
  PostponedCancellation& operator=(const PostponedCancellation&) = delete;
  ~PostponedCancellation() { pthread_setcancelstate(state_, nullptr); }

 private:
  int state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace cudnn_shim
