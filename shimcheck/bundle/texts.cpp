#include "shimcheck/bundle/texts.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "shimcheck/terminal.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::string_view kSettingsHeading = "# cudnn-shim's settings for this application.";

// The end of the `key = value` that starts there, before any comment. A list may span lines.
std::size_t end_of_statement(const std::string& text, std::size_t start) {
  std::size_t end = start;
  int depth = 0;
  char quote = 0;
  for (std::size_t at = start; at < text.size(); ++at) {
    const char character = text[at];
    if (quote != 0) {
      if (character == '\\' && quote == '"') ++at;
      if (character == quote) quote = 0;
    } else if (character == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
      continue;
    } else if (character == '\n' && depth == 0) {
      break;
    } else if (character == '"' || character == '\'') {
      quote = character;
    } else {
      depth += character == '[' ? 1 : character == ']' ? -1 : 0;
    }
    if (!trim({&character, 1}).empty()) end = at + 1;
  }
  return end;
}

// Each spelling that the reader takes for that key.
bool is_statement_of(std::string_view statement, const std::string& key) {
  const std::string name =
      join(split(to_lower(statement.substr(0, statement.find('='))), "-_\"' \t"), "_");
  return name == key || name == "cudnn_shim_" + key;
}

std::string with_value(std::string text, const std::string& key, const std::string& value) {
  const std::string statement = value.empty() ? "" : concat(key, " = ", value);
  std::size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  std::size_t after_last = at;
  while ((at = text.find_first_not_of(" \t\r\n", at)) < text.size() && text[at] != '[') {
    const std::size_t end = text[at] == '#' ? at : end_of_statement(text, at);
    const bool is_statement = end > at;
    if (is_statement && is_statement_of({&text[at], end - at}, key))
      return text.replace(at, end - at, statement);
    if (text.find('\n', end) == std::string::npos) text += '\n';
    at = text.find('\n', end) + 1;
    if (is_statement) after_last = at;
  }
  return value.empty() ? text : text.insert(after_last, statement + "\n");
}

std::string prepending(const char* variable, const std::vector<Path>& entries) {
  if (entries.empty()) return {};
  std::vector<std::string> words;
  words.reserve(entries.size());
  for (const Path& entry : entries) words.push_back(concat("$libraries/", entry));
  return concat("export ", variable, "=\"", join(words, ":"), "${", variable, ":+:$", variable,
                "}\"\n");
}

}  // namespace

// JSON's strings are TOML's too.
std::string toml_string(const std::string& text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    throw BadFile(concat(text, " is not UTF-8, which a settings file must be; rename it"));
  }
}

std::string toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items(texts.size());
  std::transform(texts.begin(), texts.end(), items.begin(), toml_string);
  return concat("[", join(items, ", "), "]");
}

std::string empty_settings_file() {
  return concat(kSettingsHeading, " A CUDNN_SHIM_ variable overrides each.\nformat = 1\n");
}

bool is_our_settings_file(const std::string& text) { return text.starts_with(kSettingsHeading); }

std::string with_values(std::string text, const std::map<std::string, std::string>& values) {
  for (const auto& [key, value] : values) text = with_value(std::move(text), key, value);
  return text;
}

bool is_our_launcher(const std::string& text) {
  return text.starts_with("#!") &&
         text.find("# Starts the program with cudnn-shim.") != std::string::npos;
}

std::string launcher_text(const Launch& launch) {
  const std::string text = concat(
      "#!/bin/sh\n"
      "# Starts the program with cudnn-shim. `shimcheck bundle --undo` puts the program back "
      "here.\n"
      "here=$(readlink -f -- \"$0\") || exit\n"
      "here=${here%/*}\n"
      "libraries=$here/",
      shell_word(launch.libraries),
      "\n"
      "[ -d \"$libraries\" ] || { echo \"$0: the hidden folder $libraries is missing; copy the "
      "application again with it, as cp -a does\" >&2; exit 127; }\n"
      "# The loader's lists have no quoting, so an awkward name is reached through a descriptor.\n"
      "case $libraries in *[\\ :\\;\\$]*) exec 9<\"$libraries\" && libraries=/proc/$$/fd/9 ;; "
      "esac\n");
  return concat(text, prepending("LD_PRELOAD", launch.preloads),
                prepending("LD_LIBRARY_PATH", launch.library_path), "exec \"$here\"/",
                shell_word(launch.program), " \"$@\"\n");
}

}  // namespace cudnn_shim::shimcheck
