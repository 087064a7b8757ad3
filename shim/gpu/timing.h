// What CUDNN_SHIM_FAST needs to time work on the GPU, and to keep what it has learnt.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "support/record_store.h"
#include "symbols/driver.h"

namespace cudnn_shim {

class Stopwatch {
 public:
  explicit Stopwatch(Stream stream);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

  // The milliseconds of a run, which returns whether it worked. One that is far from `best` is
  // timed only roughly.
  std::optional<float> time(const std::function<bool()>& run, float best) const;

 private:
  std::optional<float> mean_of(int runs, const std::function<bool()>& run) const;

  const Driver& driver_;
  Stream stream_;
  std::array<void*, 2> events_{};
};

// There is one folder for each GPU, driver and backend.
class Timings {
 public:
  Timings();

  std::vector<int> read(const std::string& question) const { return store_.read(question); }
  void write(const std::string& question, const std::vector<int>& answer) const;

 private:
  RecordStore store_;
};

// Once for the process, before work that the user may take for a hang.
void announce_tuning();

}  // namespace cudnn_shim
