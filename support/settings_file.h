// cudnn-shim.toml: where it may lie, and what it says.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/settings.h"
#include "support/trust.h"

namespace cudnn_shim {

inline constexpr const char* kSettingsFileName = "cudnn-shim.toml";

struct SettingsFile {
  struct Entry {
    const SettingInfo* setting;
    std::string value;    // as a variable would spell it
    std::string program;  // the pattern of its section; empty outside any
    unsigned line;
  };

  std::vector<Entry> entries;  // in the file's order
  // Each starts with the file and the line.
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

// A file that does not exist is an empty one, and so is one that a stranger could change.
SettingsFile read_settings_file(const std::filesystem::path& path, const Trust& trust = Trust({}));

// In order of precedence: in the shim's own folders, the user's, the system's.
std::vector<std::filesystem::path> settings_files(
    const Environment& environment, const std::vector<std::filesystem::path>& shim_folders);

// The `shim_folders` of one library file.
std::vector<std::filesystem::path> settings_folders_of(const std::filesystem::path& shim);

}  // namespace cudnn_shim
