// Whatever a program could reach through a real file, it reaches through that file's shim.
#include "capability/elf/elf_file.h"
#include "symbols/table.h"
#include "tests/harness/devices.h"

namespace cudnn_shim::test {
namespace {

using RealDependencies = RealLibraryTest;

TEST_F(RealDependencies, OfTheSameLibraryAreExportedByEachShim) {
  const std::pair<Generation, const char*> releases[] = {
      {of_cudnn(8), "8.9.7"},         {of_cudnn(9), "9.10.2"},    {of_cudnn(9), "9.19.0"},
      {of_cublas(101), "cublas10.2"}, {of_cublas(110), "cuda11"}, {of_cublas(120), "cuda12"}};
  for (const auto& [generation, release] : releases) {
    const Path folder = real_cudnn_folder(release);
    const std::vector<std::string> sonames = generation.sonames();
    std::size_t held = 0;
    for (const std::string& soname : sonames) {
      const ElfFile ours(shim_folder(generation) / soname);
      for (const std::string& needed : ElfFile(folder / soname).linkage().needed) {
        if (std::count(sonames.begin(), sonames.end(), needed) == 0) continue;
        const ElfFile real(folder / needed);
        for (const FunctionRow& row : table_of(*generation.library).rows) {
          if (!row.exists_in(generation.number) || !real.exports(row.name)) continue;
          EXPECT_TRUE(ours.exports(row.name)) << soname << " lacks " << row.name;
          ++held;
        }
      }
    }
    EXPECT_GT(held, 10U) << release;
  }
}

}  // namespace
}  // namespace cudnn_shim::test
