// Lays the sources of settings over each other. The first to give a setting a value wins.
#include <set>

#include "support/settings_file.h"
#include "support/text.h"
#include "support/values.h"
#include "symbols/quirks.h"

namespace cudnn_shim {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kPrefix = "CUDNN_SHIM_";

class Layers {
 public:
  explicit Layers(const Program& program) : program_(program) {}

  Settings take() { return std::move(settings_); }

  void add(const Environment& environment) {
    for (const auto& [variable, given] : environment.variables()) {
      const std::string value = unquoted(given);
      if (value.empty()) continue;
      decided_.insert(variable);
      if (!variable.starts_with(kPrefix)) continue;
      const SettingInfo& setting = nearest_setting(variable, &SettingInfo::variable);
      if (variable != setting.variable) {
        settings_.warnings.push_back(concat(
            variable, " is not a setting and is ignored; the nearest is ", setting.variable));
      } else if (!setting.parse(value, {}, settings_)) {
        settings_.errors.push_back(
            concat(variable, " (", setting.flag, ")", complaint(setting, value)));
      }
    }
    // A file may list the folders of several machines, so only these are worth a warning.
    for (const std::string& folder : settings_.missing_search())
      settings_.warnings.push_back(concat("CUDNN_SHIM_SEARCH (--search) names ", folder,
                                          ", which is not a folder; correct it"));
  }

  void add(const Path& path) {
    // The hooks come here at every dlopen, and most of the files do not exist.
    if (std::error_code error; !std::filesystem::exists(path, error)) return;
    // A file cannot vouch for itself: only the layers before it have had their say.
    const SettingsFile file =
        read_settings_file(path, Trust({.code = program_.code(), .named = settings_.trust}));
    settings_.errors.insert(settings_.errors.end(), file.errors.begin(), file.errors.end());
    settings_.warnings.insert(settings_.warnings.end(), file.warnings.begin(), file.warnings.end());
    for (const bool in_section : {true, false}) {
      for (const SettingsFile::Entry& entry : file.entries) {
        if (entry.program.empty() != in_section) add_entry(path, entry);
      }
    }
  }

  void add(const Quirk& quirk) {
    if (decided_.contains(quirk.variable) || !program_.is_inside(quirk.file, quirk.near)) return;
    decided_.insert(quirk.variable);
    if (std::string_view(quirk.variable).starts_with(kPrefix))
      nearest_setting(quirk.variable, &SettingInfo::variable).parse(quirk.value, {}, settings_);
    settings_.for_this_program[quirk.variable] = quirk.value;
    settings_.notes.push_back(concat(quirk.variable, "=", quirk.value, " is the default for ",
                                     quirk.program, ": ", quirk.evidence));
  }

 private:
  static std::string complaint(const SettingInfo& setting, const std::string& value) {
    return concat(" cannot be \"", value, "\": use ", setting.values,
                  setting.doubt_about != nullptr ? setting.doubt_about(value) : "");
  }

  // A wrong value that does not count here is still worth a warning.
  void add_entry(const Path& path, const SettingsFile::Entry& entry) {
    const SettingInfo& setting = *entry.setting;
    const bool counts = (entry.program.empty() || program_.has(entry.program)) &&
                        decided_.insert(setting.variable).second;
    const std::string place = concat(path, ":", entry.line);
    Settings unused;
    if (!setting.parse(entry.value, path.parent_path(), counts ? settings_ : unused)) {
      (counts ? settings_.errors : settings_.warnings)
          .push_back(concat(place, ": ", setting.key, complaint(setting, entry.value)));
    } else if (counts) {
      settings_.notes.push_back(concat(setting.variable, "=", entry.value, " is from ", place));
      if (!entry.program.empty())
        settings_.for_this_program[setting.variable] =
            settings_.standalone_value(setting.variable, entry.value);
    }
  }

  const Program& program_;
  Settings settings_;
  std::set<std::string> decided_;
};

}  // namespace

Settings read_settings(const Environment& environment, const std::vector<Path>& files,
                       const Program& program) {
  Layers layers(program);
  layers.add(environment);
  for (const Path& file : files) layers.add(file);
  for (const Quirk& quirk : quirk_table()) layers.add(quirk);
  return layers.take();
}

}  // namespace cudnn_shim
