#include "support/command.h"

#include "support/text.h"

namespace cudnn_shim {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Command::Command(std::vector<std::string> arguments, const Environment& environment)
    : arguments_(std::move(arguments)) {
  for (const auto& [name, value] : environment.variables()) {
    variables_.push_back(concat(name, "=", value));
  }
  argv_ = null_terminated(arguments_);
  envp_ = null_terminated(variables_);
}

}  // namespace cudnn_shim
