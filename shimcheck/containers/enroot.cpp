// enroot start. Its command goes to a script of the image's, so we come in by variables.
#include "shimcheck/containers/engines.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

// That folder is in memory, so the mount points do not stay in the container's files.
Passage passage_into_enroot(const Crossing& crossing, const std::string& container) {
  return {crossing, "enroot " + container, "/var/run/shimcheck"};
}

Words rewrite_enroot(const Crossing& crossing) {
  constexpr std::string_view kOptions =
      "-c, --conf=x\n-e, --env=x\n-m, --mount=x\n--rc=x\n-r, --root\n-w, "
      "--rw\n--net\n--pid\n--ipc\n--uts";
  const Words& words = crossing.command();
  if (words.size() < 2 || words[1] != "start")
    throw UsageError("the shim gets only into `enroot start`");
  const ParsedOptions options =
      Grammar("enroot", Grammar::Style::kGetopt, kOptions).parse(words, 2);
  if (options.operand >= words.size()) throw UsageError("the command names no container");

  const Passage passage = passage_into_enroot(crossing, words[options.operand]);
  Words added;
  for (const Mount& mount : passage.mounts())
    added.push_back(concat("--mount=", mount.source, ":", mount.target,
                           ":none:x-create=auto,rbind,", mount.is_writable ? "rw" : "ro"));
  Environment::Variables variables = passage.variables();
  for (const Option& option : options.options) {
    if (option.name != "env" || option.values.empty()) continue;
    const std::string& given = option.values.front();
    const std::string name = given.substr(0, given.find('='));
    const std::string value =
        name == given ? crossing.environment.get(name) : given.substr(name.size() + 1);
    if (name == "LD_PRELOAD") variables[name] += ":" + value;
    if (name == "CUDA_CACHE_PATH") variables.erase(name);
  }
  for (const auto& [name, value] : variables) added.push_back(concat("--env=", name, "=", value));
  return with_inserted(words, options.end, added);
}

}  // namespace cudnn_shim::shimcheck
