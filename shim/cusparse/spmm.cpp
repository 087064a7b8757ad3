// SpMM, a slice of the dense matrices' columns at a time.
#include "shim/cusparse/spmm.h"

#include <algorithm>

#include "shim/cusparse/operands.h"

namespace cudnn_shim::cusparse {
namespace {

// The backend's kernels spread a dense matrix's columns over a side of their grid that ends at
// 65,535. Some wrap around beyond it, and return success. A multiple of 256 keeps each slice as
// well aligned as the first.
constexpr int kSliceColumns = 255 * 256;

int64_t bytes_of_type(int type) {
  using namespace data_type;
  switch (type) {
    case kInt8: return 1;
    case kHalf:
    case kBfloat16: return 2;
    case kFloat:
    case kInt32:
    case kComplexHalf:
    case kComplexBfloat16: return 4;
    case kDouble:
    case kComplex: return 8;
    case kDoubleComplex: return 16;
    default: refuse("multiply so many dense columns in a type that CUDA 11 did not have");
  }
}

// What a dense descriptor says, as the product sees it after `op`.
class Factor {
 public:
  Factor(Dense matrix, int op) : is_plain_(op == operation::kPlain) {
    check(native::DnMatGet(matrix, &rows_, &columns_, &stride_, &values_, &type_, &order_));
    check(native::DnMatGetStridedBatch(matrix, &batches_, &batch_stride_));
  }

  int64_t width() const { return is_plain_ ? columns_ : rows_; }

  Owned<Dense, native::DestroyDnMat> slice(int64_t first) const {
    const int64_t taken = std::min<int64_t>(kSliceColumns, width() - first);
    const int64_t step = is_plain_ == (order_ == order::kByColumns) ? stride_ : 1;
    Dense made = nullptr;
    check(native::CreateDnMat(
        &made, is_plain_ ? rows_ : taken, is_plain_ ? taken : columns_, stride_,
        static_cast<char*>(values_) + first * step * bytes_of_type(type_), type_, order_));
    Owned<Dense, native::DestroyDnMat> owned(made);
    if (batches_ > 1) check(native::DnMatSetStridedBatch(made, batches_, batch_stride_));
    return owned;
  }

 private:
  bool is_plain_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t stride_ = 0;
  void* values_ = nullptr;
  int type_ = 0;
  int order_ = 0;
  int batches_ = 1;
  int64_t batch_stride_ = 0;
};

void run_at_once(const Call& call, const DenseProduct& p, Dense b, Dense c) {
  const auto step = [&](auto function, auto last) {
    check(function(call.handle(), p.op_a, p.op_b, p.alpha, p.a, b, p.beta, c, p.compute_type,
                   p.algorithm, last));
  };
  size_t bytes = 0;
  step(native::SpMM_bufferSize, &bytes);
  step(native::SpMM, StreamScratch(call.stream(), bytes + 1).at(0));
}

}  // namespace

void run_in_slices(const Call& call, const DenseProduct& product) {
  const Factor c(product.c, operation::kPlain);
  if (c.width() <= kSliceColumns) return run_at_once(call, product, product.b, product.c);
  const Factor b(product.b, product.op_b);
  require(b.width() == c.width());
  // The third takes a row's alignment from its length, which is wrong for a slice of a row.
  DenseProduct sliced = product;
  if (sliced.algorithm == csr_algorithm::kThird) sliced.algorithm = csr_algorithm::kSecond;
  for (int64_t first = 0; first < c.width(); first += kSliceColumns)
    run_at_once(call, sliced, b.slice(first).get(), c.slice(first).get());
}

// The cuSPARSE of CUDA 11.8 needs the slices too, even for a program of its own generation.
Status answer::times_described_matrix(Handle handle, int op_a, int op_b, const void* alpha,
                                      Sparse a, Dense b, const void* beta, Dense c,
                                      int compute_type, int algorithm, void* buffer) {
  require_backend();
  if (loaded_backend().generation() < 110 || Factor(c, operation::kPlain).width() <= kSliceColumns)
    return native::SpMM(handle, op_a, op_b, alpha, a, b, beta, c, compute_type, algorithm, buffer);
  run_in_slices(Call(handle, data_type::kFloat),
                {op_a, op_b, alpha, a, b, beta, c, compute_type, algorithm});
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cusparse
