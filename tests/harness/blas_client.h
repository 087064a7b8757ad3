// A cuBLAS library, opened as a host would: `cublas.Create_v2(&handle)` calls its cublasCreate_v2.
#pragma once

#include <gtest/gtest.h>

#include "symbols/client.h"
#include "symbols/cublas/types.h"
#include "tests/harness/files.h"

#define EXPECT_BLAS_OK(call) EXPECT_EQ(call, ::cudnn_shim::cublas::Status::kSuccess)
#define ASSERT_BLAS_OK(call) ASSERT_EQ(call, ::cudnn_shim::cublas::Status::kSuccess)

namespace cudnn_shim::cublas {

class Client : public OpenedLibrary {
 public:
  // The shims of that generation, unless another folder is given.
  explicit Client(int generation, const test::Path& folder = {});

#define CUBLAS_FUNCTION(name, first, route, result, ...)                                           \
  result name(ROW_PARAMETERS(__VA_ARGS__)) const {                                                 \
    return reinterpret_cast<result (*)(ROW_PARAMETERS(__VA_ARGS__))>(address_of(CUBLAS_ID(name)))( \
        ROW_ARGUMENTS(__VA_ARGS__));                                                               \
  }
#include "symbols/cublas/functions.def"
};

}  // namespace cudnn_shim::cublas
