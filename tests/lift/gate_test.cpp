// The gate in the emulator. gpu_test.cpp has it on a GPU.
#include "tests/lift/gate.h"

#include "support/text.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test {
namespace {

std::string failure_after_compiling(const std::string& ptx, const Runner& expected,
                                    const std::string& name) {
  try {
    const std::string cubin = assemble(ptx, 90);
    const lift::Variables variables = lift::SourceModule(cubin).variables();
    return difference_between(expected, load_into_emulator(lift_again(cubin), &variables), name);
  } catch (const lift::Refusal& refusal) {
    return concat("refused for ", refusal.what(), " at ", refusal.place);
  }
}

class LiftGate : public LiftTest, public testing::WithParamInterface<Build> {
 protected:
  static std::string failures_in(const std::string& source, const Build& build = GetParam()) {
    return failures_of(CompiledKernels(build, source), load_into_emulator);
  }
};
INSTANTIATE_TEST_SUITE_P(From, LiftGate, testing::ValuesIn(builds_to_try()),
                         testing::PrintToStringParamName());

TEST_P(LiftGate, KeepsEachInstruction) {
  EXPECT_EQ(failures_in(instruction_kernels(GetParam().architecture)), "");
}

TEST_P(LiftGate, KeepsEachFeature) {
  EXPECT_EQ(failures_in(feature_kernels() + modelled_kernels()), "");
}

// These make the compiler spill, keep its calls apart, or leave everything as it is.
TEST_P(LiftGate, KeepsEachFeatureUnderOtherOptions) {
  const std::vector<std::string> options{"-maxrregcount=24", "-rdc=true", "-Xptxas=-O0",
                                         "-Xptxas=-O1", "-ftz=true"};
  for (std::size_t i = 0; i < options.size(); ++i) {
    Build build = GetParam();
    if (scale_from("TEST_LIFT_ALL", 0) == 0 &&
        build.architecture != builds_to_try()[i].architecture)
      continue;
    // The linker is older than that compiler.
    if (options[i] == "-rdc=true" && build.toolkit == "9.19.0") continue;
    build.options = {options[i]};
    EXPECT_EQ(failures_in(feature_kernels(), build), "") << options[i];
  }
}

TEST_P(LiftGate, KeepsRandomPrograms) {
  for (const std::string& source : random_modules(GetParam())) EXPECT_EQ(failures_in(source), "");
}

// What NVIDIA's compiler makes of the lifted PTX is lifted again, so that its mistakes show too.
TEST_P(LiftGate, GivesPtxThatCompilesRightly) {
  const bool tries_all = scale_from("TEST_LIFT_ALL", 0) != 0;
  std::vector<std::string> sources = random_modules(GetParam());
  if (tries_all)
    sources.push_back(feature_kernels() + instruction_kernels(GetParam().architecture));
  for (const std::string& source : sources) {
    const CompiledKernels kernels(GetParam(), source);
    const Runner expected = load_into_emulator(kernels.source_ptx(), nullptr);
    std::vector<std::string> names = kernels.names();
    if (!tries_all) names.resize(2);
    for (const std::string& name : names) {
      const std::string ptx = kernels.lifted(name);
      EXPECT_NO_THROW(assemble(ptx, 120)) << name;
      if (ptx.find(lift::kVariablesPointer) != std::string::npos) continue;
      EXPECT_EQ(failure_after_compiling(ptx, expected, name), "") << name;
    }
  }
}

TEST_F(LiftTest, GivesPtxThatCompilesForEachFeature) {
  for (const Build& build : {Build{"cuda11", 75}, Build{"9.19.0", 90}}) {
    const CompiledKernels kernels(build, feature_kernels() + modelled_kernels());
    for (const std::string& name : kernels.names())
      EXPECT_NO_THROW(assemble(kernels.lifted(name), 120)) << name;
  }
}

TEST_F(LiftTest, RefusesCodeThatKeepsPascalsScheduling) {
  const std::string cubin =
      assemble(".version 6.0\n.target sm_60\n.address_size 64\n.entry k() { ret; }", 75);
  EXPECT_THAT([&cubin] { lift_again(cubin); },
              testing::ThrowsMessage<lift::Refusal>(HasSubstr("Pascal's scheduling")));
}

// ptxas 12.9 and 13.0 test an unrelated register before this loop. That takes one register, here n,
// which is set on both ways into a join and again in a loop behind it.
TEST_F(LiftTest, CatchesTheCompilerAtMiscompilingARegisterThatServesTwoJoins) {
  const std::string ptx = R"(.version 8.0
    .target sm_90
    .address_size 64
    .visible .entry k(.param .b64 in, .param .b64 out, .param .b8 tag, .param .align 8 .b8 table[96]) {
      .reg .b32 r<9>, n; .reg .b64 d<4>; .reg .pred p<6>, any;
      mov.b32 r0, %tid.x; ld.param.b32 r1, [table+8];
      mov.b32 r3, %ctaid.y; mad.lo.s32 r2, r3, r1, r0; cvt.u64.u32 d0, r2;
      ld.param.b64 d1, [in]; add.s64 d1, d1, d0; ld.global.u8 r4, [d1];
      ld.param.u8 r3, [tag]; setp.ne.s32 p0, r3, 0; selp.b32 r5, 1, 0, p0;
      mov.pred any, 0; setp.eq.s32 p1, r1, 0; @p1 bra END;
      mov.b32 n, %ntid.x; setp.gt.s32 p2, n, 32; @!p2 bra JOIN; mov.b32 n, 32;
      JOIN: setp.ge.s32 p4, n, 2; @!p4 bra END;
      LOOP: shr.s32 r6, n, 1; setp.gt.s32 p3, n, 3; mov.b32 n, r6;
      shfl.sync.down.b32 r4, r4, r6, 31, -1; setp.ne.s32 p5, r4, 0; selp.b32 r7, 1, 0, p5;
      lop3.b32 r8, r5, 255, r7, 200; setp.ne.b32 any, r8, 0; @p3 bra LOOP;
      END: selp.b32 r8, 1, 0, any; ld.param.b64 d2, [out]; add.s64 d2, d2, d0; st.global.u8 [d2], r8;
      ret;
    })";
  EXPECT_THAT(failure_after_compiling(ptx, load_into_emulator(ptx, nullptr), "k"),
              testing::AnyOf(HasSubstr(" gives "), HasSubstr("the lifted kernel has a deadlock")));
}

// So lifted code has a register for each join, which only carries a value there and is read once.
// A guarded instruction's result is set twice too, but for that one join alone.
TEST_F(LiftTest, NeverLetsARegisterServeTwoJoins) {
  const Build build{"cuda11", 75};
  const CompiledKernels kernels(build, feature_kernels() + random_modules(build)[0]);
  std::size_t joins = 0;
  for (const std::string& name : kernels.names()) {
    const std::string ptx = kernels.lifted(name);
    std::map<std::string, std::vector<std::size_t>> blocks_setting;
    std::map<std::string, int> reads;
    std::size_t block = 0;
    for (const std::string& line : split(ptx.substr(ptx.find(".entry")), "\n")) {
      std::vector<std::string> words = split(line, " ,;{}[]|+!@");
      if (line.starts_with("$L") || line.find("bra $L") != std::string::npos) ++block;
      if (!words.empty() && words[0].starts_with('%')) {
        ++reads[words[0]];
        words.erase(words.begin());
      }
      if (words.size() < 3 || words[0].starts_with('.')) continue;
      const bool sets =
          line.find(words[0] + " " + words[1]) != std::string::npos && !words[0].starts_with("bar");
      if (sets) blocks_setting[words[1]].push_back(block);
      for (std::size_t i = sets ? 2 : 1; i < words.size(); ++i) ++reads[words[i]];
    }
    for (const auto& [register_name, blocks] : blocks_setting) {
      if (register_name[0] != '%' || blocks.front() == blocks.back()) continue;
      ++joins;
      EXPECT_EQ(reads[register_name], 1) << register_name << " in " << name;
    }
  }
  EXPECT_GT(joins, 100);
}

TEST_F(LiftTest, FailsTheGateForEachPlantedFault) {
  EXPECT_THAT(planted_faults_that_pass(load_into_emulator, Races::kShow), testing::IsEmpty());
}

}  // namespace
}  // namespace cudnn_shim::test
