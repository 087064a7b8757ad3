// `shimcheck run`: starts a program so that it reaches the shim.
#include <unistd.h>

#include <iostream>

#include "shim/guard/children.h"
#include "shimcheck/containers/engines.h"
#include "shimcheck/fetch/offer.h"
#include "shimcheck/layout.h"
#include "shimcheck/programs.h"
#include "shimcheck/report.h"
#include "shimcheck/run/launch.h"
#include "shimcheck/run/links.h"
#include "shimcheck/run/wishes.h"
#include "shimcheck/terminal.h"
#include "support/command.h"
#include "support/unseen_child.h"

namespace cudnn_shim::shimcheck {
namespace {

Environment::Variables changed_variables(const Launching& launching) {
  const Environment given = Environment::current();
  Environment::Variables changed = launching.environment.variables();
  std::erase_if(changed,
                [&given](const auto& each) { return each.second == given.get(each.first); });
  return changed;
}

void print_plan(const Json& report) {
  for (const Json& step : report["plan"]) {
    std::cout << text_of(step["name"]) << ": "
              << (step["shim"].is_null() ? text_of(step["file"])
                                         : "the shim " + text_of(step["shim"]))
              << (step["reason"].is_null() ? "" : ", since " + text_of(step["reason"])) << '\n';
  }
  std::cout << (report["plan"].empty() ? "Nothing that it links is replaced. " : "")
            << "What it opens or starts later is planned then. It would get these variables:\n";
  for (const auto& [variable, value] : report["variables"].items())
    std::cout << "  " << variable << '=' << shell_word(value.get<std::string>()) << '\n';
}

int print_launching(const Invocation& invocation, const Launching& launching) {
  Json report = start_report(probe_machine());
  report["plan"] = plan_to_json(launching.plan);
  report["variables"] = changed_variables(launching);
  print_report(invocation, report, print_plan);
  return kWorks;
}

// The GPU is not asked, since the plan is made elsewhere.
int print_command(const Invocation& invocation, const std::vector<std::string>& words) {
  Json report = start_report({});
  report["plan"] = Json::array();
  report["variables"] = Json::object();
  report["arguments"] = words;
  print_report(invocation, report, [](const Json& made) {
    std::vector<std::string> quoted;
    for (const Json& word : made["arguments"]) quoted.push_back(shell_word(word));
    std::cout << join(quoted, " ") << '\n';
  });
  return kWorks;
}

}  // namespace

int run(const Invocation& invocation, const RunOptions& options) {
  if (options.command.empty())
    throw UsageError("run needs a program: shimcheck run [flags] -- PROGRAM ARGS");
  if (invocation.json && !options.dry_run) throw UsageError("run takes --json only with --dry-run");
  // Trust reads it from this process.
  if (!options.mounted.empty()) setenv(kMountedVariable, options.mounted.c_str(), 1);
  const Environment environment = environment_for(invocation, options);
  std::vector<std::string> words = options.command;
  words.front() = find_program(words.front(), environment);
  if (words.front().empty())
    throw UsageError(concat("cannot find ", options.command.front(), " on PATH; give its path"),
                     kNoSuchProgram);
  if (is_on_noexec_mount(library_root()))
    throw UsageError(concat(library_root(), " ", kNoexecFault, "; install cudnn-shim elsewhere"));

  const auto cannot_start = [&words] {
    const int error = errno;
    return UsageError(
        concat("cannot start ", words.front(), ": ", std::generic_category().message(error),
               "; check its path and that it is executable"),
        error == ENOENT ? kNoSuchProgram : kNotStartable);
  };
  if (access(words.front().c_str(), X_OK) != 0) throw cannot_start();
  if (const auto rewritten = rewritten_for_engine({options, environment})) {
    if (options.dry_run) return print_command(invocation, *rewritten);
    const Command command(*rewritten, Environment::current());
    execve(words.front().c_str(), command.argv(), command.envp());
    throw cannot_start();
  }
  if (!options.dry_run && options.mounted.empty()) offer_to_fetch(invocation, words.front());
  const Path root = spelled_for_loader(library_root(), environment);
  const Launching launching = launching_of(words, environment, root, checked_settings);
  if (options.dry_run) return print_launching(invocation, launching);
  const Command command(options.command, launching.environment);
  execvpe(words.front().c_str(), command.argv(), command.envp());
  throw cannot_start();
}

int plan_child(const Path& self, const std::vector<std::string>& command) {
  // The hook has come here from its own folder, by "../../bin".
  const Path root = self.parent_path().parent_path().parent_path().parent_path();
  std::string answer;
  try {
    for (const auto& [variable, value] : changed_variables(
             launching_of(command, Environment::current(), root, settings_with_errors)))
      answer += concat(variable, "=", value) + '\0';
  } catch (const UsageError& refusal) {
    answer = kRefusalMark + std::string(refusal.what()) + '\0';
  }
  answer += '\0';
  return write(kAnswerDescriptor, answer.data(), answer.size()) > 0 ? kWorks : kWrongUsage;
}

}  // namespace cudnn_shim::shimcheck
