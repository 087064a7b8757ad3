// Apptainer's and Singularity's run and shell become an exec of what they would have started.
#include "shimcheck/containers/engines.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::string_view kUnlistedByApptainer = "--pwd x\n";

Words start_of(const std::string& verb, const ParsedOptions& options,
               const Environment& environment) {
  if (verb == "exec") return {};
  if (verb == "run") {
    const std::string app = options.value_of("app");
    return {app.empty() ? "/.singularity.d/runscript"
                        : concat("/scif/apps/", app, "/scif/runscript")};
  }
  for (const char* variable : {"APPTAINER_SHELL", "SINGULARITY_SHELL"}) {
    if (std::string shell = environment.get(variable); !shell.empty()) return {shell};
  }
  return {"/bin/sh", "-c", R"([ -x /bin/bash ] && exec /bin/bash --norc "$@"; exec /bin/sh "$@")",
          "sh"};
}

}  // namespace

Words rewrite_apptainer(const Crossing& crossing) {
  Words words = crossing.command();
  const auto parse = [&](const Words& command, std::size_t start) {
    return Grammar(crossing.engine(), Grammar::Style::kCobra,
                   concat(kUnlistedByApptainer, help_of(command, crossing.environment)))
        .parse(words, start);
  };
  const std::size_t place = parse({words[0]}, 1).operand;
  const std::string verb = place < words.size() ? words[place] : "";
  if (verb != "exec" && verb != "run" && verb != "shell")
    throw UsageError(
        concat("the shim gets only into `", crossing.engine(), " exec`, `run` and `shell`"));
  const ParsedOptions options = parse({words[0], verb}, place + 1);
  if (options.operand >= words.size()) throw UsageError("the command names no image");
  const std::string image = words[options.operand];
  if (image.starts_with("instance://"))
    throw UsageError(
        concat("nothing can be mounted into a running instance. Name its image instead. Or: ",
               kInstallInside));
  if (options.find("shell") != nullptr)
    throw UsageError("in place of `shell --shell PROGRAM IMAGE`, write `exec IMAGE PROGRAM`");
  if (options.is_on("writable"))
    throw UsageError("--writable would leave our mount points in the image; use --writable-tmpfs");

  std::error_code error;
  const Passage passage(crossing, std::filesystem::weakly_canonical(image, error));
  words[place] = "exec";
  words = with_inserted(words, options.operand + 1, start_of(verb, options, crossing.environment));
  words = with_inserted(words, options.operand + 1, passage.words());
  Words added;
  for (const Mount& mount : passage.mounts()) added.push_back("--bind=" + mount.with_colons());
  return with_inserted(words, options.end, added);
}

}  // namespace cudnn_shim::shimcheck
