#include "shim/magma/packed.h"

#include <algorithm>

namespace cudnn_shim::magma {
namespace {

// A copy for each matrix would take seconds for a batch of a million. Sizes count 32-bit words.
constexpr const char* kMoveWords = R"(.version 4.2
.target sm_35
.address_size 64
.visible .entry move_words(.param .align 8 .b8 arguments[56]) {
  .reg .u64 addresses, block, count, rows, columns, stride, inward;
  .reg .u64 index, row, column, matrix, outside, inside, from, to;
  .reg .u32 group, threads, thread, word;
  .reg .pred done, is_inward;
  ld.param.u64 addresses, [arguments];
  ld.param.u64 block, [arguments + 8];
  ld.param.u64 count, [arguments + 16];
  ld.param.u64 rows, [arguments + 24];
  ld.param.u64 columns, [arguments + 32];
  ld.param.u64 stride, [arguments + 40];
  ld.param.u64 inward, [arguments + 48];

  mov.u32 group, %ctaid.x;
  mov.u32 threads, %ntid.x;
  mov.u32 thread, %tid.x;
  cvt.u64.u32 index, thread;
  mad.wide.u32 index, group, threads, index;
  setp.ge.u64 done, index, count;
  @done ret;
  rem.u64 row, index, rows;
  div.u64 matrix, index, rows;
  rem.u64 column, matrix, columns;
  div.u64 matrix, matrix, columns;
  mad.lo.u64 addresses, matrix, 8, addresses;
  ld.u64 outside, [addresses];
  setp.eq.u64 done, outside, 0;
  @done ret;

  mad.lo.u64 row, column, stride, row;
  mad.lo.u64 outside, row, 4, outside;
  mad.lo.u64 inside, index, 4, block;
  setp.ne.u64 is_inward, inward, 0;
  selp.u64 from, outside, inside, is_inward;
  selp.u64 to, inside, outside, is_inward;
  ld.u32 word, [from];
  st.u32 [to], word;
  ret;
}
)";

}  // namespace

Addresses addresses_in(const void* array, int size) { return on_host<void*>(array, size); }

Packed::Packed(Call& call, size_t element_bytes, int rows, int columns, int size)
    : kernel_(call.kernel(kMoveWords, "move_words")),
      element_words_(element_bytes / kWordBytes),
      column_words_(rows * element_words_),
      columns_(columns),
      words_(column_words_ * columns * size),
      block_(allocate_bytes(words_ * kWordBytes)) {}

void Packed::move(Matrix batch, bool is_inward) const {
  constexpr unsigned kThreads = 256;
  uint64_t arguments[] = {reinterpret_cast<uint64_t>(batch.data),
                          reinterpret_cast<uint64_t>(data()),
                          words_,
                          column_words_,
                          columns_,
                          batch.stride * element_words_,
                          is_inward ? 1U : 0U};
  void* list[] = {arguments};
  check_driver(driver_with_context().cuLaunchKernel(kernel_, words_ / kThreads + 1, 1, 1, kThreads,
                                                    1, 1, 0, nullptr, list, nullptr));
}

// A diagonal is a matrix of one row, whose columns lie one element further apart.
std::vector<double> diagonals_of(Call& call, int n, Matrix batch, int size) {
  const Packed packed(call, call.bytes(1), 1, n, size);
  packed.gather({batch.data, batch.stride + 1});
  if (call.is_double()) return packed.read<double>();
  const std::vector<float> narrow = packed.read<float>();
  return {narrow.begin(), narrow.end()};
}

int first_column_where(std::span<const double> diagonal, bool (*condition)(double)) {
  const auto found = std::ranges::find_if(diagonal, condition);
  return found != diagonal.end() ? static_cast<int>(found - diagonal.begin()) + 1 : 0;
}

}  // namespace cudnn_shim::magma
