#include "support/settings.h"

#include <algorithm>
#include <charconv>

#include "support/text.h"

namespace cudnn_shim {
namespace {

using Path = std::filesystem::path;

constexpr const char* kCublasVariable = "CUDNN_SHIM_CUBLAS_BACKEND";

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
std::string absolute(const std::string& path, const Path& base) {
  std::error_code error;
  const auto result = std::filesystem::absolute(base / path, error);
  return error ? path : result.string();
}

bool parse_library(const std::string& value, const Path& base, std::string& path,
                   std::string& version) {
  if (Version::parse(trim(value))) {
    version = trim(value);
    return true;
  }
  std::error_code error;
  if (!std::filesystem::exists(base / value, error)) return false;
  path = absolute(value, base);
  return true;
}

bool parse_backend(const std::string& value, const Path& base, Settings& settings) {
  return parse_library(value, base, settings.backend_path, settings.backend_version);
}

bool parse_cublas_backend(const std::string& value, const Path& base, Settings& settings) {
  return parse_library(value, base, settings.cublas_path, settings.cublas_version);
}

bool parse_search(const std::string& value, const Path& base, Settings& settings) {
  for (const std::string& folder : split(value, ":"))
    settings.search.push_back(absolute(folder, base));
  return true;
}

bool parse_math(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value, {"exact", "tf32", "fp16"}, settings.math);
}

bool parse_fast(const std::string& value, const Path& /*base*/, Settings& settings) {
  int word = 0;
  if (!parse_choice(value, {"0", "1", "false", "true", "off", "on", "no", "yes"}, word))
    return false;
  settings.fast = word % 2 == 1;
  return true;
}

bool parse_scratch(const std::string& value, const Path& /*base*/, Settings& settings) {
  const std::string_view text = trim(value);
  unsigned mebibytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  if (error != std::errc() || end != text.data() + text.size() || mebibytes == 0) return false;
  settings.scratch_bytes = std::size_t{mebibytes} << 20U;
  return true;
}

bool parse_report_version(const std::string& value, const Path& /*base*/, Settings& settings) {
  const auto version = Version::parse(trim(value));
  // A version that cudnnGetVersion cannot encode would be read back as another one.
  if (!version || version->major < 2 || version->major > 9 ||
      Version::from_cudnn_number(version->cudnn_number()) != *version) {
    return false;
  }
  settings.report_version = version;
  return true;
}

bool parse_report_capability(const std::string& value, const Path& /*base*/, Settings& settings) {
  if (to_lower(trim(value)) == "off") return true;
  settings.report_capability = Version::parse_pair(trim(value));
  return settings.report_capability.has_value();
}

bool parse_log(const std::string& value, const Path& /*base*/, Settings& settings) {
  return parse_choice(value, {"off", "error", "warn", "info", "debug", "trace"},
                      settings.log_level);
}

bool parse_log_file(const std::string& value, const Path& base, Settings& settings) {
  settings.log_file = absolute(value, base);
  return true;
}

constexpr SettingInfo kSettings[] = {
    {"CUDNN_SHIM_BACKEND", "--backend", "backend",
     "an existing folder or file that holds cuDNN, or a version such as 9.10", parse_backend},
    {kCublasVariable, "--cublas-backend", "cublas_backend",
     "an existing folder or file that holds cuBLAS, or a version such as 12", parse_cublas_backend},
    {"CUDNN_SHIM_SEARCH", "--search", "search", "folders to search first, separated by colons",
     parse_search},
    {"CUDNN_SHIM_MATH", "--math", "math", "exact, tf32 or fp16", parse_math},
    {"CUDNN_SHIM_FAST", "--fast", "fast", "1 to tune convolutions on this GPU, or 0", parse_fast},
    {"CUDNN_SHIM_SCRATCH_MB", "--scratch-mb", "scratch_mb",
     "the most GPU memory that FAST may take, in MiB, such as 1024", parse_scratch},
    {"CUDNN_SHIM_REPORT_VERSION", "--report-version", "report_version",
     "a cuDNN version to show to the program, such as 7.0.2", parse_report_version},
    {"CUDNN_SHIM_REPORT_CC", "--report-cc", "report_cc",
     "a compute capability to show to the program, such as 5.2, or off", parse_report_capability},
    {"CUDNN_SHIM_LOG", "--log", "log", "off, error, warn, info, debug or trace", parse_log},
    {"CUDNN_SHIM_LOG_FILE", "--log-file", "log_file", "a file to append the log to",
     parse_log_file},
};

}  // namespace

std::string Settings::standalone_value(std::string_view variable, const std::string& given) const {
  if (variable == "CUDNN_SHIM_BACKEND") return backend_path + backend_version;
  if (variable == kCublasVariable) return cublas_path + cublas_version;
  if (variable == "CUDNN_SHIM_SEARCH") return join(search, ":");
  return variable == "CUDNN_SHIM_LOG_FILE" ? log_file : given;
}

Settings Settings::for_cublas() const {
  Settings settings = *this;
  // The cuBLAS that goes with a named cuDNN usually lies beside it.
  std::error_code error;
  if (!backend_path.empty()) {
    settings.search.push_back(std::filesystem::is_directory(backend_path, error)
                                  ? Path(backend_path)
                                  : Path(backend_path).parent_path());
  }
  settings.backend_path = cublas_path;
  settings.backend_version = cublas_version;
  settings.backend_variable = kCublasVariable;
  return settings;
}

std::span<const SettingInfo> setting_table() { return kSettings; }

const SettingInfo& nearest_setting(std::string_view name, const char* SettingInfo::*spelling) {
  return *std::min_element(
      std::begin(kSettings), std::end(kSettings), [&](const SettingInfo& a, const SettingInfo& b) {
        return edit_distance(a.*spelling, name) < edit_distance(b.*spelling, name);
      });
}

}  // namespace cudnn_shim
