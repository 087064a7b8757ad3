// Process-wide state, made on first use without a lock and never destroyed.
#pragma once

#include <atomic>
#include <memory>

namespace cudnn_shim {

// A function-local static would hold its guard across dlopen and deadlock against a plug-in's
// constructor, and its destructor would run before the host's atexit handlers. Here racing threads
// each make a value, and all of them use the first one to be published.
template <class T>
class Once {
 public:
  constexpr Once() = default;

  T* peek() const { return value_.load(std::memory_order_acquire); }

  // `on_first` runs once in the process, for the value that won: the place for messages.
  template <class Make, class OnFirst>
  T& get(Make make, OnFirst on_first) {
    T* published = peek();
    if (published != nullptr) return *published;
    std::unique_ptr<T> made(new T(make()));  // NOLINT(modernize-make-unique): T may be immovable
    if (!value_.compare_exchange_strong(published, made.get(), std::memory_order_acq_rel)) {
      return *published;
    }
    T& winner = *made.release();
    on_first(winner);
    return winner;
  }

  template <class Make>
  T& get(Make make) {
    return get(make, [](const T&) {});
  }

 private:
  std::atomic<T*> value_{nullptr};
};

}  // namespace cudnn_shim
