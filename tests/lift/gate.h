// The gate: a kernel runs twice from the same memory, as its source says and as it was lifted, and
// all bits must agree. Every kernel here has the parameters that kPrelude gives it.
#pragma once

#include <functional>

#include "lift/lift.h"
#include "tests/harness/devices.h"

namespace cudnn_shim::test {

struct Build {
  std::string toolkit;  // a folder of packaging/install-real-cudnn.sh
  int architecture;
  std::vector<std::string> options{};
};
void PrintTo(const Build& build, std::ostream* stream);

// One build for each source architecture, or with TEST_LIFT_ALL every toolkit for each.
std::vector<Build> builds_to_try();

// TEST_LIFT_PROGRAMS random kernels, others for each build.
std::vector<std::string> random_modules(const Build& build);

Path decoder_for_tests();

class LiftTest : public RealLibraryTest {
 protected:
  void SetUp() override;
};

// The kernels of some CUDA source, compiled and decoded.
class CompiledKernels {
 public:
  // kPrelude stands in front of the source. With "-rdc=true" it is linked too.
  CompiledKernels(const Build& build, const std::string& source);
  CompiledKernels(const CompiledKernels&) = delete;
  CompiledKernels& operator=(const CompiledKernels&) = delete;

  const std::string& source_ptx() const { return source_ptx_; }
  const std::string& cubin() const { return cubin_; }
  const lift::SourceModule& module() const { return *module_; }
  std::vector<std::string> names() const;
  // Throws lift::Refusal.
  std::string lifted(const std::string& name, std::string_view last_pass = {}) const;
  // From now on the lifter takes one piece of an instruction's text for another.
  void misread(const std::string& right, const std::string& wrong);

 private:
  std::string source_ptx_;
  std::string cubin_;
  std::optional<lift::SourceModule> module_;
  std::optional<lift::Listing> listing_;
  std::vector<std::string> decoded_;
};

// By NVIDIA's compiler of PTX. Throws with its log.
std::string assemble(const std::string& ptx, int architecture);
// The only kernel of a cubin.
std::string lift_again(const std::string& cubin);

// What a launch is given.
struct Trial {
  static constexpr unsigned kBlocks = 2;
  static constexpr unsigned kThreads = 96;
  static constexpr unsigned kDynamicSharedBytes = 2048;

  explicit Trial(std::uint64_t seed);
  std::vector<std::string> parameters(std::uint64_t inputs_address,
                                      std::uint64_t outputs_address) const;

  std::string inputs;   // three words for each thread: edge values, and random ones of each format
  std::string outputs;  // two for each thread
  std::string table;
};

// Runs one kernel of a module of PTX, and returns all that it has left behind.
using Runner = std::function<std::string(const std::string& kernel, const Trial& trial)>;
// `variables` is null for a source's own PTX.
using Load = Runner (*)(const std::string& ptx, const lift::Variables* variables);

Runner load_into_emulator(const std::string& ptx, const lift::Variables* variables);

// Empty if the two agree in every trial; otherwise the first difference or fault.
std::string difference_between(const Runner& expected, const Runner& found,
                               const std::string& kernel);
// A line for each kernel that is refused or differs.
std::string failures_of(const CompiledKernels& kernels, Load load);

// Makes one rule of the lifter after another misread its instruction. Returns those that the gate
// did not catch. A GPU need not show the faults that only allow a race.
enum class Races { kShow, kMayHide };
std::vector<std::string> planted_faults_that_pass(Load load, Races races);

// A number from the environment, for a longer run than CI has time for.
int scale_from(const char* variable, int usual);

}  // namespace cudnn_shim::test
