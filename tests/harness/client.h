// A cuDNN library, opened as a host would.
#pragma once

#include <gtest/gtest.h>

#include "symbols/client.h"
#include "tests/harness/files.h"

#define EXPECT_OK(call) EXPECT_EQ(call, ::cudnn_shim::Status::kSuccess)
#define ASSERT_OK(call) ASSERT_EQ(call, ::cudnn_shim::Status::kSuccess)

namespace cudnn_shim {

void PrintTo(Status status, std::ostream* stream);

namespace test {

class Client : public CudnnClient {
 public:
  // The shim of that generation, unless another library is given.
  explicit Client(int generation, const Path& library = {})
      : CudnnClient(generation, {library.empty() ? shim_library(generation) : library}) {}
};

}  // namespace test
}  // namespace cudnn_shim
