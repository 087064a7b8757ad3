// The facts of MAGMA 2's interface that our stand-in needs. Its integers have 32 bits.
#pragma once

#include "symbols/catalogue.h"
#include "symbols/cublas/library.h"
#include "symbols/cusolver/library.h"
#include "symbols/driver.h"

namespace cudnn_shim::magma {

inline constexpr const char* kStandIn = "libshim-magma.so";
inline constexpr std::string_view kRemedy = "Do that operation on the CPU";

// The shims that the stand-in calls.
inline constexpr Generation kBlas{&cublas::kLibrary, 101};
inline constexpr Generation kSolver{&cusolver::kLibrary, 110};

// An `info` above zero describes the matrix, and one just below zero counts a bad argument.
inline constexpr int kNotSupported = -103;
inline constexpr int kHostAllocFailed = -112;
inline constexpr int kDeviceAllocFailed = -113;
inline constexpr int kUnknownError = -116;

inline bool is_error(int info) { return info <= kNotSupported && info >= kUnknownError; }

// Integers that a row singles out: where a routine reports, and for how many matrices.
enum Info : int {};
enum BatchSize : int {};

using Queue = struct QueueObject*;

template <class Real>
struct Complex {
  Real parts[2];
};

enum class Transpose : int { kNo = 111, kYes, kConjugate };
enum class Triangle : int { kUpper = 121, kLower };
enum class Diagonal : int { kGeneral = 131, kUnit };
enum class Side : int { kLeft = 141, kRight };
enum class Vectors : int { kNone = 301, kWanted = 302, kAll = 304, kSome = 305 };

}  // namespace cudnn_shim::magma
