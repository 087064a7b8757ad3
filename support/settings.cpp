#include "support/settings.h"

#include <algorithm>
#include <filesystem>

#include "support/text.h"

namespace cudnn_shim {
namespace {

constexpr std::string_view kPrefix = "CUDNN_SHIM_";

// `names` is in the order of the enum.
template <class Enum>
bool parse_choice(const std::string& value, std::initializer_list<std::string_view> names,
                  Enum& choice) {
  const auto* found = std::find(names.begin(), names.end(), to_lower(trim(value)));
  if (found == names.end()) return false;
  choice = static_cast<Enum>(found - names.begin());
  return true;
}

// The host may change its directory between now and the moment when a path is used.
std::string absolute(const std::string& path) {
  std::error_code error;
  const auto result = std::filesystem::absolute(path, error);
  return error ? path : result.string();
}

bool parse_backend(const std::string& value, Settings& settings) {
  if (Version::parse(trim(value))) {
    settings.backend_version = trim(value);
    return true;
  }
  std::error_code error;
  if (!std::filesystem::exists(value, error)) return false;
  settings.backend_path = absolute(value);
  return true;
}

bool parse_search(const std::string& value, Settings& settings) {
  for (const std::string& folder : split(value, ":")) settings.search.push_back(absolute(folder));
  return true;
}

bool parse_math(const std::string& value, Settings& settings) {
  return parse_choice(value, {"exact", "tf32", "fp16"}, settings.math);
}

bool parse_report_version(const std::string& value, Settings& settings) {
  const auto version = Version::parse(trim(value));
  // A version that cudnnGetVersion cannot encode would be read back as another one.
  if (!version || version->major < 2 || version->major > 9 ||
      Version::from_cudnn_number(version->cudnn_number()) != *version) {
    return false;
  }
  settings.report_version = version;
  return true;
}

bool parse_log(const std::string& value, Settings& settings) {
  return parse_choice(value, {"off", "error", "warn", "info", "debug", "trace"},
                      settings.log_level);
}

bool parse_log_file(const std::string& value, Settings& settings) {
  settings.log_file = absolute(value);
  return true;
}

constexpr SettingInfo kSettings[] = {
    {"CUDNN_SHIM_BACKEND", "--backend",
     "an existing folder or file that holds cuDNN, or a version such as 9.10", parse_backend},
    {"CUDNN_SHIM_SEARCH", "--search", "folders to search first, separated by colons", parse_search},
    {"CUDNN_SHIM_MATH", "--math", "exact, tf32 or fp16", parse_math},
    {"CUDNN_SHIM_REPORT_VERSION", "--report-version",
     "a cuDNN version to show to the program, such as 7.0.2", parse_report_version},
    {"CUDNN_SHIM_LOG", "--log", "off, error, warn, info, debug or trace", parse_log},
    {"CUDNN_SHIM_LOG_FILE", "--log-file", "a file to append the log to", parse_log_file},
};

const SettingInfo& nearest_setting(std::string_view variable) {
  return *std::min_element(std::begin(kSettings), std::end(kSettings),
                           [variable](const SettingInfo& a, const SettingInfo& b) {
                             return edit_distance(a.variable, variable) <
                                    edit_distance(b.variable, variable);
                           });
}

}  // namespace

std::span<const SettingInfo> setting_table() { return kSettings; }

Settings read_settings(const Environment& environment) {
  Settings settings;
  for (const auto& [variable, value] : environment.variables()) {
    if (!variable.starts_with(kPrefix) || value.empty()) continue;
    const SettingInfo& setting = nearest_setting(variable);
    if (variable != setting.variable) {
      settings.warnings.push_back(
          concat(variable, " is not a setting and is ignored; the nearest is ", setting.variable));
    } else if (!setting.parse(value, settings)) {
      settings.errors.push_back(concat(variable, " (", setting.flag, ") cannot be \"", value,
                                       "\": use ", setting.values));
    }
  }
  return settings;
}

}  // namespace cudnn_shim
