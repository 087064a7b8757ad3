// The user's settings. One table drives parsing, the file's keys, shimcheck's flags and the
// messages.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/log.h"
#include "support/program.h"
#include "support/version.h"

namespace cudnn_shim {

enum class MathSetting { kExact, kTf32, kFp16 };

struct Settings {
  // At most one of these two is set. The version may be a prefix, such as "9.10".
  std::string backend_path;
  std::string backend_version;
  const char* backend_variable = "CUDNN_SHIM_BACKEND";
  std::string cublas_path;
  std::string cublas_version;
  std::vector<std::string> search;
  MathSetting math = MathSetting::kExact;
  bool fast = false;
  std::optional<std::size_t> scratch_bytes;
  std::optional<Version> report_version;
  std::optional<Version> report_capability;
  log::Level log_level = log::Level::kWarn;
  std::string log_file;

  // The variables that stand for what a section or a quirk set because of who the program is. A
  // launcher hands them down, since the process that does the work may have another name.
  Environment::Variables for_this_program;
  // Where each value that is not from the environment came from.
  std::vector<std::string> notes;
  // Each names the setting and the remedy. With an error no backend is chosen.
  std::vector<std::string> errors;
  std::vector<std::string> warnings;

  bool names_backend() const { return !backend_path.empty() || !backend_version.empty(); }
  // The value that was given for the variable, with its paths made absolute.
  std::string standalone_value(std::string_view variable, const std::string& given) const;
  // The same settings, with the named cuBLAS as the backend.
  Settings for_cublas() const;
};

struct SettingInfo {
  const char* variable;
  const char* flag;
  const char* key;     // in cudnn-shim.toml
  const char* values;  // completes "use ..."
  // A relative path in the value starts at `base`.
  bool (*parse)(const std::string& value, const std::filesystem::path& base, Settings& settings);
};

std::span<const SettingInfo> setting_table();

// The setting whose variable or key, as `spelling` says, is most like the name.
const SettingInfo& nearest_setting(std::string_view name, const char* SettingInfo::*spelling);

// In order of precedence: the environment, each of the files, the program's quirks.
Settings read_settings(const Environment& environment,
                       const std::vector<std::filesystem::path>& files = {},
                       const Program& program = {});

}  // namespace cudnn_shim
