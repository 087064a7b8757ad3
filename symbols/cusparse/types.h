// Our declarations of cuSPARSE's types. Its enums travel as plain integers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "symbols/driver.h"

namespace cudnn_shim::cusparse {

using Handle = struct SparseHandleObject*;
using Descr = struct MatrixPropertiesObject*;
// The generic API's matrices, and its vectors of either kind.
using Sparse = struct SparseMatrixObject*;
using Dense = struct DenseMatrixObject*;
using Vector = struct VectorObject*;
// Any other object, such as the result of an analysis.
using Info = struct InfoObject*;
using LoggerCallback = void (*)(int level, const char* function, const char* message);

// Numbered alike in every generation.
enum class Status : int {
  kSuccess,
  kNotInitialized,
  kAllocFailed,
  kInvalidValue,
  kArchMismatch,
  kMappingError,
  kExecutionFailed,
  kInternalError,
  kMatrixTypeNotSupported,
  kZeroPivot,
  kNotSupported,           // from generation 10
  kInsufficientResources,  // from generation 11
};

const char* status_name(Status status);
const char* status_meaning(Status status);

// A tolerance is passed by value.
struct alignas(8) Complex {
  float real;
  float imaginary;
};
struct alignas(16) DoubleComplex {
  double real;
  double imaginary;
};

// cudaDataType.
namespace data_type {
enum : int {
  kFloat = 0,
  kDouble = 1,
  kHalf = 2,
  kInt8 = 3,
  kComplex = 4,
  kDoubleComplex = 5,
  kComplexHalf = 6,
  kInt32 = 10,
  kBfloat16 = 14,
  kComplexBfloat16 = 15,
};
}
namespace pointer_mode {
enum : int { kHost, kDevice };
}
namespace operation {
enum : int { kPlain, kTranspose, kConjugateTranspose };
}
namespace matrix_type {
enum : int { kGeneral, kSymmetric, kHermitian, kTriangular };
}
namespace action {
enum : int { kSymbolic, kNumeric };
}
namespace order {
enum : int { kByColumns = 1, kByRows = 2 };
}
// CUDA 12 removed the second.
namespace transposition_algorithm {
enum : int { kFirst = 1, kSecond = 2 };
}

// Of SpMM.
namespace csr_algorithm {
enum : int { kSecond = 6, kThird = 12 };
}

inline constexpr int kIndex32 = 2;
// Of every function of the generic API.
inline constexpr int kDefaultAlgorithm = 0;

}  // namespace cudnn_shim::cusparse
