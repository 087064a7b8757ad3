// Generation 7's attention, which differs from the hub's in its precision and in what it refuses.
#include <map>

#include "shim/cudnn/hub/device_integers.h"
#include "shim/cudnn/hub/hub.h"
#include "shim/cudnn/hub/precision.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"

namespace cudnn_shim::cudnn {
namespace {

constexpr unsigned kEveryMode = 3;

// The math type that the host set on each descriptor, for it to read back.
using AskedMath = std::map<AttnDescriptor, MathType>;

AskedMath& asked_math() {
  static constinit Once<AskedMath> the_table;
  return the_table.get([] { return AskedMath(); });
}

// 7.6 reads the lengths of the sequences on the GPU. 7.5 did not ask that they be in its memory.
class ReachableLengths {
 public:
  ReachableLengths(Handle handle, SeqDataDescriptor sequences, const int* lengths)
      : given_(lengths) {
    if (lengths == nullptr || memory_type_of(lengths) != MemoryType::kPageable) return;
    size_t count = 0;
    check(hub::GetSeqDataDescriptor(sequences, nullptr, nullptr, 0, nullptr, nullptr, &count, 0,
                                    nullptr, nullptr));
    if (count > 0) copy_.emplace(stream_of(handle), std::span(lengths, count));
  }

  const int* get() const { return copy_ ? copy_->get() : given_; }

 private:
  const int* given_;
  std::optional<DeviceIntegers> copy_;
};

}  // namespace

Status upgrade::attend(Handle handle, AttnDescriptor attention, int step, const int* window_starts,
                       const int* window_ends, const int* q_lengths, const int* k_lengths,
                       SeqDataDescriptor q_desc, const void* queries, const void* residuals,
                       SeqDataDescriptor k_desc, const void* keys, SeqDataDescriptor v_desc,
                       const void* values, SeqDataDescriptor o_desc, void* out, size_t weight_bytes,
                       const void* weights, size_t workspace_bytes, void* workspace,
                       size_t reserve_bytes, void* reserve) {
  return hub::MultiHeadAttnForward(handle, attention, step, window_starts, window_ends,
                                   ReachableLengths(handle, q_desc, q_lengths).get(),
                                   ReachableLengths(handle, k_desc, k_lengths).get(), q_desc,
                                   queries, residuals, k_desc, keys, v_desc, values, o_desc, out,
                                   weight_bytes, weights, workspace_bytes, workspace, reserve_bytes,
                                   reserve);
}

Status upgrade::attend_backward(Handle handle, AttnDescriptor attention, const int* window_starts,
                                const int* window_ends, const int* q_lengths, const int* k_lengths,
                                SeqDataDescriptor do_desc, const void* dout,
                                SeqDataDescriptor dq_desc, void* dqueries, const void* queries,
                                SeqDataDescriptor dk_desc, void* dkeys, const void* keys,
                                SeqDataDescriptor dv_desc, void* dvalues, const void* values,
                                size_t weight_bytes, const void* weights, size_t workspace_bytes,
                                void* workspace, size_t reserve_bytes, void* reserve) {
  return hub::MultiHeadAttnBackwardData(handle, attention, window_starts, window_ends,
                                        ReachableLengths(handle, dq_desc, q_lengths).get(),
                                        ReachableLengths(handle, dk_desc, k_lengths).get(), do_desc,
                                        dout, dq_desc, dqueries, queries, dk_desc, dkeys, keys,
                                        dv_desc, dvalues, values, weight_bytes, weights,
                                        workspace_bytes, workspace, reserve_bytes, reserve);
}

Status upgrade::set_attention(AttnDescriptor attention, unsigned mode, int heads, double scale,
                              DataType type, DataType compute_type, MathType math,
                              DropoutDescriptor inner_dropout, DropoutDescriptor outer_dropout,
                              int q_size, int k_size, int v_size, int q_projection,
                              int k_projection, int v_projection, int o_projection, int q_length,
                              int kv_length, int batch, int beam) {
  require(attention != nullptr && heads > 0 && mode <= kEveryMode &&
          is_at_most(math, MathType::kTensorOpAllowConversion));
  require(type != DataType::kHalf || compute_type != DataType::kFloat, Status::kNotSupported);
  check(hub::SetAttnDescriptor(attention, mode, heads, scale, type, compute_type,
                               math_for(type, math, settings().math), inner_dropout, outer_dropout,
                               q_size, k_size, v_size, q_projection, k_projection, v_projection,
                               o_projection, q_length, kv_length, batch, beam));
  const ForkSafeLock lock;
  asked_math()[attention] = math;
  return Status::kSuccess;
}

Status upgrade::get_attention(AttnDescriptor attention, unsigned* mode, int* heads, double* scale,
                              DataType* type, DataType* compute_type, MathType* math,
                              DropoutDescriptor* inner_dropout, DropoutDescriptor* outer_dropout,
                              int* q_size, int* k_size, int* v_size, int* q_projection,
                              int* k_projection, int* v_projection, int* o_projection,
                              int* q_length, int* kv_length, int* batch, int* beam) {
  check(hub::GetAttnDescriptor(attention, mode, heads, scale, type, compute_type, math,
                               inner_dropout, outer_dropout, q_size, k_size, v_size, q_projection,
                               k_projection, v_projection, o_projection, q_length, kv_length, batch,
                               beam));
  const ForkSafeLock lock;
  const auto found = asked_math().find(attention);
  if (found != asked_math().end()) store(math, found->second);
  return Status::kSuccess;
}

Status upgrade::destroy_attention(AttnDescriptor attention) {
  {
    const ForkSafeLock lock;
    asked_math().erase(attention);
  }
  return hub::DestroyAttnDescriptor(attention);
}

}  // namespace cudnn_shim::cudnn
