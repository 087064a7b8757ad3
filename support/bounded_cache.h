// A map that forgets what has not been used for longest, roughly. It is safe between threads.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

namespace cudnn_shim {

// When the young half is full it becomes the old one, so a hit costs no bookkeeping. A value that
// is in use outlives its entry.
template <class Key, class Value, class Hash = std::hash<Key>>
class BoundedCache {
 public:
  explicit BoundedCache(std::size_t most) : half_(most / 2) {}

  // A new value is made from its key, under the lock.
  std::shared_ptr<Value> operator[](const Key& key) {
    Map forgotten;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end()) return found->second;
    const auto earlier = old_.extract(key);
    std::shared_ptr<Value> value = earlier ? earlier.mapped() : std::make_shared<Value>(key);
    if (young_.size() >= half_) {
      forgotten.swap(old_);
      old_.swap(young_);
    }
    young_.emplace(key, value);
    return value;
  }

 private:
  using Map = std::unordered_map<Key, std::shared_ptr<Value>, Hash>;

  std::size_t half_;
  std::mutex mutex_;
  Map young_;
  Map old_;
};

}  // namespace cudnn_shim
