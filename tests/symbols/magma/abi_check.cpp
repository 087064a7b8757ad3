// Holds our enum values and prototypes to a real header. It only has to compile.
#include <magma_v2.h>

// The functions without a queue, which that header leaves out.
#undef MAGMA_NO_V1
#include <magmablas_v1.h>

#include "symbols/magma/rows.h"
#include "tests/symbols/alike.h"

namespace cudnn_shim::magma {

#define SAME_ROUTINE(whole, name, Number, Real, ...)                                       \
  namespace of_##whole {                                                                   \
    using T = Number;                                                                      \
    using R = Real;                                                                        \
    static_assert(fallback::same_call<true>(&::whole, std::add_pointer_t<__VA_ARGS__>{})); \
  }
MAGMA_ROUTINES(SAME_ROUTINE, SAME_ROUTINE)

#define SAME_HELPER(name, ...) \
  static_assert(fallback::same_call<true>(&::magma_##name, std::add_pointer_t<__VA_ARGS__>{}));
MAGMA_HELPERS(SAME_HELPER)

#define SAME(ours, theirs) static_assert(static_cast<int>(ours) == theirs, #theirs)
SAME(kNotSupported, MAGMA_ERR_NOT_SUPPORTED);
SAME(kHostAllocFailed, MAGMA_ERR_HOST_ALLOC);
SAME(kDeviceAllocFailed, MAGMA_ERR_DEVICE_ALLOC);
SAME(kUnknownError, MAGMA_ERR_UNKNOWN);
SAME(Transpose::kNo, MagmaNoTrans);
SAME(Transpose::kYes, MagmaTrans);
SAME(Transpose::kConjugate, MagmaConjTrans);
SAME(Triangle::kUpper, MagmaUpper);
SAME(Triangle::kLower, MagmaLower);
SAME(Diagonal::kGeneral, MagmaNonUnit);
SAME(Diagonal::kUnit, MagmaUnit);
SAME(Side::kLeft, MagmaLeft);
SAME(Side::kRight, MagmaRight);
SAME(Vectors::kNone, MagmaNoVec);
SAME(Vectors::kWanted, MagmaVec);
SAME(Vectors::kAll, MagmaAllVec);
SAME(Vectors::kSome, MagmaSomeVec);

}  // namespace cudnn_shim::magma
