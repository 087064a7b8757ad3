// `shimcheck env`: the variables of `run`, for places where no command can be put in front.
#include <iostream>

#include "shim/guard/children.h"
#include "shimcheck/layout.h"
#include "shimcheck/report.h"
#include "shimcheck/run/launch.h"
#include "shimcheck/run/links.h"
#include "shimcheck/run/wishes.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

bool is_list(const std::string& name) { return name.starts_with("LD_"); }

std::string escaped(const std::string& text, std::string_view special, char mark = '\\') {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += mark;
    result += c;
  }
  return result;
}

std::string line_for(const std::string& format, const std::string& name, const std::string& value) {
  const std::string rest = is_list(name) ? concat("${", name, ":+:$", name, "}") : "";
  if (format == "sh")
    return concat("export ", name, "=", shell_word(value),
                  rest.empty() ? "" : concat("\"", rest, "\""));
  if (format == "module")
    return concat(is_list(name) ? "prepend-path " : "setenv ", name, " \"",
                  escaped(value, "\\\"$[]{}"), "\"");
  if (value.find('\n') != std::string::npos)
    throw UsageError(
        concat(name, " has a line break, which a Dockerfile cannot hold; use another path"));
  return concat("ENV ", name, "=\"", escaped(value, "\\\"$"), rest, "\"");
}

}  // namespace

int print_variables(const Invocation& invocation, const EnvOptions& options) {
  RunOptions wishes;
  wishes.generations = options.generations;
  Environment environment = environment_for(invocation, wishes);
  environment.unset("LD_PRELOAD");
  environment.unset("LD_LIBRARY_PATH");
  // For a program that links nothing of NVIDIA's, so that no GPU is asked.
  Environment::Variables variables =
      launching_of({own_program()}, environment, spelled_for_loader(library_root(), environment),
                   settings_with_errors)
          .environment.variables();
  std::erase_if(variables, [](const auto& each) {
    const auto& [name, value] = each;
    return value.empty() || !(name == "LD_PRELOAD" || name == "LD_LIBRARY_PATH" ||
                              name.starts_with("CUDNN_SHIM_") || name == kNamedGenerationsVariable);
  });
  if (invocation.json) {
    print_json({{"schema", 1}, {"variables", variables}});
  } else if (options.format == "jupyter") {
    // It has no way to keep a list's old entries that also works where there are none.
    for (auto& [name, value] : variables) {
      const std::string old = is_list(name) ? invocation.environment.get(name) : "";
      value = escaped(old.empty() ? value : concat(value, ":", old), "$", '$');
    }
    print_json({{"env", variables}});
  } else {
    for (const auto& [name, value] : variables)
      std::cout << line_for(options.format, name, value) << '\n';
  }
  return kWorks;
}

}  // namespace cudnn_shim::shimcheck
