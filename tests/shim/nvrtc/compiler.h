// A real NVRTC, as a program uses it.
#pragma once

#include <vector>

#include "tests/harness/files.h"

namespace cudnn_shim::test {

struct Compiled {
  int status = 0;
  std::string ptx;
  std::string machine_code;
  std::string log;
  std::string lowered_name;
};

// Of a toolkit of packaging/install-real-cudnn.sh. Empty if it is not installed.
Path nvrtc_of(const std::string& toolkit);

// Its kernel stores 42.
inline const std::string kAnswerSource =
    R"(extern "C" __global__ void answer(int* p) { *p = 42; })";

// A linked program reaches what the global scope has.
enum class Reach { kByLookingUp, kByLinking };
Compiled compile_with(const Path& nvrtc, Reach reach, std::vector<const char*> options,
                      const std::string& source = kAnswerSource,
                      const char* name_expression = nullptr);

}  // namespace cudnn_shim::test
