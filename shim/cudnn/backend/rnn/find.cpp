// The Find calls. Every algorithm runs as the standard one, so there is one candidate to time.
#include <chrono>

#include "shim/cudnn/backend/algorithm.h"
#include "shim/cudnn/backend/rnn/descriptor.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cudnn {
namespace {

template <class Run>
Status time_pass(Handle handle, int capacity, int* count, AlgorithmPerformance* results,
                 size_t workspace_bytes, Run run) {
  require(capacity > 0 && count != nullptr);
  PerformanceObject& result = required(required(results));
  wait_for_stream(stream_of(handle));
  const auto start = std::chrono::steady_clock::now();
  check(run());
  wait_for_stream(stream_of(handle));
  const std::chrono::duration<float, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  result = {
      {{static_cast<int>(RnnAlgo::kStandard)}}, Status::kSuccess, elapsed.count(), workspace_bytes};
  *count = 1;
  return Status::kSuccess;
}

}  // namespace

Status backend::count_rnn_algorithms(Handle handle, RnnDescriptor rnn, int* count) {
  require(handle != nullptr && rnn != nullptr);
  required(count) = 1;
  return Status::kSuccess;
}

Status backend::find_rnn_infer(Handle handle, RnnDescriptor rnn, int steps,
                               const TensorDescriptor* x_desc, const void* x,
                               TensorDescriptor hx_desc, const void* hx, TensorDescriptor cx_desc,
                               const void* cx, FilterDescriptor w_desc, const void* w,
                               const TensorDescriptor* y_desc, void* y, TensorDescriptor hy_desc,
                               void* hy, TensorDescriptor cy_desc, void* cy, float /*intensity*/,
                               int capacity, int* count, AlgorithmPerformance* results,
                               void* workspace, size_t workspace_bytes) {
  return time_pass(handle, capacity, count, results, workspace_bytes, [&] {
    return rnn_infer(handle, rnn, steps, x_desc, x, hx_desc, hx, cx_desc, cx, w_desc, w, y_desc, y,
                     hy_desc, hy, cy_desc, cy, workspace, workspace_bytes);
  });
}

Status backend::find_rnn_train(Handle handle, RnnDescriptor rnn, int steps,
                               const TensorDescriptor* x_desc, const void* x,
                               TensorDescriptor hx_desc, const void* hx, TensorDescriptor cx_desc,
                               const void* cx, FilterDescriptor w_desc, const void* w,
                               const TensorDescriptor* y_desc, void* y, TensorDescriptor hy_desc,
                               void* hy, TensorDescriptor cy_desc, void* cy, float /*intensity*/,
                               int capacity, int* count, AlgorithmPerformance* results,
                               void* workspace, size_t workspace_bytes, void* reserve,
                               size_t reserve_bytes) {
  return time_pass(handle, capacity, count, results, workspace_bytes, [&] {
    return rnn_train(handle, rnn, steps, x_desc, x, hx_desc, hx, cx_desc, cx, w_desc, w, y_desc, y,
                     hy_desc, hy, cy_desc, cy, workspace, workspace_bytes, reserve, reserve_bytes);
  });
}

Status backend::find_rnn_backward_data(
    Handle handle, RnnDescriptor rnn, int steps, const TensorDescriptor* y_desc, const void* y,
    const TensorDescriptor* dy_desc, const void* dy, TensorDescriptor dhy_desc, const void* dhy,
    TensorDescriptor dcy_desc, const void* dcy, FilterDescriptor w_desc, const void* w,
    TensorDescriptor hx_desc, const void* hx, TensorDescriptor cx_desc, const void* cx,
    const TensorDescriptor* dx_desc, void* dx, TensorDescriptor dhx_desc, void* dhx,
    TensorDescriptor dcx_desc, void* dcx, float /*intensity*/, int capacity, int* count,
    AlgorithmPerformance* results, void* workspace, size_t workspace_bytes, void* reserve,
    size_t reserve_bytes) {
  return time_pass(handle, capacity, count, results, workspace_bytes, [&] {
    return rnn_backward_data(handle, rnn, steps, y_desc, y, dy_desc, dy, dhy_desc, dhy, dcy_desc,
                             dcy, w_desc, w, hx_desc, hx, cx_desc, cx, dx_desc, dx, dhx_desc, dhx,
                             dcx_desc, dcx, workspace, workspace_bytes, reserve, reserve_bytes);
  });
}

Status backend::find_rnn_backward_weights(Handle handle, RnnDescriptor rnn, int steps,
                                          const TensorDescriptor* x_desc, const void* x,
                                          TensorDescriptor hx_desc, const void* hx,
                                          const TensorDescriptor* y_desc, const void* y,
                                          float /*intensity*/, int capacity, int* count,
                                          AlgorithmPerformance* results, const void* workspace,
                                          size_t workspace_bytes, FilterDescriptor dw_desc,
                                          void* dw, const void* reserve, size_t reserve_bytes) {
  return time_pass(handle, capacity, count, results, workspace_bytes, [&] {
    return rnn_backward_weights(handle, rnn, steps, x_desc, x, hx_desc, hx, y_desc, y, workspace,
                                workspace_bytes, dw_desc, dw, reserve, reserve_bytes);
  });
}

}  // namespace cudnn_shim::cudnn
