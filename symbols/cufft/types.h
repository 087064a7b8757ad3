// Our declarations of cuFFT's types. Its enums travel as plain integers.
#pragma once

#include "symbols/driver.h"

namespace cudnn_shim::cufft {

using Plan = int;
using Distributed = struct DistributedObject*;

enum class Status : int {
  kSuccess,
  kInvalidPlan,
  kAllocFailed,
  kInvalidType,
  kInvalidValue,
  kInternalError,
  kExecFailed,
  kSetupFailed,
  kInvalidSize,
  kUnalignedData,
  kIncompleteParameterList,
  kInvalidDevice,
  kParseError,
  kNoWorkspace,
  kNotImplemented,
  kLicenseError,
  kNotSupported,
};

const char* status_name(Status status);

namespace transform {
inline constexpr int kC2c = 0x29;
inline constexpr int kR2c = 0x2a;
inline constexpr int kC2r = 0x2c;
inline constexpr int kZ2z = 0x69;
inline constexpr int kD2z = 0x6a;
inline constexpr int kZ2d = 0x6c;
}  // namespace transform

inline constexpr int kForward = -1;
inline constexpr int kInverse = 1;

// Of cufftXtCallbackType. The later ones store.
inline constexpr int kLastLoadCallback = 3;

namespace data_type {
inline constexpr int kFloat = 0;
inline constexpr int kDouble = 1;
inline constexpr int kHalf = 2;
inline constexpr int kComplex = 4;
inline constexpr int kComplexHalf = 6;
inline constexpr int kBfloat16 = 14;
}  // namespace data_type

// The flags of cufftSetCompatibilityMode.
namespace compatibility {
inline constexpr int kPadding = 1;
inline constexpr int kAll = 3;
}  // namespace compatibility

}  // namespace cudnn_shim::cufft
