// The private logger. It writes to standard error or a file, never to standard output.
#pragma once

#include <atomic>
#include <string>

#include "support/text.h"

namespace cudnn_shim::log {

enum class Level { kOff, kError, kWarn, kInfo, kDebug, kTrace };

// The first call in a process wins. Until then nothing is written.
void start(Level level, const std::string& file);

bool enabled(Level level);

// The highest level until the log has started.
extern constinit std::atomic<Level> level_in_force;
inline bool may_be_enabled(Level level) {
  return level <= level_in_force.load(std::memory_order_relaxed);
}

void write(Level level, const std::string& message);

template <class... Pieces>
void say(Level level, const Pieces&... pieces) {
  if (enabled(level)) write(level, concat(pieces...));
}

// For a message that a host would otherwise provoke at every step. Declare it static.
class SayOnce {
 public:
  template <class... Pieces>
  void operator()(Level level, const Pieces&... pieces) {
    if (!said_.exchange(true, std::memory_order_relaxed)) say(level, pieces...);
  }

 private:
  std::atomic<bool> said_{false};
};

}  // namespace cudnn_shim::log
