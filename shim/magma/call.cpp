#include "shim/magma/call.h"

#include <list>
#include <map>

#include "capability/search/process.h"
#include "shim/core/marker.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"
#include "support/text.h"

namespace cudnn_shim::magma {
namespace {

OpenedLibrary open_generation(Generation generation) {
  const Path folder = file_containing(&cudnn_shim_marker).parent_path();
  return {generation, {folder / generation.folder() / generation.soname()}};
}

}  // namespace

void wait_for_work() { check_driver(driver_with_context().cuStreamSynchronize(nullptr)); }

void FreeOnGpu::operator()(void* memory) const { loaded_driver().cuMemFree_v2(memory); }

void copy_bytes(void* to, const void* from, size_t bytes) {
  if (bytes > 0) check_driver(driver_with_context().cuMemcpy(to, from, bytes));
}

GpuMemory allocate_bytes(size_t bytes) {
  void* memory = nullptr;
  check_driver(driver_with_context().cuMemAlloc_v2(&memory, std::max<size_t>(bytes, 1)));
  return GpuMemory(memory);
}

GpuMemory on_gpu(const void* values, size_t bytes) {
  GpuMemory memory = allocate_bytes(bytes);
  copy_bytes(memory.get(), values, bytes);
  return memory;
}

void in_pieces(int count, int longest, const std::function<void(int, int)>& work) {
  require(count >= 0);
  for (int left = count; left > 0; left -= longest) work(count - left, std::min(left, longest));
}

int code_of(Side side) {
  require(side == Side::kLeft || side == Side::kRight);
  return side == Side::kLeft ? 0 : 1;
}

int code_of(Diagonal diagonal) {
  require(diagonal == Diagonal::kGeneral || diagonal == Diagonal::kUnit);
  return diagonal == Diagonal::kUnit ? 1 : 0;
}

int code_of(Transpose transpose) {
  require(transpose >= Transpose::kNo && transpose <= Transpose::kConjugate);
  return transpose == Transpose::kNo ? cusolver::kPlain : cusolver::kTransposed;
}

int code_of(Triangle triangle) {
  require(triangle == Triangle::kUpper || triangle == Triangle::kLower);
  return triangle == Triangle::kUpper ? cusolver::kUpper : cusolver::kLower;
}

// They take long to make, so they are kept, and lent to one call at a time.
struct Call::Handles {
  uint64_t context;
  bool is_lent = false;
  cublas::Handle blas = nullptr;
  cusolver::Dense solver = nullptr;
  std::map<std::string_view, void*> kernels = {};
};

Call::Call(Precision precision) : precision_(precision) {
  check_driver(driver_with_context().cuCtxSynchronize());
  static constinit Once<std::list<Handles>> kept;
  std::list<Handles>& all = kept.get([] { return std::list<Handles>(); });
  const uint64_t context = current_context_id();
  const ForkSafeLock lock;
  const auto idle = std::find_if(all.begin(), all.end(), [&context](const Handles& handles) {
    return handles.context == context && !handles.is_lent;
  });
  handles_ = idle != all.end() ? &*idle : &all.emplace_back(Handles{context});
  handles_->is_lent = true;
}

Call::~Call() {
  const ForkSafeLock lock;
  handles_->is_lent = false;
}

const void* Call::scalar(double value) {
  if (is_double()) return &(scalar_.as_double = value);
  return &(scalar_.as_float = static_cast<float>(value));
}

const Blas& Call::blas_library() {
  static constinit Once<const Blas> library;
  return library.get([] { return Blas(open_generation(kBlas)); });
}

const Solver& Call::solver_library() {
  static constinit Once<const Solver> library;
  return library.get([] { return Solver(open_generation(kSolver)); });
}

cublas::Handle Call::blas_handle() {
  if (handles_->blas == nullptr) check(blas_library().Create_v2(&handles_->blas));
  return handles_->blas;
}

cusolver::Dense Call::solver_handle() {
  if (handles_->solver == nullptr) check(solver_library().DnCreate(&handles_->solver));
  return handles_->solver;
}

int* Call::report() {
  if (!report_) report_ = allocate_integers(1);
  return integers(report_);
}

int Call::reported() {
  int info = 0;
  copy_bytes(&info, report(), sizeof(info));
  return info;
}

void* Call::kernel(const char* ptx, const char* name) {
  void*& function = handles_->kernels[name];
  if (function != nullptr) return function;
  void* module = nullptr;
  if (const int result = driver_with_context().cuModuleLoadData(&module, ptx); result != 0) {
    throw std::runtime_error(concat("the driver cannot compile a kernel (error ", result,
                                    "); check that CUDA_DISABLE_PTX_JIT is not set"));
  }
  const int found = loaded_driver().cuModuleGetFunction(&function, module, name);
  if (found != driver_result::kSuccess) loaded_driver().cuModuleUnload(module);
  check_driver(found);
  return function;
}

}  // namespace cudnn_shim::magma
