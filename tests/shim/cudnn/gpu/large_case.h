// Tensors that are too large for the references in reference/. Inputs repeat a short table, so any
// element is known without a copy, and results are checked at runs that are spread over them.
#pragma once

#include <array>
#include <map>
#include <set>

#include "tests/harness/host.h"

namespace cudnn_shim::test::large {

using Index = std::array<int64_t, 4>;

// Each is far enough past its limit for a sum that stops there to be wrong.
inline constexpr int64_t kPast16Bits = 70'001;
inline constexpr int64_t kPast20Bits = 1'120'001;

// For two tensors of 2^31 floats.
bool has_room_for_largest();

// A packed tensor of floats.
struct View {
  int64_t offset_of(const Index& at) const {
    return ((at[0] * dims[1] + at[1]) * dims[2] + at[2]) * dims[3] + at[3];
  }
  int64_t size() const { return dims[0] * dims[1] * dims[2] * dims[3]; }
  // Of an input. It is zero outside the tensor.
  double operator()(int64_t n, int64_t c, int64_t h, int64_t w) const;
  double operator()(const Index& at) const { return (*this)(at[0], at[1], at[2], at[3]); }

  Index dims;
  TensorDescriptor desc;  // null if it is too large to have one
  float* data;
  int64_t phase;  // where an input starts in the table
};

// Expected values, for runs of elements that start at the keys.
using Samples = std::map<int64_t, std::vector<double>>;

// Each value costs about `terms` operations, which decides how many are taken.
Samples sample(const View& result, int64_t terms, const std::function<double(const Index&)>& value);

class Sweep : public Host {
 public:
  // No input may have more elements than the first number, and no result more than the second.
  Sweep(int64_t most_inputs, int64_t most_results);

  // Inputs hold the integers from -1 to 2, so their sums are exact. They all share one buffer.
  View input(const Index& dims);
  // These share another.
  View result(const Index& dims) const;
  View result_apart(const Index& dims);
  const Scratch& workspace() const { return workspace_; }
  double read(const View& view, const Index& at) const;

  // The call, which finds NaN in the result, must give those values or refuse the size.
  void expect(const std::string& what, const View& result, const Samples& expected,
              const std::function<Status()>& call);
  bool has_computed(const std::string& what) const { return computed_.contains(what); }

  const void* const one = factor(1);
  const void* const zero = factor(0);

 private:
  View view_of(const Index& dims, void* data, int64_t phase) const;

  float* inputs_;
  void* results_;
  Scratch workspace_ = scratch(size_t{1} << 30U);
  int64_t next_phase_ = 0;
  std::set<std::string> computed_;
};

}  // namespace cudnn_shim::test::large
