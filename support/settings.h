// The user's settings. One table drives parsing, shimcheck's flags and the messages.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/log.h"
#include "support/version.h"

namespace cudnn_shim {

enum class MathSetting { kExact, kTf32, kFp16 };

struct Settings {
  // At most one of these two is set. The version may be a prefix, such as "9.10".
  std::string backend_path;
  std::string backend_version;
  std::vector<std::string> search;
  MathSetting math = MathSetting::kExact;
  std::optional<Version> report_version;
  log::Level log_level = log::Level::kWarn;
  std::string log_file;

  // Each names the setting and the remedy. With an error no backend is chosen.
  std::vector<std::string> errors;
  std::vector<std::string> warnings;

  bool names_backend() const { return !backend_path.empty() || !backend_version.empty(); }
};

struct SettingInfo {
  const char* variable;
  const char* flag;
  const char* values;  // completes "use ..."
  bool (*parse)(const std::string& value, Settings& settings);
};

std::span<const SettingInfo> setting_table();

Settings read_settings(const Environment& environment);

}  // namespace cudnn_shim
