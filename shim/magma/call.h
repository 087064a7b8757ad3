// One call of MAGMA, served by our cuSOLVER and cuBLAS. Everything here throws Failure.
//
// MAGMA's callers hand it results on any stream, and read its own at once. So a call waits for the
// whole GPU when it starts, works on the default stream, and waits again at its end.
#pragma once

#include <functional>
#include <memory>

#include "generated/cublas/client.h"
#include "generated/cusolver/client.h"
#include "shim/gpu/driver.h"
#include "symbols/magma/types.h"

namespace cudnn_shim::magma {

using Blas = cublas::Functions;
using Solver = cusolver::Functions;

enum class Precision { kFloat, kDouble };

// Column by column, in the GPU's memory unless said otherwise. In a batch, `data` is an array of
// addresses that the GPU can read.
struct Matrix {
  void* data;
  int stride;
};

struct FreeOnGpu {
  void operator()(void* memory) const;
};
using GpuMemory = std::unique_ptr<void, FreeOnGpu>;

// Waits for the default stream.
void wait_for_work();

// Either side may be the host's memory or the GPU's.
void copy_bytes(void* to, const void* from, size_t bytes);
GpuMemory allocate_bytes(size_t bytes);

inline int* integers(const GpuMemory& memory) { return static_cast<int*>(memory.get()); }
inline GpuMemory allocate_integers(size_t count) { return allocate_bytes(count * sizeof(int)); }

GpuMemory on_gpu(const void* values, size_t bytes);
template <class Element>
GpuMemory on_gpu(const std::vector<Element>& values) {
  return on_gpu(values.data(), values.size() * sizeof(Element));
}
template <class Element>
std::vector<Element> on_host(const void* values, size_t count) {
  std::vector<Element> copy(count);
  copy_bytes(copy.data(), values, count * sizeof(Element));
  return copy;
}

inline void require_shape(int rows, int columns, Matrix matrix) {
  require(rows >= 0 && columns >= 0 && matrix.stride >= rows);
}

// A grid has at most so many blocks in its second and third dimensions. Not every backend
// allows for that: before CUDA 12.1, batched trsm fails past 8 times as many right-hand sides.
// So batches and right-hand sides are cut into such pieces.
inline constexpr int kLongestPiece = 65535;
void in_pieces(int count, int longest, const std::function<void(int first, int length)>& work);

// As cuBLAS and cuSOLVER number them.
int code_of(Transpose transpose);
int code_of(Triangle triangle);
int code_of(Side side);
int code_of(Diagonal diagonal);

class Call {
 public:
  explicit Call(Precision precision);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  bool is_double() const { return precision_ == Precision::kDouble; }
  size_t bytes(size_t rows, size_t columns = 1) const {
    return rows * columns * (is_double() ? sizeof(double) : sizeof(float));
  }
  GpuMemory allocate(size_t rows, size_t columns = 1) const {
    return allocate_bytes(bytes(rows, columns));
  }
  // The number in this call's precision, on the host. It lasts until the next one is asked for.
  const void* scalar(double value);

  // Each calls the function of this call's precision, with the handle before these arguments.
  template <class ForFloat, class ForDouble, class... Arguments>
  void blas(ForFloat for_float, ForDouble for_double, Arguments... arguments) {
    check((blas_library().*(is_double() ? for_double : for_float))(blas_handle(), arguments...));
  }
  template <class ForFloat, class ForDouble, class... Arguments>
  void solver(ForFloat for_float, ForDouble for_double, Arguments... arguments) {
    check(
        (solver_library().*(is_double() ? for_double : for_float))(solver_handle(), arguments...));
  }

  static const Solver& solver_library();
  cusolver::Dense solver_handle();

  // Where cuSOLVER reports on the matrix, and what it last wrote there.
  int* report();
  int reported();

  // It is compiled once for each context.
  void* kernel(const char* ptx, const char* name);

 private:
  struct Handles;

  static const Blas& blas_library();
  cublas::Handle blas_handle();

  Precision precision_;
  Handles* handles_;
  GpuMemory report_;
  union {
    float as_float;
    double as_double;
  } scalar_ = {};
};

inline Matrix from_column(const Call& call, int first, Matrix matrix) {
  return {static_cast<char*>(matrix.data) + call.bytes(matrix.stride, first), matrix.stride};
}
inline Matrix from_matrix(int first, Matrix batch) {
  return {static_cast<void**>(batch.data) + first, batch.stride};
}

}  // namespace cudnn_shim::magma
