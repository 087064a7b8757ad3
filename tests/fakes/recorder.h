// What a test sees of a fake backend, and how it scripts one. The fakes find the recorder in the
// test program by name; in any other program there is none.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <mutex>
#include <vector>

#include "symbols/function_id.h"
#include "symbols/types.h"

namespace cudnn_shim::test {

// Any argument's bits.
template <class T>
uint64_t bits_of(T value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, uint64_t>>(value);
}

struct RecordedCall {
  FunctionId id;
  std::vector<uint64_t> arguments;

  template <class T>
  T argument(size_t index) const {
    return std::bit_cast<T>(
        static_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, uint64_t>>(
            arguments.at(index)));
  }
};

struct Recorder {
  // Gives the call's status in the backend's own numbering, in place of the model.
  using Script = std::function<int(const RecordedCall&)>;

  std::vector<RecordedCall> calls_to(FunctionId id) const {
    std::vector<RecordedCall> found;
    for (const RecordedCall& call : calls) {
      if (call.id == id) found.push_back(call);
    }
    return found;
  }

  void on(FunctionId id, Script script) { scripts[static_cast<size_t>(id)] = std::move(script); }

  std::mutex mutex;
  std::vector<RecordedCall> calls;
  std::array<Script, kFunctionCount> scripts;
};

extern "C" [[gnu::visibility("default")]] Recorder* fake_cudnn_recorder();

inline Recorder& recorder() { return *fake_cudnn_recorder(); }

}  // namespace cudnn_shim::test
