// A real program's launches, each with all the memory that it can reach.
#pragma once

#include <array>
#include <map>

#include "capability/elf/binary_file.h"

namespace cudnn_shim::test {

// The gate lifts from each of these. The last is also the native code.
inline constexpr std::array kRecordedSources{75, 80, 86, 90};

struct LaunchShape {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned dynamic_shared_bytes;
};

struct RecordedKernel {
  std::string module;  // empty unless it was compiled at run time
  std::string name;

  friend auto operator<=>(const RecordedKernel&, const RecordedKernel&) = default;
};

struct RecordedLaunch {
  LaunchShape shape{};
  std::string memory;                     // the parameters, and then the allocations
  std::vector<std::uint64_t> parameters;  // their offsets in it
  std::vector<std::uint64_t> pointers;    // the offsets of the words that are offsets too
};

struct RecordPlace {
  Path file;
  std::uint64_t offset;
};

// Where a module that was compiled at run time is kept.
Path recorded_cubin(const Path& folder, const std::string& module, int architecture);

// Each process has a file of its own in the folder.
void append_launch(const Path& folder, const RecordedKernel& kernel, const RecordedLaunch& launch);
// It leaves out a record that was cut short.
std::map<RecordedKernel, std::vector<RecordPlace>> launches_in(const Path& folder);
RecordedLaunch read_launch(const RecordPlace& place);

}  // namespace cudnn_shim::test
