#include "support/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "support/fork_safe_mutex.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::log {
namespace {

struct Log {
  // Outside spdlog's registry, which a host that uses spdlog owns and destroys at exit.
  spdlog::logger logger{"cudnn-shim"};
  std::string file_problem;
  ForkSafeMutex mutex;
};

constinit Once<Log> the_log;

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::kError: return spdlog::level::err;
    case Level::kWarn: return spdlog::level::warn;
    case Level::kInfo: return spdlog::level::info;
    case Level::kDebug: return spdlog::level::debug;
    case Level::kTrace: return spdlog::level::trace;
    case Level::kOff: break;
  }
  return spdlog::level::off;
}

Log open_log(Level level, const std::string& file) {
  Log log;
  auto& sinks = log.logger.sinks();
  if (!file.empty() && level != Level::kOff) {
    try {
      sinks.push_back(std::make_shared<spdlog::sinks::basic_file_sink_st>(file));
    } catch (const spdlog::spdlog_ex& problem) {
      log.file_problem = problem.what();
    }
  }
  if (sinks.empty()) sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_st>());
  log.logger.set_pattern("%n: %l: %v");
  log.logger.set_level(to_spdlog(level));
  // The last lines before a crash are the ones that matter.
  log.logger.flush_on(spdlog::level::trace);
  return log;
}

}  // namespace

constinit std::atomic<Level> level_in_force{Level::kTrace};

void start(Level level, const std::string& file) {
  the_log.get(
      [&] { return open_log(level, file); },
      [level](const Log& log) {
        level_in_force = level;
        if (log.file_problem.empty()) return;
        say(Level::kError, log.file_problem,
            "; logging to standard error instead. Set CUDNN_SHIM_LOG_FILE to a writable file");
      });
}

bool enabled(Level level) {
  const Log* log = the_log.peek();
  return log != nullptr && log->logger.should_log(to_spdlog(level));
}

void write(Level level, const std::string& message) {
  Log* log = the_log.peek();
  if (log == nullptr) return;
  const PostponedCancellation postponed;

  const std::lock_guard lock(log->mutex);
  log->logger.log(to_spdlog(level), spdlog::string_view_t(message));
}

}  // namespace cudnn_shim::log
