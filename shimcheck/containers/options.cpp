#include "shimcheck/containers/options.h"

#include <algorithm>

#include "shimcheck/fetch/supervision.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

const Option* ParsedOptions::find(std::string_view name) const {
  const auto last = std::ranges::find(options.rbegin(), options.rend(), name, &Option::name);
  return last != options.rend() ? &*last : nullptr;
}

std::string ParsedOptions::value_of(std::string_view name) const {
  const Option* option = find(name);
  return option != nullptr && !option->values.empty() ? option->values.front() : "";
}

bool ParsedOptions::is_on(std::string_view name) const {
  const std::string value = to_lower(value_of(name));
  return find(name) != nullptr && value != "0" && !value.starts_with('f');
}

Grammar::Grammar(std::string engine, Style style, std::string_view help)
    : engine_(std::move(engine)), style_(style) {
  // A description that runs on is indented further.
  constexpr std::size_t kDeepestOption = 8;
  for (const std::string& line : split(help, "\n")) {
    if (trim(line).starts_with('-') && line.find('-') <= kDeepestOption) read_line(trim(line));
  }
}

void Grammar::read_line(std::string_view line) {
  const std::size_t start = line.find("--");
  if (start == std::string_view::npos) return;
  const Words words = split(line.substr(start, line.find("  ", start) - start), " ");
  const std::size_t name_end = words[0].find_first_of("=[");
  const std::string spelling = words[0].substr(0, name_end);
  Rule rule{spelling.substr(2)};
  if (style_ == Style::kGetopt) {
    rule.may_have_value = name_end != std::string::npos;
    rule.count = rule.may_have_value && words[0][name_end] == '=' ? 1 : 0;
  } else if (style_ == Style::kCobra) {
    rule.count = words.size() > 1 && words[1].find("[=") == std::string::npos ? 1 : 0;
    rule.may_have_value = rule.count == 1;
  } else {
    while (rule.count + 1 < words.size() &&
           std::ranges::none_of(words[rule.count + 1], [](char c) { return c >= 'a' && c <= 'z'; }))
      ++rule.count;
  }
  const Rule& kept = rules_.emplace(spelling, rule).first->second;
  if (start > 0) rules_.emplace(line.substr(0, 2), kept);
}

const Grammar::Rule& Grammar::rule_for(const std::string& spelling) const {
  const auto rule = rules_.find(spelling);
  if (rule != rules_.end()) return rule->second;
  throw UnknownOption(concat("cannot tell whether ", engine_, "'s option ", spelling,
                             " takes a value. Spell it as `", engine_, " --help` does",
                             style_ == Style::kWords ? "" : ", or join its value to it with ="));
}

std::size_t Grammar::read_long(const std::string& word, std::vector<Option>& options) const {
  const std::size_t equals = word.find('=');
  const std::string spelling = concat(word.starts_with("--") ? "" : "-", word.substr(0, equals));
  if (equals != std::string::npos) {
    options.push_back({spelling.substr(2), {word.substr(equals + 1)}});
    return 0;
  }
  options.push_back({spelling.substr(2), {}});
  return rule_for(spelling).count;
}

std::size_t Grammar::read_short(const std::string& word, std::vector<Option>& options) const {
  for (std::size_t i = 1; i < word.size(); ++i) {
    const Rule& rule = rule_for({'-', word[i]});
    Option& option = options.emplace_back(Option{rule.name, {}});
    const std::string rest = word.substr(i + 1);
    if (rest.empty()) return rule.count;
    const bool has_equals = style_ == Style::kCobra && rest.size() > 1 && rest[0] == '=';
    if (!rule.may_have_value && !has_equals) continue;
    option.values.push_back(rest.substr(has_equals ? 1 : 0));
    break;
  }
  return 0;
}

ParsedOptions Grammar::parse(const Words& words, std::size_t start) const {
  ParsedOptions parsed;
  std::size_t at = start;
  while (at < words.size() && words[at].size() > 1 && words[at][0] == '-' && words[at] != "--") {
    const std::string& word = words[at++];
    const bool is_long = word.starts_with("--") || style_ == Style::kWords;
    std::size_t count =
        is_long ? read_long(word, parsed.options) : read_short(word, parsed.options);
    // MPICH takes both "-env NAME VALUE" and "-env NAME=VALUE".
    if (count == 2 && (word == "-env" || word == "-genv") && at < words.size() &&
        words[at].find('=') != std::string::npos)
      count = 1;
    for (; count > 0 && at < words.size(); --count)
      parsed.options.back().values.push_back(words[at++]);
  }
  parsed.end = at;
  parsed.operand = at < words.size() && words[at] == "--" ? at + 1 : at;
  return parsed;
}

std::string help_of(Words command, const Environment& environment) {
  command.emplace_back("--help");
  return output_of_program(command, environment).value_or("");
}

}  // namespace cudnn_shim::shimcheck
