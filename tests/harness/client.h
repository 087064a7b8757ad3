// A cuDNN library, opened as a host would: `cudnn.Create(&handle)` calls its cudnnCreate.
#pragma once

#include <gtest/gtest.h>

#include "symbols/function_id.h"
#include "symbols/types.h"
#include "tests/harness/files.h"

#define EXPECT_OK(call) EXPECT_EQ(call, ::cudnn_shim::Status::kSuccess)
#define ASSERT_OK(call) ASSERT_EQ(call, ::cudnn_shim::Status::kSuccess)

namespace cudnn_shim {

void PrintTo(Status status, std::ostream* stream);

namespace test {

class Client {
 public:
  // The shim of that generation, unless another library is given.
  explicit Client(int generation, const Path& library = {});

  int generation() const { return generation_; }

  // Throws if the row is not of this generation, so a test cannot use the wrong signature.
  void* address_of(FunctionId id) const;

#define CUDNN_FUNCTION(name, first, last, part, up, down, result, ...) \
  result name(ROW_PARAMETERS(__VA_ARGS__)) const {                     \
    return reinterpret_cast<result (*)(ROW_PARAMETERS(__VA_ARGS__))>(  \
        address_of(ROW_ID(name, first)))(ROW_ARGUMENTS(__VA_ARGS__));  \
  }
#include "symbols/functions.def"

 private:
  int generation_;
  void* library_;
};

}  // namespace test
}  // namespace cudnn_shim
