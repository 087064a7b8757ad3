#include "support/fork_safe_lock.h"

#include <pthread.h>

#include <mutex>

namespace cudnn_shim {
namespace {

constinit std::mutex the_mutex;
// The host's own fork handlers may call in while this thread holds the lock.
constinit thread_local bool is_forking = false;

void before_fork() {
  the_mutex.lock();
  is_forking = true;
}

void after_fork() {
  is_forking = false;
  the_mutex.unlock();
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(before_fork, after_fork, after_fork); }

}  // namespace

ForkSafeLock::ForkSafeLock() {
  if (!is_forking) the_mutex.lock();
}

ForkSafeLock::~ForkSafeLock() {
  if (!is_forking) the_mutex.unlock();
}

}  // namespace cudnn_shim
