// Eigenvalues and singular values.
#include <algorithm>
#include <cstring>

#include "shim/magma/routines.h"

namespace cudnn_shim::magma {
namespace {

// A matrix on the GPU with no gaps, that stands for one on the host or for its transpose.
class Staged {
 public:
  Staged(const Call& call, int rows, int columns, bool is_transposed = false)
      : element_(call.bytes(1)),
        rows_(rows),
        columns_(columns),
        is_transposed_(is_transposed),
        memory_(call.allocate(rows, columns)) {}

  void* data() const { return memory_.get(); }

  void load(Matrix host) const {
    std::vector<char> packed(element_ * rows_ * columns_);
    for_each(packed, host,
             [this](char* ours, char* theirs) { std::memcpy(ours, theirs, element_); });
    copy_bytes(data(), packed.data(), packed.size());
  }

  void store(Matrix host) const {
    std::vector<char> packed(element_ * rows_ * columns_);
    copy_bytes(packed.data(), data(), packed.size());
    for_each(packed, host,
             [this](char* ours, char* theirs) { std::memcpy(theirs, ours, element_); });
  }

 private:
  template <class Move>
  void for_each(std::vector<char>& packed, Matrix host, Move move) const {
    const size_t down = is_transposed_ ? host.stride : 1;
    const size_t across = is_transposed_ ? 1 : host.stride;
    for (size_t column = 0; column < columns_; ++column) {
      for (size_t row = 0; row < rows_; ++row)
        move(&packed[(column * rows_ + row) * element_],
             static_cast<char*>(host.data) + (row * down + column * across) * element_);
    }
  }

  size_t element_;
  size_t rows_;
  size_t columns_;
  bool is_transposed_;
  GpuMemory memory_;
};

int mode_of(Vectors vectors) {
  require(vectors == Vectors::kNone || vectors == Vectors::kWanted);
  return vectors == Vectors::kWanted ? cusolver::kWithVectors : 0;
}

struct DestroyOptions {
  void operator()(cusolver::Options options) const {
    Call::solver_library().DnDestroyParams(options);
  }
};

}  // namespace

int symmetric_eigenvalues(Call& call, Vectors vectors, Triangle triangle, int n, Matrix a,
                          void* values) {
  require_shape(n, n, a);
  if (n == 0) return 0;
  const GpuMemory found = call.allocate(n);
  int size = 0;
  call.solver(&Solver::DnSsyevd_bufferSize, &Solver::DnDsyevd_bufferSize, mode_of(vectors),
              code_of(triangle), n, a.data, a.stride, found.get(), &size);
  call.solver(&Solver::DnSsyevd, &Solver::DnDsyevd, mode_of(vectors), code_of(triangle), n, a.data,
              a.stride, found.get(), call.allocate(size).get(), size, call.report());
  copy_bytes(values, found.get(), call.bytes(n));
  return call.reported();
}

// cuSOLVER has no left eigenvectors.
int eigenvalues(Call& call, Vectors left, Vectors right, int n, Matrix a, void* real,
                void* imaginary, Matrix vectors) {
  require(left == Vectors::kNone);
  require_shape(n, n, a);
  if (n == 0) return 0;
  const Solver& solver = Call::solver_library();
  const cusolver::Dense handle = call.solver_handle();
  cusolver::Options made = nullptr;
  check(solver.DnCreateParams(&made));
  const std::unique_ptr<cusolver::OptionsObject, DestroyOptions> options(made);

  const Staged matrix(call, n, n);
  const Staged found(call, n, n);
  const GpuMemory values = call.allocate(n, 2);  // the real parts, and then the imaginary ones
  matrix.load(a);
  const int type = call.is_double() ? cusolver::data_type::kDouble : cusolver::data_type::kFloat;
  const auto with_problem = [&](auto function, auto... more) {
    check((solver.*function)(handle, options.get(), 0, mode_of(right), n, type, matrix.data(), n,
                             type, values.get(), type, nullptr, n, type, found.data(), n, type,
                             more...));
  };
  size_t gpu_bytes = 0;
  size_t host_bytes = 0;
  with_problem(&Solver::DnXgeev_bufferSize, &gpu_bytes, &host_bytes);
  std::vector<char> host_work(host_bytes);
  with_problem(&Solver::DnXgeev, allocate_bytes(gpu_bytes).get(), gpu_bytes, host_work.data(),
               host_bytes, call.report());
  copy_bytes(real, values.get(), call.bytes(n));
  copy_bytes(imaginary, static_cast<char*>(values.get()) + call.bytes(n), call.bytes(n));
  if (right == Vectors::kWanted) found.store(vectors);
  return call.reported();
}

// cuSOLVER takes only tall matrices. A wide one is transposed, which swaps and transposes the two
// sets of vectors.
int singular_values(Call& call, Vectors vectors, int m, int n, Matrix a, void* values, Matrix u,
                    Matrix vt) {
  require(vectors == Vectors::kNone || vectors == Vectors::kSome || vectors == Vectors::kAll);
  require_shape(m, n, a);
  if (m == 0 || n == 0) return 0;
  const bool is_wide = m < n;
  const int tall = std::max(m, n);
  const int thin = std::min(m, n);
  const bool is_wanted = vectors != Vectors::kNone;
  const signed char job = !is_wanted ? 'N' : vectors == Vectors::kAll ? 'A' : 'S';
  const Staged matrix(call, tall, thin, is_wide);
  const Staged left(call, tall, job == 'A' ? tall : job == 'S' ? thin : 0, is_wide);
  const Staged right(call, thin, is_wanted ? thin : 0, is_wide);
  const GpuMemory found = call.allocate(thin);
  matrix.load(a);
  int size = 0;
  call.solver(&Solver::DnSgesvd_bufferSize, &Solver::DnDgesvd_bufferSize, tall, thin, &size);
  call.solver(&Solver::DnSgesvd, &Solver::DnDgesvd, job, job, tall, thin, matrix.data(), tall,
              found.get(), left.data(), tall, right.data(), thin, call.allocate(size).get(), size,
              call.allocate(thin).get(), call.report());
  copy_bytes(values, found.get(), call.bytes(thin));
  left.store(is_wide ? vt : u);
  right.store(is_wide ? u : vt);
  return call.reported();
}

}  // namespace cudnn_shim::magma
