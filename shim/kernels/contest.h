// Whether our kernels do some work rightly, and quicker than the backend.
#pragma once

#include <functional>
#include <string>

#include "shim/gpu/scratch.h"
#include "shim/kernels/plan.h"

namespace cudnn_shim::kernels {

// Each side writes the result to the address that it is given, and returns whether it could.
struct Contest {
  Stream stream;
  const ScratchPool& pool;
  size_t result_bytes;
  bool are_theirs_rounded;
  std::function<bool(void* result)> theirs;
  std::function<bool(void* result)> ours;
};

// Nothing if memory is short, or if the data is all zeros and so proves nothing. Throws Failure.
std::optional<bool> ours_win(const Contest& contest);

// For the record of a contest, which says nothing about other kernels.
std::string question_about(const Plan& plan, const std::string& work);

}  // namespace cudnn_shim::kernels
