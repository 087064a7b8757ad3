// Tells an engine's options from what follows them. Its own help says how many words each takes, so
// the options of later releases and of a site's plug-ins are known too.
#pragma once

#include <map>

#include "shimcheck/commands.h"

namespace cudnn_shim::shimcheck {

using Words = std::vector<std::string>;

struct UnknownOption : UsageError {
  using UsageError::UsageError;
};

struct Option {
  std::string name;  // the long one, without dashes
  Words values;
};

struct ParsedOptions {
  std::vector<Option> options;
  std::size_t end = 0;      // where more options can be put in
  std::size_t operand = 0;  // the first word that is none; it may be past the last

  // The last such; null if it is not given.
  const Option* find(std::string_view name) const;
  // Empty if it has none.
  std::string value_of(std::string_view name) const;
  // For an option that needs no value, and may be given "false".
  bool is_on(std::string_view name) const;
};

class Grammar {
 public:
  enum class Style {
    kCobra,   // "-e, --env list"
    kGetopt,  // "-n, --ntasks=n" and "--nice[=value]"
    kWords,   // "--bind SRC DEST", and one dash is as good as two
  };

  // Of two lines for one option the first counts, so corrections come before the help.
  Grammar(std::string engine, Style style, std::string_view help);

  // From that word on. Throws UnknownOption.
  ParsedOptions parse(const Words& words, std::size_t start) const;

 private:
  struct Rule {
    std::string name;
    std::size_t count = 0;
    bool may_have_value = false;  // in the same word
  };

  void read_line(std::string_view line);
  const Rule& rule_for(const std::string& spelling) const;
  // Each returns how many of the following words are values of the last option that it adds.
  std::size_t read_long(const std::string& word, std::vector<Option>& options) const;
  std::size_t read_short(const std::string& word, std::vector<Option>& options) const;

  std::string engine_;
  Style style_;
  std::map<std::string, Rule> rules_;  // by spelling
};

// What that command prints for --help; empty if it fails.
std::string help_of(Words command, const Environment& environment);

}  // namespace cudnn_shim::shimcheck
