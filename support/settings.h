// The user's settings. One table drives parsing, the file's keys, shimcheck's flags and the
// messages.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/log.h"
#include "support/program.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {

enum class MathSetting { kExact, kTf32, kFp16 };
enum class KernelSetting { kTimed, kOff, kForced, kForcedPortable, kForcedDouble };

// At most one of the two is set. The version may be a prefix, such as "9.10".
struct NamedBackend {
  std::string path;
  std::string version;

  bool is_given() const { return !path.empty() || !version.empty(); }
};

struct Settings {
  std::map<const Library*, NamedBackend> backends;
  std::vector<std::string> search;
  std::vector<std::string> trust;
  MathSetting math = MathSetting::kExact;
  bool fast = false;
  KernelSetting kernels = KernelSetting::kTimed;
  bool compiles_eagerly = false;
  bool lifts = true;
  bool allows_unfit = false;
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

  NamedBackend backend_of(const Library& library) const;
  std::vector<std::string> missing_search() const;
  // The value that was given for the variable, with its paths made absolute.
  std::string standalone_value(std::string_view variable, const std::string& given) const;
};

std::string backend_variable(const Library& library);

struct SettingInfo {
  std::string variable;
  std::string flag;
  std::string key;     // in cudnn-shim.toml
  std::string values;  // completes "use ..."
  // A relative path in the value starts at `base`.
  std::function<bool(const std::string& value, const std::filesystem::path& base, Settings&)> parse;
  // What to add to the refusal of a value, if there is more to say.
  std::string (*doubt_about)(std::string_view value) = nullptr;
};

std::span<const SettingInfo> setting_table();

// The setting whose variable or key, as `spelling` says, is most like the name.
const SettingInfo& nearest_setting(std::string_view name, std::string SettingInfo::*spelling);

// In order of precedence: the environment, each of the files, the program's quirks.
Settings read_settings(const Environment& environment,
                       const std::vector<std::filesystem::path>& files = {},
                       const Program& program = {});

}  // namespace cudnn_shim
