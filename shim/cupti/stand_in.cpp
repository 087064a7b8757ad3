// A CUPTI that lets a program start, and says that it cannot profile. Every function refuses.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

// CUPTI_ERROR_NOT_INITIALIZED, which every release has.
constexpr int kRefusal = 15;
constexpr const char* kReason =
    "GPU profiling is unavailable, because this program's CUPTI is not installed. To profile, put "
    "that of its CUDA toolkit on LD_LIBRARY_PATH";

constinit std::atomic<bool> has_spoken{false};

int refuse() {
  const char* level = std::getenv("CUDNN_SHIM_LOG");
  if (!has_spoken.exchange(true) && (level == nullptr || std::strcmp(level, "off") != 0))
    std::fprintf(stderr, "cudnn-shim: warning: %s\n", kReason);
  return kRefusal;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuptiGetResultString(int /*result*/, const char** text) {
  if (text == nullptr) return refuse();
  *text = kReason;
  return 0;
}

#define REFUSE(name) \
  int name() { return refuse(); }
#include "generated/cupti_functions.inc"
}
#pragma GCC visibility pop
