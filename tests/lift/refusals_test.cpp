// What the lifter does not know, it refuses by name.
#include <gmock/gmock.h>

#include "capability/lifting/own_modules.h"
#include "lift/lift.h"
#include "support/text.h"
#include "symbols/curand/library.h"
#include "tests/harness/child.h"
#include "tests/lift/written_kernel.h"

namespace cudnn_shim::test {
namespace {

std::string refusal_of(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const lift::Refusal& refusal) {
    return concat(refusal.what(), " | ", refusal.place);
  }
  return "none";
}

std::string refusal_of(const WrittenKernel& kernel) {
  return refusal_of([&kernel] { kernel.lifted(); });
}

TEST(LiftRefusals, NameTheReasonTheOffsetAndTheInstruction) {
  const std::pair<std::string, std::string> cases[] = {
      {"HGMMA R0, R2, R4", "the opcode HGMMA"},
      {"FADD.NEW R0, R0, R0", "the modifier NEW of FADD"},
      {"FADD.RM.RP R0, R0, R0", "the modifier RP of FADD"},
      {"FADD R0, R0, R0, R0", "a further operand of FADD"},
      {"FADD R0, R0", "an unknown form of FADD"},
      {"FADD R0, R0.H1, R0", "an unknown form of FADD"},
      {"POPC R0, |R0|", "an unknown form of POPC"},
      {"POPC R0, R255", "an unknown form of POPC"},
      {"HADD2 R0, R0.H0_NH1, R0", "the selector H0_NH1 of halves"},
      {"F2I.TRUNC R0, R0", "a conversion that treats NaN unlike PTX"},
      {"S2R R0, SR_PM0", "the special register SR_PM0"},
      {"MOV R0, c[0x0][0x50]", "word 20 of the driver's constants"},
      {"MOV R0, c[0x0][0x180]", "a read behind the parameters"},
      {"MOV R0, c[0x7][0x0]", "constant bank 7"},
      {"LDG.SYS R0, [R2]", "a global address of 32 bits"},
      {"LDG.E.128.SYS R254, [R2]", "a register past the last"},
      {"MUFU.SIN R0, R0", "a sine of an angle in turns"},
      {"BRX R0 -0x20", "an indirect branch whose targets are unknown"},
      {"CALL.ABS.NOINC 0x0", "a call of a fixed address"},
      {"BRA 0x7000", "a branch out of the code"},
  };
  for (const auto& [instruction, reason] : cases)
    EXPECT_EQ(refusal_of({concat("S2R R0, SR_TID.X;", instruction, "; STS [RZ], R0; EXIT")}),
              concat(reason, " | 0x10: ", instruction));
}

TEST(LiftRefusals, IncludeARelocationThatNothingUses) {
  EXPECT_EQ(refusal_of({.code = "MOV R0, 0x0; EXIT", .relocations = {{0, 99}}}),
            "a relocation of type 99 | 0x0: MOV R0, 0x0");
  EXPECT_THAT(refusal_of({.code = "IADD3 R0, R0, 0x0, RZ; EXIT", .relocations = {{0, 56}}}),
              HasSubstr("a relocation of type 56"));
}

TEST(LiftRefusals, IncludeACollectiveBehindARegionThatLanesBreakOutOf) {
  const std::string start =
      "S2R R0, SR_TID.X; ISETP.GT.AND P0, PT, R0, 0x5, PT; BSSY B0, >7; @P0 BRA >6;";
  const std::string end = "; POPC R0, R0; BSYNC B0; *SHFL.UP PT, R0, R0, 0x1, RZ; EXIT";
  EXPECT_EQ(refusal_of({start + "NOP" + end}), "none");
  EXPECT_THAT(refusal_of({start + "BREAK B0" + end}),
              HasSubstr("a collective whose lanes cannot be established | 0x70: SHFL.UP"));
}

TEST(LiftRefusals, IncludeCallsThatDoNotSimplyReturn) {
  EXPECT_THAT(refusal_of({"MOV R4, 0x20; CALL.REL.NOINC >3; EXIT; $MOV R4, 0x50; CALL.REL.NOINC "
                          ">3; RET.REL.NODEC R4 >0"}),
              HasSubstr("recursion | 0x40"));
  EXPECT_THAT(refusal_of({"MOV R4, 0x0; CALL.REL.NOINC >3; EXIT; $RET.REL.NODEC R4 >0"}),
              HasSubstr("a call that returns elsewhere"));
  EXPECT_THAT(refusal_of({"RET.REL.NODEC R4 >0"}), HasSubstr("a return to somewhere else"));
}

TEST(LiftRefusals, IncludeOtherArchitecturesAndNamesThatWouldChangeThePtx) {
  for (const int architecture : {61, 100})
    EXPECT_EQ(refusal_of({"EXIT", architecture}),
              concat("machine code for sm_", architecture, " | "));
  EXPECT_THAT(refusal_of({"EXIT", 75, "k(){}"}), HasSubstr("a name that PTX cannot hold"));
}

TEST(LiftRefusals, IncludeADecoderThatPrintsAnythingUnexpected) {
  const WrittenKernel kernel{"NOP; EXIT"};
  const auto refusal_with = [&kernel](const std::string& old_text, const std::string& new_text) {
    const std::string image = kernel.cubin();
    const lift::SourceModule module(image);
    lift::Listing listing(75);
    module.add_code_to(listing, module.kernels());
    std::string output = kernel.listing();
    output.replace(output.find(old_text), old_text.size(), new_text);
    return refusal_of([&] { listing.take_output(output); });
  };
  EXPECT_EQ(refusal_with("R6, RZ", "R6.reuse, RZ"), "none");
  const std::pair<const char*, const char*> changes[] = {
      {"SR_TID.X", "SR_TID_X"}, {"BRA 0x10", "BRA 0x0"},    {"/*70*/ NOP ;\n", ""},
      {"/*70*/", "/*80*/"},     {"/*70*/", "note\n/*70*/"}, {"EXIT ;", "EXI"}};
  for (const auto& [old_text, new_text] : changes)
    EXPECT_EQ(refusal_with(old_text, new_text), "the decoder's output is not recognized | ")
        << new_text;
}

TEST(Cubins, ThatAreCutShortAnywhereAreCalledDamaged) {
  const std::string image = WrittenKernel{"EXIT"}.cubin();
  EXPECT_EQ(lift::SourceModule(image).kernels().size(), 1);
  for (std::size_t size = 0; size < image.size(); ++size)
    EXPECT_THROW(Cubin(std::string_view(image).substr(0, size)), BadCubin) << size;
}

std::vector<DeviceImage> built_for(const std::vector<int>& architectures) {
  std::vector<DeviceImage> images;
  images.reserve(architectures.size());
  for (const int number : architectures)
    images.push_back({.architecture = {number / 10, number % 10}});
  return images;
}

TEST(OwnModules, LeaveOutAllThatMayBeNvidias) {
  const NamedModule own{built_for({37, 70}), {"_Z3addPf"}};
  const NamedModule other_own{built_for({70}), {"_Z4drawP17curandStateXORWOW"}};
  const NamedModule plain{built_for({35, 70}), {"_Z5helpsPf"}};
  const NamedModule marked{built_for({35, 70}), {"_Z6solvesP16cublasFillMode_t"}};
  const NamedModule nccl{own.images, {"_Z20ncclKernel_SendRecv"}};
  const std::vector<StaticCopy> linked{{.library = &cublas::kLibrary}};
  using Flags = std::vector<bool>;
  EXPECT_EQ(which_are_own({own, other_own, marked}, {}), (Flags{true, true, true}));
  EXPECT_EQ(which_are_own({own, plain, nccl, own}, linked), (Flags{true, false, false, true}));
  EXPECT_EQ(which_are_own({plain, marked, own}, linked), (Flags{false, false, false}));
  const NamedModule in_file{own.images, {"_ZN6caffe225_GLOBAL__N__9_op_cudnn_cu3addEv"}};
  const std::vector<StaticCopy> others{{.library = &cudnn::kLibrary},
                                       {.library = &curand::kLibrary}};
  EXPECT_EQ(which_are_own({own, {own.images, other_own.kernels}, in_file, marked}, others),
            (Flags{true, true, true, false}));
  const NamedModule magma{built_for({37, 70}), {"_Z11magma_ssetsPf"}};
  std::vector<StaticCopy> beside{linked[0], {.accessory = &accessories().front()}};
  EXPECT_EQ(which_are_own({marked, magma}, beside), (Flags{false, false}));
  beside[1].obstacle = "it cannot be redirected";
  EXPECT_EQ(which_are_own({marked, magma, {magma.images, plain.kernels}}, beside),
            (Flags{false, true, true}));
  // The file is stripped, so no copy is known.
  EXPECT_EQ(which_are_own({own, plain, {plain.images, {"volta_sgemm_128x64_nn"}}}, {}),
            (Flags{true, false, false}));
}

TEST(OwnModules, AreLiftedFromTheNewestCodeThatTheGpuHasTheFeaturesOf) {
  std::vector<DeviceImage> images = built_for({61, 70, 86, 100, 90});
  images.back().scope = DeviceImage::Scope::kExact;
  EXPECT_EQ(source_to_lift(images, {6, 1}), nullptr);
  EXPECT_EQ(source_to_lift(images, {8, 0}), &images[1]);
  EXPECT_EQ(source_to_lift(images, {12, 0}), &images[2]);
}

}  // namespace
}  // namespace cudnn_shim::test
