#include "shim/host.h"

#include "support/once.h"

namespace cudnn_shim {
namespace {

constinit Once<Settings> the_settings;

Settings read_and_start_log() {
  Settings read = read_settings(Environment::current());
  log::start(read.log_level, read.log_file);
  return read;
}

void report_problems(const Settings& read) {
  for (const std::string& warning : read.warnings) log::say(log::Level::kWarn, warning);
  for (const std::string& error : read.errors) log::say(log::Level::kError, error);
}

}  // namespace

const Settings& settings() { return the_settings.get(read_and_start_log, report_problems); }

}  // namespace cudnn_shim
