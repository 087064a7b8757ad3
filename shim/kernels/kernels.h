// FP32 convolutions on Tensor Cores, at FP32's accuracy. Each number is scaled and split into two
// halves, and three products of halves stand for one of floats. docs/kernels.md has the method.
#pragma once

#include "shim/kernels/plan.h"
#include "symbols/driver.h"

namespace cudnn_shim::kernels {

// Whether the settings want them wherever they can run, without a contest.
bool are_forced();

// Whether the current GPU is of the kind on which their speed and accuracy were measured.
bool are_proven_here(Arithmetic arithmetic);

// Nothing if the shape, the room, the current GPU or the settings rule them out.
std::optional<Plan> plan_here(Shape shape, const Room& room);

// Null if it cannot be compiled, which has then been said. Throws Failure.
void* function_of(const Variant& variant, const char* kernel);

// A plan's kernels, loaded into the current context. Its members throw Failure.
class Kernels {
 public:
  // Nothing if they cannot be compiled. That is a failure if they are forced.
  static std::optional<Kernels> of(const Plan& plan);

  const Plan& plan() const { return plan_; }
  void run(Stream stream, const Data& data, void* workspace) const;

 private:
  explicit Kernels(Plan plan) : plan_(std::move(plan)) {}

  Plan plan_;
  std::vector<void*> functions_;
};

}  // namespace cudnn_shim::kernels
