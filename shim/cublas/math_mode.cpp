// Generations up to 10 had two math modes: the default, and one that lets floats be narrowed to
// half.
#include "shim/cublas/routes.h"

namespace cudnn_shim::cublas {
namespace {

// Today's default may add up the parts of a half product in half, which the flag forbids.
int mode_for_default(MathSetting allowed) {
  switch (allowed) {
    case MathSetting::kTf32: return math_mode::kTf32 | math_mode::kFullPrecisionSumsFlag;
    case MathSetting::kFp16: return math_mode::kTensorOp | math_mode::kFullPrecisionSumsFlag;
    case MathSetting::kExact: break;
  }
  return math_mode::kDefault | math_mode::kFullPrecisionSumsFlag;
}

// The two must differ, for the host's own mode to be read back from the backend's.
int mode_for_tensor_ops(MathSetting allowed) {
  return math_mode::kTensorOp |
         (allowed == MathSetting::kFp16 ? 0 : math_mode::kFullPrecisionSumsFlag);
}

}  // namespace

Status upgrade::set_math_mode(Handle handle, int mode) {
  require(mode == math_mode::kDefault || mode == math_mode::kTensorOp);
  const MathSetting allowed = settings().math;
  return native::SetMathMode(handle, mode == math_mode::kDefault ? mode_for_default(allowed)
                                                                 : mode_for_tensor_ops(allowed));
}

Status upgrade::get_math_mode(Handle handle, int* mode) {
  const Status status = native::GetMathMode(handle, mode);
  if (status == Status::kSuccess)
    *mode =
        *mode == mode_for_tensor_ops(settings().math) ? math_mode::kTensorOp : math_mode::kDefault;
  return status;
}

}  // namespace cudnn_shim::cublas
