#include "support/settings.h"

#include <algorithm>

#include "support/gpu_names.h"
#include "support/once.h"
#include "support/text.h"
#include "support/values.h"

namespace cudnn_shim {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kWordsForOn = "on 1 true yes y enable enabled";
constexpr std::string_view kWordsForOff = "off 0 false no n none disable disabled";

// Each choice has its spellings, and they are in the order of the enum.
template <class Enum>
bool parse_choice(const std::string& value, std::initializer_list<std::string_view> choices,
                  Enum& choice) {
  const std::optional<int> found = group_of_word(value, choices);
  if (found) choice = static_cast<Enum>(*found);
  return found.has_value();
}

// The host may change its directory between now and the moment when a path is used.
std::string absolute(const std::string& path, const Path& base) {
  // No shell has expanded a tilde in a file, or after a flag's equals sign.
  const std::string home =
      path == "~" || path.starts_with("~/") ? Environment::current().get("HOME") : "";
  std::error_code error;
  const auto result =
      std::filesystem::absolute(base / (home.empty() ? path : home + path.substr(1)), error);
  return error ? path : result.string();
}

bool parse_backend(const std::string& value, const Path& base, const Library& library,
                   NamedBackend& backend) {
  const std::string release =
      is_default(library) ? dotted_or_numbered_release(value) : dotted_release(value);
  std::error_code error;
  // A folder may well be called "v9.10", but plain numbers are always a version.
  if (release != trim(value) && std::filesystem::exists(absolute(value, base), error)) {
    backend.path = absolute(value, base);
  } else {
    backend.version = release;
  }
  return backend.is_given();
}

template <std::vector<std::string> Settings::*kFolders>
bool parse_folders(const std::string& value, const Path& base, Settings& settings) {
  for (const std::string& folder : split(value, ":"))
    (settings.*kFolders).push_back(absolute(folder, base));
  return true;
}

bool parse_math(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(
      value,
      {"exact fp32 f32 float32 float single ieee", "tf32 tensorfloat32", "fp16 f16 float16 half"},
      settings.math);
}

bool parse_fast(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value, {kWordsForOff, kWordsForOn}, settings.fast);
}

bool parse_kernels(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value,
                      {"timed", kWordsForOff, "forced force", "forcedportable forceportable",
                       "forceddouble forcedouble"},
                      settings.kernels);
}

bool parse_jit(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value, {"lazy", "eager"}, settings.compiles_eagerly);
}

bool parse_lift(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value, {kWordsForOff, kWordsForOn}, settings.lifts);
}

bool parse_unfit(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value, {"stop refuse", "allow allowed warn"}, settings.allows_unfit);
}

bool parse_scratch(const std::string& value, const Path& /*base*/, Settings& settings) {
  settings.scratch_bytes = parse_memory(value);
  return settings.scratch_bytes.has_value();
}

bool parse_report_version(const std::string& value, const Path& /*base*/, Settings& settings) {
  const auto version = Version::parse(dotted_or_numbered_release(value));
  if (!version || !default_library().can_show(*version)) return false;
  settings.report_version = version;
  return true;
}

bool parse_report_capability(const std::string& value, const Path& /*base*/, Settings& settings) {
  if (group_of_word(value, {kWordsForOff})) return true;
  settings.report_capability = parse_gpu(value);
  return settings.report_capability.has_value();
}

bool parse_log(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value,
                      {concat(kWordsForOff, " quiet silent"), "error errors err",
                       "warn warning warnings", "info information", "debug", "trace"},
                      settings.log_level);
}

bool parse_log_file(const std::string& value, const Path& base, Settings& settings) {
  settings.log_file = absolute(value, base);
  return !value.starts_with('~') || settings.log_file.find("/~") == std::string::npos;
}

std::string variable_for(std::string key) {
  for (char& c : key) c = c == '_' ? c : static_cast<char>(c - 'a' + 'A');
  return "CUDNN_SHIM_" + key;
}

std::vector<SettingInfo> make_table() {
  std::vector<SettingInfo> table;
  const auto add = [&table](const std::string& key, std::string values,
                            decltype(SettingInfo::parse) parse) {
    table.push_back({variable_for(key), "--" + join(split(key, "_"), "-"), key, std::move(values),
                     std::move(parse)});
  };
  for (const Library* library : libraries_with_backends()) {
    add(key_prefix(*library) + "backend",
        concat("an existing folder or file that holds ", library->name, ", or a version such as ",
               Generation{library, library->generations.back().number}.name()),
        [library](const std::string& value, const Path& base, Settings& settings) {
          return parse_backend(value, base, *library, settings.backends[library]);
        });
  }
  add("search", "folders to search first, separated by colons", parse_folders<&Settings::search>);
  add("trust", "folders that may supply code though others can write to them, separated by colons",
      parse_folders<&Settings::trust>);
  add("math", "exact, tf32 or fp16", parse_math);
  add("fast", "1 to tune convolutions on this GPU, or 0", parse_fast);
  add("kernels",
      "timed to use the shim's own kernels where they win, off, forced, forced-portable or "
      "forced-double",
      parse_kernels);
  add("scratch_mb", "the most GPU memory that FAST may take, such as 512M or 2G", parse_scratch);
  add("jit", "lazy to compile a program's own kernels at their first use, or eager", parse_jit);
  add("lift", "on to lift a program's own kernels that have no code for the GPU, or off",
      parse_lift);
  add("unfit", "stop to end a program that would use code which is unfit for the GPU, or allow",
      parse_unfit);
  add("report_version",
      concat("a ", default_library().name, " version to show to the program, such as 7.0.2"),
      parse_report_version);
  add("report_cc", "a compute capability to show to the program, such as 5.2, or off",
      parse_report_capability);
  table.back().doubt_about = doubt_about_gpu;
  add("log", "off, error, warn, info, debug or trace", parse_log);
  add("log_file", "a file to append the log to", parse_log_file);
  return table;
}

}  // namespace

NamedBackend Settings::backend_of(const Library& library) const {
  const auto named = backends.find(&library);
  return named != backends.end() ? named->second : NamedBackend();
}

std::vector<std::string> Settings::missing_search() const {
  std::vector<std::string> missing = search;
  std::error_code error;
  std::erase_if(missing, [&error](const Path& folder) { return is_directory(folder, error); });
  return missing;
}

std::string Settings::standalone_value(std::string_view variable, const std::string& given) const {
  for (const auto& [library, named] : backends) {
    if (variable == backend_variable(*library)) return named.path + named.version;
  }
  if (variable == "CUDNN_SHIM_SEARCH") return join(search, ":");
  if (variable == "CUDNN_SHIM_TRUST") return join(trust, ":");
  return variable == "CUDNN_SHIM_LOG_FILE" ? log_file : unquoted(given);
}

std::string backend_variable(const Library& library) {
  return variable_for(key_prefix(library) + "backend");
}

std::span<const SettingInfo> setting_table() {
  static constinit Once<const std::vector<SettingInfo>> table;
  return table.get(make_table);
}

const SettingInfo& nearest_setting(std::string_view name, std::string SettingInfo::*spelling) {
  const std::span<const SettingInfo> table = setting_table();
  return *std::min_element(
      table.begin(), table.end(), [&](const SettingInfo& a, const SettingInfo& b) {
        return edit_distance(a.*spelling, name) < edit_distance(b.*spelling, name);
      });
}

}  // namespace cudnn_shim
