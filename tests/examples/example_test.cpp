#include "capability/elf/elf_file.h"
#include "tests/harness/devices.h"

namespace cudnn_shim::test {
namespace {

Path example() { return build_folder() / "examples/train_network/train_network"; }

double accuracy_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  const std::string label = "Validation accuracy: ";
  const size_t at = outcome.out.find(label);
  return at == std::string::npos ? 0 : std::stod(outcome.out.substr(at + label.size()));
}

Variables on_stand_in() {
  return {{"LD_LIBRARY_PATH", fake_driver_folder()}, {"CUDNN_SHIM_BACKEND", stand_in_folder()}};
}

TEST(Example, LinksToCudnn4AsAnOldBinaryDoes) {
  const ElfFile program(example());
  EXPECT_THAT(program.linkage().needed, testing::Contains("libcudnn.so.4"));
  EXPECT_TRUE(program.linkage().rpath.empty() && program.linkage().runpath.empty());
  for (const VersionNeed& need : program.version_needs()) EXPECT_NE(need.library, "libcudnn.so.4");
}

TEST(Example, TrainsOnTheStandInThroughShimcheck) {
  EXPECT_GE(accuracy_of(run_program({shimcheck_program(), "run", "--", example(), "--epochs", "4"},
                                    on_stand_in())),
            97);
}

TEST(Example, TrainsOnTheStandInByPreload) {
  Variables variables = on_stand_in();
  variables["LD_PRELOAD"] = shim_library(4);
  EXPECT_GE(accuracy_of(run_program({example(), "--epochs", "1"}, variables)), 90);
}

void expect_gate_to_open(const Variables& variables) {
  const Outcome refused =
      run_program({shimcheck_program(), "run", "--", example(), "--gate"}, variables);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("needs a GPU of compute capability 3.0 to 5.x"));
  EXPECT_GE(accuracy_of(run_program({shimcheck_program(), "run", "--report-cc", "5.2", "--",
                                     example(), "--gate", "--epochs", "1"},
                                    variables)),
            90);
}

TEST(Example, PassesItsGateOnlyUnderTheMask) { expect_gate_to_open(on_stand_in()); }

TEST(Example, NamesTheLineOfBadData) {
  const ScratchFolder scratch;
  const Path data = scratch.path() / "digits.csv";
  write_file(data, "\n1,2,three\n");
  const Outcome outcome =
      run_program({shimcheck_program(), "run", "--", example(), "--data", data});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("digits.csv:2: expected 64 pixels"));
}

using GpuExample = GpuTest;

TEST_F(GpuExample, PassesItsGateOnlyUnderTheMask) { expect_gate_to_open({}); }

TEST_F(GpuExample, TrainsThroughShimcheckAndByPreload) {
  const Variables backend = {{"CUDNN_SHIM_BACKEND", Environment::current().get("TEST_BACKEND")}};
  EXPECT_GE(accuracy_of(run_program({shimcheck_program(), "run", "--", example()}, backend)), 97);
  EXPECT_GE(accuracy_of(
                run_program({"env", "LD_PRELOAD=" + shim_library(4).string(), example()}, backend)),
            97);
}

}  // namespace
}  // namespace cudnn_shim::test
