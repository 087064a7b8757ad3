#include "shimcheck/compilers/call.h"

#include <iostream>

#include "shim/guard/children.h"
#include "shimcheck/commands.h"
#include "shimcheck/compilers/installed.h"
#include "support/command.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

std::optional<OptionValue> value_of_option(const std::vector<std::string>& words,
                                           std::size_t position,
                                           std::initializer_list<std::string_view> spellings) {
  const std::string& word = words[position];
  for (const std::string_view spelling : spellings) {
    if (word == spelling && position + 1 < words.size()) return OptionValue{words[position + 1], 2};
    if (word.starts_with(concat(spelling, "=")))
      return OptionValue{word.substr(spelling.size() + 1), 1};
  }
  return std::nullopt;
}

int compile(const std::vector<std::string>& words) {
  const std::optional<Version> toolkit = toolkit_of_compiler(words[0]);
  CompilerCall call{words[0],
                    toolkit.value_or(Version()),
                    {words.begin() + 1, words.end()},
                    Environment::current(),
                    {}};
  call.environment.set(kCompilingVariable, toolkit ? kAllCompilers : words[0]);
  call.settings = settings_with_errors(call.environment, {});
  const MemoryFile input;
  try {
    if (toolkit && Path(words[1]).filename() == "nvcc") fit_nvcc(call);
    if (toolkit && Path(words[1]).filename() == "ptxas") fit_ptxas(call, input);
  } catch (const BadFile& problem) {
    throw UsageError(concat("choosing a target for ", call.file, " ", problem.what()));
  }
  if (call.settings.log_level >= log::Level::kInfo && toolkit)
    std::cerr << "cudnn-shim: info: compiling with " << call.file.string() << ": "
              << join(call.words, " ") << '\n';
  const Command command(call.words, call.environment);
  execve(call.file.c_str(), command.argv(), command.envp());
  throw UsageError(concat("cannot start ", call.file), kNotStartable);
}

}  // namespace cudnn_shim::shimcheck
