#include "tests/lift/real/recording.h"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include "support/text.h"

namespace cudnn_shim::test {
namespace {

constexpr std::string_view kLaunchFiles = "launches-";

// A record is a row of fields, each behind its size.
enum Field { kModule, kName, kShape, kParameters, kPointers, kMemory, kFields };
using Sizes = std::array<std::uint64_t, kFields>;

template <class T>
std::string_view view_of(const T* values, std::size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

std::uint64_t start_of(Field field, const Sizes& sizes) {
  std::uint64_t start = sizeof(Sizes);
  for (int i = 0; i < field; ++i) start += sizes[i];
  return start;
}

}  // namespace

Path recorded_cubin(const Path& folder, const std::string& module, int architecture) {
  return folder / concat(module, "-", architecture, ".cubin");
}

void append_launch(const Path& folder, const RecordedKernel& kernel, const RecordedLaunch& launch) {
  const std::string_view fields[] = {kernel.module,
                                     kernel.name,
                                     view_of(&launch.shape, 1),
                                     view_of(launch.parameters.data(), launch.parameters.size()),
                                     view_of(launch.pointers.data(), launch.pointers.size()),
                                     launch.memory};
  Sizes sizes{};
  for (int i = 0; i < kFields; ++i) sizes[i] = fields[i].size();
  std::ofstream file(folder / concat(kLaunchFiles, getpid()), std::ios::app);
  file << view_of(&sizes, 1);
  for (const std::string_view field : fields) file << field;
}

std::map<RecordedKernel, std::vector<RecordPlace>> launches_in(const Path& folder) {
  std::map<RecordedKernel, std::vector<RecordPlace>> launches;
  for (const std::string& name : names_in(folder, kLaunchFiles)) {
    const BinaryFile file(folder / name);
    for (std::uint64_t at = 0; file.holds(at, sizeof(Sizes));) {
      const auto sizes = file.read<Sizes>(at);
      if (!file.holds(at, start_of(kFields, sizes))) break;
      const auto text = [&](Field field) {
        return file.read_bytes(at + start_of(field, sizes), sizes[field]);
      };
      launches[{text(kModule), text(kName)}].push_back({folder / name, at});
      at += start_of(kFields, sizes);
    }
  }
  return launches;
}

RecordedLaunch read_launch(const RecordPlace& place) {
  const BinaryFile file(place.file);
  const auto sizes = file.read<Sizes>(place.offset);
  const auto at = [&](Field field) { return place.offset + start_of(field, sizes); };
  return {file.read<LaunchShape>(at(kShape)), file.read_bytes(at(kMemory), sizes[kMemory]),
          file.read_array<std::uint64_t>(at(kParameters), sizes[kParameters]),
          file.read_array<std::uint64_t>(at(kPointers), sizes[kPointers])};
}

}  // namespace cudnn_shim::test
