// What becomes of static copies that could run from their PTX.
#include <gmock/gmock.h>

#include "capability/startup/static_copies.h"
#include "symbols/cufft/library.h"
#include "symbols/cusolver/library.h"
#include "symbols/cusparse/library.h"

namespace cudnn_shim::test {
namespace {

using testing::ElementsAre;

StaticCopy static_copy_of(const Library& library, Version release, const char* function) {
  StaticCopy copy{.library = &library, .release = {release, library.toolkit_of(release)}};
  copy.shim = {&library, library.numbering->of_release(release)};
  copy.functions.emplace_back().name = function;
  return copy;
}

// The file has machine code and PTX for `built_for`. A backend of release 12 has that verdict.
std::vector<CopyFate> fates_of(const std::vector<StaticCopy>& copies, Version built_for,
                               Version gpu, const Verdict& backend = {true, false, {}}) {
  Module module;
  module.images = {{DeviceImage::Kind::kMachineCode, built_for},
                   {DeviceImage::Kind::kPtx, built_for}};
  Machine machine;
  machine.gpus.emplace_back().capability = gpu;
  const auto decide = [&](Generation generation) {
    Candidate candidate;
    candidate.library = generation.library;
    candidate.version = Version{12};
    return backend.usable ? Decision{{{candidate, backend}}, 0} : Decision();
  };
  std::vector<CopyFate> fates;
  for (const CopyPlan& plan : plan_static_copies(copies, {module}, machine, decide))
    fates.push_back(plan.fate);
  return fates;
}

TEST(StaticPlan, PrefersANewerBackendWithMachineCodeToPtx) {
  const StaticCopy copy = static_copy_of(cufft::kLibrary, {10, 0}, "cufftExecC2C");
  EXPECT_THAT(fates_of({copy}, {7, 5}, {9, 0}), ElementsAre(CopyFate::kRedirected));
  EXPECT_THAT(fates_of({copy}, {7, 5}, {7, 5}), ElementsAre(CopyFate::kFits));
  EXPECT_THAT(fates_of({copy}, {7, 5}, {9, 0}, {}), ElementsAre(CopyFate::kFits));
  EXPECT_THAT(fates_of({copy}, {7, 5}, {9, 0}, {true, true, {}}), ElementsAre(CopyFate::kFits));
}

TEST(StaticPlan, KeepsPtxWhereAFunctionOrACallerWouldBeLost) {
  const StaticCopy served = static_copy_of(cusparse::kLibrary, {11, 7}, "cusparseSpMV");
  const StaticCopy lost = static_copy_of(cusparse::kLibrary, {11, 7}, "cusparseConstrainedGeMM");
  StaticCopy caller = static_copy_of(cusolver::kLibrary, {11, 4, 1}, "cusolverDnSgetrf");
  const auto fates = [](const std::vector<StaticCopy>& copies) {
    return fates_of(copies, {8, 6}, {9, 0});
  };
  EXPECT_THAT(fates({lost}), ElementsAre(CopyFate::kFits));
  EXPECT_THAT(fates({served, caller}), ElementsAre(CopyFate::kRedirected, CopyFate::kRedirected));
  caller.obstacle = "it is stripped";
  EXPECT_THAT(fates({served, caller}), ElementsAre(CopyFate::kFits, CopyFate::kFits));
}

TEST(StaticPlan, AppliesKnownFaultsAlsoWhereTheReleaseCannotBeRead) {
  StaticCopy copy = static_copy_of(cufft::kLibrary, {10, 7, 2}, "cufftExecC2C");
  EXPECT_THAT(fates_of({copy}, {8, 6}, {8, 9}, {}), ElementsAre(CopyFate::kRedirected));
  copy.release = {};
  copy.obstacle = "nothing in it tells the release";
  EXPECT_THAT(fates_of({copy}, {8, 6}, {8, 9}), ElementsAre(CopyFate::kOutOfReach));
  EXPECT_THAT(fates_of({copy}, {8, 9}, {8, 9}), ElementsAre(CopyFate::kFits));
  EXPECT_THAT(fates_of({copy}, {8, 6}, {8, 6}), ElementsAre(CopyFate::kFits));
}

}  // namespace
}  // namespace cudnn_shim::test
