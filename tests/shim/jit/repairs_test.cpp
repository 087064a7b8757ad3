// tests/applications/cupy.sh runs the real kernel.
#include <gmock/gmock.h>

#include "code/ptx/program.h"
#include "support/text.h"
#include "tests/shim/jit/samples.h"

namespace cudnn_shim::ptx {
namespace {

// Whether the piece of a kernel that reads both warps' sums reads them before its barrier.
bool reads_both_sums_in_time(const std::string& type_of_values) {
  const std::string shared =
      concat("_ZZN3cub16DeviceSpmvKernelINS_12DispatchSpmvIN6thrust7complexI", type_of_values,
             "EEiE14PtxSpmvPolicyTENS_24ReduceByKeyScanTileStateIS4_iLb1EEES4_i4int2Lb0ELb0EEEvNS_"
             "10SpmvParamsIT1_T2_EEPT3_PNS_12KeyValuePairISC_SB_EEiT0_iE12temp_storage");
  const std::string body =
      concat("ld.shared.v2.f32 {%f200, %f201}, [", shared, "+24];\nbar.sync 0;\n",
             "ld.shared.v2.f32 {%f206, %f207}, [", shared, "+40];\n");
  const Program program({test::kPtxHeader + test::samples::kernel("product", body)});
  const std::string text = program.whole().objects[0];
  EXPECT_THAT(text, testing::AllOf(testing::HasSubstr("+24];"), testing::HasSubstr("+40];")));
  return std::max(text.rfind("+24];"), text.rfind("+40];")) < text.find("bar.sync");
}

TEST(Repairs, MoveTheLateReadOfOneKnownKernelOnly) {
  EXPECT_TRUE(reads_both_sums_in_time("f"));
  EXPECT_FALSE(reads_both_sums_in_time("d"));
}

}  // namespace
}  // namespace cudnn_shim::ptx
