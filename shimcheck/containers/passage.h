// What crosses into a container or a job, so that the plan can be made there.
#pragma once

#include "shimcheck/containers/options.h"
#include "support/trust.h"

namespace cudnn_shim::shimcheck {

// What `run` was asked to do, with absolute paths in its settings.
struct Crossing {
  const RunOptions& options;
  const Environment& environment;

  const Words& command() const { return options.command; }
  std::string engine() const { return Path(command().front()).filename(); }
  // `shimcheck run ... --` for another node, which has the same files.
  Words words_on_node() const;
};

// Neither path has a character that any engine would need quoted.
struct Mount {
  Path source;
  Path target;
  bool is_writable = false;

  // As "source:target:ro".
  std::string with_colons() const;
};

class Passage {
 public:
  static constexpr const char* kUsualPlace = "/.shimcheck";

  // Containers with the same `identity` share a cache. No others do, since it holds code.
  Passage(const Crossing& crossing, const std::string& identity, Path place = kUsualPlace);

  const std::vector<Mount>& mounts() const { return mounts_; }
  // They go before the container's command.
  Words words() const;
  // The same for an engine whose command must stay: every program is then planned by the hook.
  Environment::Variables variables() const;

 private:
  Path mount(const Path& source, const Path& relative, bool is_writable = false);
  void mount_downloads(const Trust& trust);
  void mount_settings(const Settings& settings, const Trust& trust);
  void mount_cache(const std::string& identity);
  Path mount_named(const Path& path);

  const Crossing& crossing_;
  Path place_;
  Environment settings_;
  std::vector<Mount> mounts_;
};

// The variables that a process below such a mount needs, if it lacks them.
void note_mounted(const Path& place, Environment& environment);

Words with_inserted(Words words, std::size_t position, const Words& more);

}  // namespace cudnn_shim::shimcheck
