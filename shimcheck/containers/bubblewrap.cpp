// bwrap makes its mount points in whatever lies there, so ours must go into memory.
#include <algorithm>

#include "shimcheck/containers/engines.h"
#include "support/text.h"
#include "support/ways.h"

namespace cudnn_shim::shimcheck {
namespace {

// The sandbox's folders, as the options build them one after the other.
struct Sandbox {
  explicit Sandbox(const std::vector<Option>& options) {
    for (const auto& [name, values] : options) {
      const bool is_memory = name == "tmpfs" || name == "dev";
      const bool is_bound = name.find("bind") != std::string::npos || name.ends_with("overlay");
      if (values.empty() || !(is_memory || is_bound || name == "remount-ro" || name == "proc"))
        continue;
      const Path target = ("/" / Path(values.back()) / "").lexically_normal().parent_path();
      std::erase_if(in_memory,
                    [&target](const Path& folder) { return is_at_or_below(folder, target); });
      if (is_memory) in_memory.push_back(target);
      if (target != "/") {
        targets.push_back(target);
      } else if (name != "remount-ro") {
        root = is_bound ? values.front() : "";
      }
    }
  }

  // One that the program will not miss; empty if there is none.
  Path empty_folder() const {
    for (const Path folder : {"/mnt", "/media", "/srv", "/opt"}) {
      const Path source = root / folder.relative_path();
      std::error_code error;
      if (!root.empty() && is_directory(symlink_status(source, error)) && is_empty(source, error) &&
          std::ranges::none_of(
              targets, [&folder](const Path& each) { return is_at_or_below(each, folder); }))
        return folder;
    }
    return {};
  }

  Path root;
  std::vector<Path> in_memory{"/"};
  std::vector<Path> targets;
};

}  // namespace

Words rewrite_bubblewrap(const Crossing& crossing) {
  const Words& words = crossing.command();
  const ParsedOptions options =
      Grammar("bwrap", Grammar::Style::kWords, help_of({words[0]}, crossing.environment))
          .parse(words, 1);
  if (options.find("args") != nullptr || options.find("argv0") != nullptr)
    throw UsageError(
        "the shim cannot be passed through bwrap's --args or --argv0; write the options out");
  if (options.operand >= words.size()) throw UsageError("the command names no program");

  const Sandbox sandbox(options.options);
  Words added;
  if (sandbox.in_memory.empty()) {
    added = {"--tmpfs", sandbox.empty_folder()};
    if (added.back().empty())
      throw UsageError(
          "the sandbox has no place to mount the shim in; add --tmpfs /run to the options");
  }
  const Path folder = added.empty() ? sandbox.in_memory.front() : Path(added.back());
  std::error_code error;
  const Passage passage(crossing, concat("bwrap ", weakly_canonical(sandbox.root, error)),
                        folder / Path(Passage::kUsualPlace).relative_path());
  for (const Mount& mount : passage.mounts())
    added.insert(added.end(),
                 {mount.is_writable ? "--bind" : "--ro-bind", mount.source, mount.target});
  return with_inserted(with_inserted(words, options.operand, passage.words()), options.end, added);
}

}  // namespace cudnn_shim::shimcheck
