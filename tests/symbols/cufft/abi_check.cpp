// Holds our enum values and prototypes to a real header. It only has to compile.
// The header below includes this, which must stay outside our namespaces.
#include <cuComplex.h>
#include <cuda_runtime.h>

#include "symbols/cufft/types.h"
#include "tests/symbols/alike.h"

namespace fallback {

#include "generated/cufft/absent.inc"

namespace real {

#include <cufftXt.h>

using namespace cudnn_shim;
using namespace cudnn_shim::cufft;

constexpr int kGeneration = CUFFT_VER_MAJOR == 10 ? 101 : CUFFT_VER_MAJOR * 10;

template <class Theirs, class Ours>
constexpr bool agrees(int first, int last) {
  return agrees_exactly<Theirs, Ours>(first <= kGeneration && kGeneration <= last);
}

#include "generated/cufft/agreement.inc"

#define SAME(ours, theirs) static_assert(static_cast<int>(ours) == theirs, #theirs)
SAME(Status::kSuccess, CUFFT_SUCCESS);
SAME(Status::kInvalidPlan, CUFFT_INVALID_PLAN);
SAME(Status::kAllocFailed, CUFFT_ALLOC_FAILED);
SAME(Status::kInvalidType, CUFFT_INVALID_TYPE);
SAME(Status::kInvalidValue, CUFFT_INVALID_VALUE);
SAME(Status::kInternalError, CUFFT_INTERNAL_ERROR);
SAME(Status::kExecFailed, CUFFT_EXEC_FAILED);
SAME(Status::kSetupFailed, CUFFT_SETUP_FAILED);
SAME(Status::kInvalidSize, CUFFT_INVALID_SIZE);
SAME(Status::kUnalignedData, CUFFT_UNALIGNED_DATA);
SAME(Status::kInvalidDevice, CUFFT_INVALID_DEVICE);
SAME(Status::kNoWorkspace, CUFFT_NO_WORKSPACE);
SAME(Status::kNotImplemented, CUFFT_NOT_IMPLEMENTED);
SAME(Status::kNotSupported, CUFFT_NOT_SUPPORTED);
SAME(transform::kC2c, CUFFT_C2C);
SAME(transform::kR2c, CUFFT_R2C);
SAME(transform::kC2r, CUFFT_C2R);
SAME(transform::kZ2z, CUFFT_Z2Z);
SAME(transform::kD2z, CUFFT_D2Z);
SAME(transform::kZ2d, CUFFT_Z2D);
SAME(kForward, CUFFT_FORWARD);
SAME(kInverse, CUFFT_INVERSE);
SAME(data_type::kFloat, CUDA_R_32F);
SAME(data_type::kDouble, CUDA_R_64F);
SAME(data_type::kHalf, CUDA_R_16F);
SAME(data_type::kComplex, CUDA_C_32F);
SAME(data_type::kComplexHalf, CUDA_C_16F);
SAME(data_type::kBfloat16, CUDA_R_16BF);

}  // namespace real
}  // namespace fallback
