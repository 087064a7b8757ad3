#include "shim/jit/resident_decoder.h"

#include <map>
#include <random>

#include "capability/lifting/resident_decoder.h"
#include "lift/listing.h"
#include "shim/jit/gpu.h"
#include "support/command.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"
#include "support/text.h"
#include "support/unseen_child.h"

namespace cudnn_shim::jit {
namespace {

constexpr int kLongestStaySeconds = 600;

// A forked child has no thread that would see its parent's decoder end.
using Key = std::pair<pid_t, int>;
// Under the ForkSafeLock.
constinit Once<std::map<Key, std::string>> names;

void watch(const Key& key, const std::vector<std::string>& words, const Environment& environment) {
  const auto start = std::chrono::steady_clock::now();
  const Command command(words, environment);
  run_unseen_apart(command.argv(), command.envp(), kLongestStaySeconds);
  const bool has_stayed = std::chrono::steady_clock::now() - start >=
                          std::chrono::seconds(resident_decoder::kIdleSeconds);
  const ForkSafeLock lock;
  // One that cannot stay is not started again.
  names.peek()->at(key).clear();
  if (has_stayed) names.peek()->erase(key);
}

}  // namespace

std::string resident_decoder_for(int architecture, const Path& decoder, const Path& hook) {
  if (!can_run_unseen_apart()) return {};
  std::map<Key, std::string>& known = names.get([] { return std::map<Key, std::string>(); });
  const Key key{getpid(), architecture};
  std::random_device random;
  std::string name = concat(resident_decoder::kStartOfName, random(), "-", random());
  std::vector<std::string> words = lift::decoder_arguments(architecture);
  words.insert(words.begin(), decoder);
  words.push_back(name);
  // LD_PRELOAD cannot hold a space.
  const Environment environment(
      {{"LD_LIBRARY_PATH", hook.parent_path()}, {"LD_PRELOAD", hook.filename()}});
  {
    const ForkSafeLock lock;
    if (!known.emplace(key, name).second) return known[key];
  }
  std::jthread watcher =
      quiet_thread([=](const std::stop_token& /*stop*/) { watch(key, words, environment); });
  if (watcher.joinable()) watcher.detach();
  return name;
}

}  // namespace cudnn_shim::jit
