#include "shim/magma/call.h"

#include <list>
#include <map>
#include <mutex>

#include "capability/search/loading.h"
#include "capability/search/process.h"
#include "shim/core/marker.h"
#include "support/fork_safe_mutex.h"
#include "support/once.h"
#include "support/text.h"

namespace cudnn_shim::magma {
namespace {

constinit Once<const Driver> the_driver;
constinit ForkSafeMutex handles_mutex;

OpenedLibrary open_generation(Generation generation) {
  const Path folder = file_containing(&cudnn_shim_marker).parent_path();
  return {generation, {folder / generation.folder() / generation.soname()}};
}

// A device reset keeps a context's address, and gives it a new number.
std::pair<Context, uint64_t> current_context() {
  std::pair<Context, uint64_t> identity;
  check_driver(driver().cuCtxGetCurrent(&identity.first));
  driver().cuCtxGetId(identity.first, &identity.second);
  return identity;
}

}  // namespace

void check_driver(int result) {
  if (result != driver_result::kSuccess)
    throw Failure(result == driver_result::kOutOfMemory ? Fault::kOutOfMemory : Fault::kGpuFailed);
}

const Driver& driver() {
  const Driver& found =
      the_driver.get([] { return Driver(load_library(kDriverSoname, RTLD_NOW)); });
  // A new thread has no context until the CUDA runtime gives it that of device 0. Do the same.
  Context context = nullptr;
  if (found.cuCtxGetCurrent(&context) != driver_result::kSuccess || context == nullptr) {
    check_driver(found.cuInit(0));
    check_driver(found.cuDevicePrimaryCtxRetain(&context, 0));
    check_driver(found.cuCtxSetCurrent(context));
  }
  return found;
}

void wait_for_work() { check_driver(driver().cuStreamSynchronize(nullptr)); }

void FreeOnGpu::operator()(void* memory) const { the_driver.peek()->cuMemFree_v2(memory); }

void copy_bytes(void* to, const void* from, size_t bytes) {
  if (bytes > 0) check_driver(driver().cuMemcpy(to, from, bytes));
}

GpuMemory allocate_bytes(size_t bytes) {
  void* memory = nullptr;
  check_driver(driver().cuMemAlloc_v2(&memory, std::max<size_t>(bytes, 1)));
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
  std::pair<Context, uint64_t> context;
  bool is_lent = false;
  cublas::Handle blas = nullptr;
  cusolver::Dense solver = nullptr;
  std::map<std::string_view, void*> kernels = {};
};

Call::Call(Precision precision) : precision_(precision) {
  check_driver(driver().cuCtxSynchronize());
  static constinit Once<std::list<Handles>> kept;
  std::list<Handles>& all = kept.get([] { return std::list<Handles>(); });
  const auto context = current_context();
  const std::lock_guard lock(handles_mutex);
  const auto idle = std::find_if(all.begin(), all.end(), [&context](const Handles& handles) {
    return handles.context == context && !handles.is_lent;
  });
  handles_ = idle != all.end() ? &*idle : &all.emplace_back(Handles{context});
  handles_->is_lent = true;
}

Call::~Call() {
  const std::lock_guard lock(handles_mutex);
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
  if (const int result = driver().cuModuleLoadData(&module, ptx); result != 0) {
    throw std::runtime_error(concat("the driver cannot compile a kernel (error ", result,
                                    "); check that CUDA_DISABLE_PTX_JIT is not set"));
  }
  const int found = the_driver.peek()->cuModuleGetFunction(&function, module, name);
  if (found != driver_result::kSuccess) the_driver.peek()->cuModuleUnload(module);
  check_driver(found);
  return function;
}

}  // namespace cudnn_shim::magma
