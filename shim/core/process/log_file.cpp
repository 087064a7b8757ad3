#include "shim/core/process/log_file.h"

#include <fcntl.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "support/file_descriptor.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"
#include "support/once_map.h"
#include "support/postponed_cancellation.h"
#include "support/trust.h"

namespace cudnn_shim {
namespace {

using log::Level;

struct Log {
  // Outside spdlog's registry, which a host that uses spdlog owns and destroys at exit.
  spdlog::logger logger{"cudnn-shim"};
  std::string file_problem;
};

constinit Once<Log> hooks_log;
constinit Once<Log> shims_log;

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

// It keeps no descriptor: the host might close that, and get its number for a file of its own.
class FileSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit FileSink(std::filesystem::path path) : path_(std::move(path)) {}

  FileDescriptor open_file() const {
    return FileDescriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    if (::write(open_file().get(), line.data(), line.size()) < 0)
      std::fwrite(line.data(), 1, line.size(), stderr);
  }
  void flush_() override {}

  std::filesystem::path path_;
};

Log make_log(const Settings& settings) {
  Log log;
  auto& sinks = log.logger.sinks();
  if (!settings.log_file.empty() && settings.log_level != Level::kOff) {
    make_folders(std::filesystem::path(settings.log_file).parent_path());
    auto file = std::make_shared<FileSink>(settings.log_file);
    if (file->open_file().get() >= 0) {
      sinks.push_back(std::move(file));
    } else {
      log.file_problem =
          concat("cannot open ", settings.log_file, ": ", std::generic_category().message(errno));
    }
  }
  if (sinks.empty()) sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_st>());
  log.logger.set_pattern("%n: %l: %v");
  log.logger.set_level(to_spdlog(settings.log_level));
  // The last lines before a crash are the ones that matter.
  log.logger.flush_on(spdlog::level::trace);
  return log;
}

Log* log_in_force() { return shims_log.peek() != nullptr ? shims_log.peek() : hooks_log.peek(); }

class LogFile final : public log::Sink {
 public:
  void write(Level level, const std::string& message) override {
    const PostponedCancellation postponed;

    const ForkSafeLock lock;
    log_in_force()->logger.log(to_spdlog(level), spdlog::string_view_t(message));
  }

  void write_once(Level level, const std::string& message) override {
    said_.get(
        message, [] { return true; }, [&](bool) { write(level, message); });
  }

  void follow_log_in_force() {
    const ForkSafeLock lock;
    for (const Level level :
         {Level::kOff, Level::kError, Level::kWarn, Level::kInfo, Level::kDebug, Level::kTrace}) {
      if (to_spdlog(level) == log_in_force()->logger.level()) highest = level;
    }
  }

 private:
  OnceMap<std::string, bool> said_;
};

constinit LogFile the_log_file;

}  // namespace

log::Sink& log_file() { return the_log_file; }

void open_log(const Settings& settings, LogOpener opener) {
  if (shims_log.peek() == nullptr)
    (opener == LogOpener::kShim ? shims_log : hooks_log).get([&] { return make_log(settings); });
  the_log_file.follow_log_in_force();
  const std::string& problem = log_in_force()->file_problem;
  if (!problem.empty())
    the_log_file.write_once(
        Level::kError,
        problem +
            "; logging to standard error instead. Set CUDNN_SHIM_LOG_FILE to a writable file");
}

}  // namespace cudnn_shim
