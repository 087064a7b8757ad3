// srun and mpirun. Each task starts through shimcheck, so its plan is made on its own node.
#include <algorithm>
#include <iostream>

#include "shimcheck/containers/engines.h"
#include "shimcheck/programs.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

// Where srun's help is silent, or differs from its parser.
constexpr std::string_view kOptionsOfSrun =
    "--bcast[=x]\n--container=x\n-K, --kill-on-bad-exit[=x]\n-k, --no-kill[=x]\n--resv-ports[=x]\n"
    "--cpu-bind=x\n--cpu_bind=x\n--mem-bind=x\n--accel-bind=x\n--hint=x\n--x11[=x]\n--open-mode=x\n"
    "--network=x\n--prefer=x\n--test-only\n";

// Of Open MPI, MPICH and Intel MPI, whose help has no common form. By their numbers of values.
constexpr std::string_view kOptionsOfMpirun[] = {
    "allow-run-as-root oversubscribe nooversubscribe use-hwthread-cpus report-bindings tag-output "
    "timestamp-output merge-stderr-to-stdout display-map display-allocation nolocal pernode q "
    "quiet v "
    "verbose l prepend-rank genvall genvnone envall envnone print-rank-map bynode byslot",
    "n np c N npernode npersocket ppn perhost H host hosts hostfile machinefile f x wdir wd "
    "bind-to "
    "map-by rank-by rankfile rf prefix output output-filename timeout genvlist envlist launcher "
    "launcher-exec bootstrap iface cpu-set cpus-per-proc display tune stdin",
    "mca gmca prtemca pmixmca genv env"};

// What to put in among one part's options, and before its program.
struct Insertions {
  Words options;
  Words before_program;
};
using Rewriter = std::function<Insertions(const ParsedOptions&)>;

// A colon separates the parts of a job that has several programs.
Words rewrite_parts(const Crossing& crossing, const Grammar& grammar, const Rewriter& rewrite) {
  const Words& given = crossing.command();
  Words all{given.front()};
  for (auto start = given.begin() + 1;;) {
    const auto end = std::find(start, given.end(), ":");
    Words part(start, end);
    const ParsedOptions options = grammar.parse(part, 0);
    if (options.operand >= part.size() && end == given.end())
      throw UnknownOption("the command names no program");
    const Insertions added = rewrite(options);
    if (options.operand < part.size()) {
      // Both also look in the working directory.
      std::string& program = part[options.operand];
      if (added.options.empty() && find_program(program, crossing.environment).empty() &&
          access(program.c_str(), X_OK) == 0)
        program.insert(0, "./");
      part = with_inserted(part, options.operand, added.before_program);
    }
    part = with_inserted(part, options.end, added.options);
    all.insert(all.end(), part.begin(), part.end());
    if (end == given.end()) return all;
    all.push_back(*end);
    start = end + 1;
  }
}

std::nullopt_t go_by_variables(const Crossing& crossing, const UnknownOption& problem) {
  std::cerr << "shimcheck: warning: " << problem.what()
            << ". Tasks on other nodes get the shim only if " << crossing.engine()
            << " passes our variables on; to be sure, put `shimcheck run --` right "
               "before the program\n";
  return std::nullopt;
}

Insertions for_srun(const Crossing& crossing, const ParsedOptions& options) {
  if (options.find("container") != nullptr)
    throw UsageError(concat("nothing can be mounted into Slurm's OCI bundles. ", kInstallInside));
  if (options.find("multi-prog") != nullptr || options.find("bcast") != nullptr)
    throw UnknownOption("--multi-prog and --bcast hide the program");
  const std::string image =
      options.value_of("container-image") + options.value_of("container-name");
  if (image.empty()) return {{}, crossing.words_on_node()};
  const Passage passage = passage_into_enroot(crossing, image);
  // Only the last of these options reaches the node.
  Words mounts = split(options.find("container-mounts") != nullptr
                           ? options.value_of("container-mounts")
                           : crossing.environment.get("PYXIS_CONTAINER_MOUNTS"),
                       ",");
  for (const Mount& mount : passage.mounts()) mounts.push_back(mount.with_colons());
  return {{"--container-mounts=" + join(mounts, ",")}, passage.words()};
}

}  // namespace

std::optional<Words> rewrite_srun(const Crossing& crossing) {
  const Words& words = crossing.command();
  const Grammar grammar("srun", Grammar::Style::kGetopt,
                        concat(kOptionsOfSrun, help_of({words[0]}, crossing.environment)));
  try {
    return rewrite_parts(crossing, grammar, [&crossing](const ParsedOptions& options) {
      return for_srun(crossing, options);
    });
  } catch (const UnknownOption& problem) {
    if (std::ranges::any_of(
            words, [](const std::string& word) { return word.starts_with("--container-"); }))
      throw;
    return go_by_variables(crossing, problem);
  }
}

std::optional<Words> rewrite_mpirun(const Crossing& crossing) {
  std::string help;
  std::string values;
  for (const std::string_view names : kOptionsOfMpirun) {
    for (const std::string& name : split(names, " ")) help += concat("--", name, values, "\n");
    values += " X";
  }
  try {
    return rewrite_parts(crossing, Grammar(crossing.engine(), Grammar::Style::kWords, help),
                         [&crossing](const ParsedOptions& /*options*/) {
                           return Insertions{{}, crossing.words_on_node()};
                         });
  } catch (const UnknownOption& problem) {
    return go_by_variables(crossing, problem);
  }
}

}  // namespace cudnn_shim::shimcheck
