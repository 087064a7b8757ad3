// The text files that `bundle` writes itself.
#pragma once

#include <map>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::shimcheck {

// These throw BadFile for text that is not UTF-8.
std::string toml_string(const std::string& text);
std::string toml_list(const std::vector<std::string>& texts);

std::string empty_settings_file();
bool is_our_settings_file(const std::string& text);

// The valid settings file with these values, which are TOML, for its keys outside any section. An
// empty one removes its key. All else stays as it is written.
std::string with_values(std::string text, const std::map<std::string, std::string>& values);

// For a program whose file cannot be given more links.
struct Launch {
  Path program;                    // beside the launcher
  Path libraries;                  // from the launcher's folder
  std::vector<Path> preloads;      // below `libraries`
  std::vector<Path> library_path;  // likewise
};

std::string launcher_text(const Launch& launch);
bool is_our_launcher(const std::string& text);

}  // namespace cudnn_shim::shimcheck
