// Each pass by itself, on a few instructions.
#include <gmock/gmock.h>

#include "lift/lift.h"
#include "tests/harness/child.h"
#include "tests/lift/written_kernel.h"

namespace cudnn_shim::test {
namespace {

using testing::ContainsRegex;
using testing::Not;

// R0 is the thread, R2 and R3 a pointer, and P0 differs between lanes. P1 does not.
const std::string kStart = R"(S2R R0, SR_TID.X; MOV R2, c[0x0][0x160]; MOV R3, c[0x0][0x164]
  ISETP.GT.AND P0, PT, R0, 0x5, PT; ISETP.GT.AND P1, PT, R2, 0x5, PT;)";
const std::string kEnd = ";STG.E.SYS [R2], R0; EXIT;";

// The code starts at instruction 5.
std::string after(const char* pass, const std::string& code) {
  return WrittenKernel{kStart + code + kEnd}.lifted(pass);
}

TEST(LiftPasses, AreNamedInTheirOrder) {
  EXPECT_THAT(lift::names_of_passes(),
              testing::ElementsAre("translate", "convergence", "values", "inline", "simplify",
                                   "prune", "expand"));
}

TEST(LiftPasses, ValuesReplaceTheRegistersThatTranslationReadsAndWrites) {
  const std::string loop = "IADD3 R0, R0, -0x1, RZ; ISETP.NE.AND P0, PT, R0, RZ, PT; @P0 BRA >5";
  EXPECT_THAT(after("translate", loop), ContainsRegex("read %r[0-9]+, R0;.*write R0, "));
  EXPECT_THAT(after("values", loop), Not(ContainsRegex("read |write ")));
}

TEST(LiftPasses, SimplifyKeepsOnlyThePhisOfWhatALoopChanges) {
  const std::string loop = "IADD3 R0, R0, -0x1, RZ; ISETP.NE.AND P0, PT, R0, RZ, PT; @P0 BRA >5";
  // A phi is filled on each of two ways, and then read.
  EXPECT_EQ(occurrences(after("values", loop), "mov.b32 %r"), 3 * 3);
  EXPECT_EQ(occurrences(after("simplify", loop), "mov.b32 %r"), 3);
}

TEST(LiftPasses, SimplifyDropsAPathThatAConstantFromAnotherBlockRulesOut) {
  const std::string code =
      "PLOP3.LUT P2, PT, PT, PT, PT, 0x80, 0x0; @P0 BRA >8; IABS R0, R0; @P2 BRA >10; POPC R0, R0";
  EXPECT_THAT(after("values", code), HasSubstr("popc"));
  EXPECT_THAT(after("simplify", code), Not(HasSubstr("popc")));
}

TEST(LiftPasses, SimplifyFindsA64BitSumWhoseHalvesLieInTwoBlocks) {
  const std::string code =
      "IADD3 R2, P2, R2, R0, RZ; @P0 BRA >8; IABS R0, R0; IADD3.X R3, R3, RZ, RZ, P2, !PT";
  EXPECT_THAT(after("values", code), HasSubstr("add.carries"));
  EXPECT_THAT(after("simplify", code),
              testing::AllOf(HasSubstr("add.s64"), Not(HasSubstr("add.carries"))));
}

TEST(LiftPasses, InlineCopiesAShortSubroutineUnlessItsCallHasAGuard) {
  const std::string routine = kEnd + "$POPC R0, R0; RET.REL.NODEC R4 >0";
  const WrittenKernel plain{kStart + "MOV R4, 0x70; CALL.REL.NOINC >9" + routine};
  EXPECT_THAT(plain.lifted("values"), HasSubstr("call "));
  EXPECT_THAT(plain.lifted("inline"), Not(HasSubstr("call ")));
  EXPECT_THAT(plain.lifted("prune"), testing::AllOf(HasSubstr("popc"), Not(HasSubstr(".func"))));
  const WrittenKernel guarded{kStart + "MOV R4, 0x70; @P0 CALL.REL.NOINC >9" + routine};
  EXPECT_THAT(guarded.lifted("inline"), HasSubstr("call "));
}

TEST(LiftPasses, PruneTrimsWhatASubroutineTakesAndGives) {
  const WrittenKernel kernel{kStart + "MOV R4, 0x70; CALL.REL.NOINC >9" + kEnd +
                             "$BREV R5, R2; POPC R0, R0; ISETP.EQ.AND P1, PT, R0, RZ, PT; @P1 EXIT;"
                             "RET.REL.NODEC R4 >0"};
  EXPECT_THAT(kernel.lifted("simplify"),
              HasSubstr("outputs[12]) lifted_routine2(.param .b32 input0, .param .b32 input1)"));
  EXPECT_THAT(kernel.lifted("prune"), HasSubstr("outputs[4]) lifted_routine2(.param .b32 input0)"));
  EXPECT_THAT(kernel.lifted("prune"), Not(HasSubstr("brev")));
}

TEST(LiftPasses, ExpandSpellsOutACarryThatIsUsedByItself) {
  const std::string code = "IADD3 RZ, P2, R0, R2, RZ; SEL R0, R0, R2, P2";
  EXPECT_THAT(after("prune", code), HasSubstr("carry.0"));
  EXPECT_THAT(after("expand", code),
              testing::AllOf(HasSubstr("setp.lt.u32"), Not(HasSubstr("carry"))));
}

TEST(LiftPasses, GiveAnUnwrittenRegisterTheValueZero) {
  EXPECT_THAT(after("", "POPC R0, R9"), ContainsRegex("mov.b32 (%r[0-9]+), 0;\n  popc.b32"));
}

const std::string kShuffle = "*SHFL.BFLY PT, R0, R0, 0x1, 0x1f";
const std::string kOfWholeWarp = ", 1, 31, -1;";

TEST(LiftConvergence, ReplacesWhatTheMachineCodeSaysOfTheWarp) {
  const std::string code = "BSSY B0, >9; @P0 BRA >8; POPC R0, R0; BSYNC B0;" + kShuffle;
  EXPECT_THAT(after("translate", code), ContainsRegex("split.*rejoin.*members"));
  EXPECT_THAT(after("convergence", code), Not(ContainsRegex("split|rejoin|members")));
  EXPECT_THAT(after("", code), testing::AllOf(HasSubstr(kOfWholeWarp), Not(HasSubstr("ballot"))));
}

TEST(LiftConvergence, DividesTheWarpOnlyWhereItsLanesMayDisagree) {
  EXPECT_THAT(after("", "@P0 BRA >7;" + kShuffle + ";" + kShuffle),
              testing::AllOf(HasSubstr("ballot"), Not(HasSubstr(kOfWholeWarp))));
  EXPECT_THAT(after("", "@P1 BRA >7;" + kShuffle + ";" + kShuffle), Not(HasSubstr("ballot")));
  EXPECT_THAT(after("", "@P0 EXIT;" + kShuffle), HasSubstr(kOfWholeWarp));
}

TEST(LiftConvergence, DistrustsAConstantThatOnlySomeLanesHaveSet) {
  EXPECT_THAT(after("",
                    "BSSY B0, >9; @P0 BRA >8; PLOP3.LUT P1, PT, PT, PT, PT, 0x80, 0x0; BSYNC B0; "
                    "@P1 BRA >11;" +
                        kShuffle + ";" + kShuffle),
              HasSubstr("ballot"));
}

TEST(LiftConvergence, TakesTheMaskOfAWarpSync) {
  EXPECT_THAT(after("", "@P0 BRA >8; WARPSYNC 0xff;" + kShuffle), HasSubstr(", 1, 31, 255;"));
}

}  // namespace
}  // namespace cudnn_shim::test
