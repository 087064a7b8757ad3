#include "code/ptx/repairs.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim::ptx {
namespace {

// CUB's sparse product of complex floats, in CuPy 11 and 12 for CUDA 10.2. In its code for 7.0 one
// warp's sum is read two barriers late, when the memory holds rows' sums. The whole instructions
// are matched, so no other build is touched.
void repair_complex_sparse_product(std::string& text) {
  constexpr std::string_view kShared =
      "_ZZN3cub16DeviceSpmvKernelINS_12DispatchSpmvIN6thrust7complexIfEEiE14PtxSpmvPolicyTENS_"
      "24ReduceByKeyScanTileStateIS4_iLb1EEES4_i4int2Lb0ELb0EEEvNS_10SpmvParamsIT1_T2_EEPT3_PNS_"
      "12KeyValuePairISC_SB_EEiT0_iE12temp_storage";
  const std::string first_warp = concat("ld.shared.v2.f32 {%f200, %f201}, [", kShared, "+24];");
  const std::string second_warp = concat("ld.shared.v2.f32 {%f206, %f207}, [", kShared, "+40];");
  const std::size_t in_time = text.find(first_warp);
  const std::size_t late = text.find(second_warp, in_time);
  if (late == std::string::npos) return;
  std::rotate(text.data() + in_time, text.data() + late, text.data() + late + second_warp.size());
}

}  // namespace

void repair_known_kernels(std::string& text) { repair_complex_sparse_product(text); }

}  // namespace cudnn_shim::ptx
