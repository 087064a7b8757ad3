// Runs one kernel's recorded launches from the same memory, as native and as lifted code.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/lift/gpu_module.h"
#include "tests/lift/real/recording.h"

namespace cudnn_shim::test {

// Everything here throws std::runtime_error, after which the context may be lost.
class Comparison {
 public:
  // It runs the native kernel.
  Comparison(const std::vector<RecordPlace>& places, void* native);

  // Its "verdict", and what supports that.
  nlohmann::json judge(void* lifted, const std::string& ptx, int source);
  // Of the first launch, at best.
  double microseconds(void* kernel);
  // The share of the kernel's basic blocks that some thread reaches.
  double coverage(const std::string& name, const std::string& ptx,
                  const lift::Variables& variables);

 private:
  bool agrees_on_single_terms(void* lifted, const std::vector<std::size_t>& launches);
  std::pair<std::size_t, std::size_t> array_of(std::size_t launch, std::size_t pointer,
                                               const std::string& memory) const;
  std::string run(void* kernel);
  void start(void* kernel, std::size_t launch);
  std::string_view part_of(const std::string& memory, std::size_t launch) const;

  void* native_;
  std::vector<RecordedLaunch> launches_;  // without their memory
  std::vector<std::size_t> starts_;       // of each one's, and then its end
  std::optional<GpuMemory> memory_;
  std::string before_;
  std::string expected_;
};

}  // namespace cudnn_shim::test
