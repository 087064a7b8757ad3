#include "shim/cusparse/count_guard.h"

#include "shim/gpu/ptx_kernel.h"
#include "support/text.h"

namespace cudnn_shim::cusparse {
namespace {

std::string ptx_string(std::string_view name, std::string_view text) {
  std::string declaration = concat(".global .b8 ", name, "[] = {");
  for (const char letter : text) declaration += concat(static_cast<int>(letter), ",");
  return declaration + "0};\n";
}

// A failed assertion is the only way for a graph to report an error.
std::string count_guard_text() {
  return concat(".version 4.2\n.target sm_35\n.address_size 64\n", ptx_string("file", "cudnn-shim"),
                ptx_string("function", "a captured product of cuSPARSE"),
                ptx_string("claim",
                           "nnz is the matrix's last offset minus its first, which is the index "
                           "base; pass that count, or call outside the capture"),
                R"(
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d,
                           .param .b64 e);
.visible .entry run(.param .align 8 .b8 arguments[32]) {
  .reg .u64 start, end, claim_at, file_at, function_at;
  .reg .u32 thread, base, count, first, last;
  .reg .pred done, is_based;
  .param .b64 a, b, d, e;
  .param .b32 c;
  mov.u32 thread, %tid.x;
  setp.ne.u32 done, thread, 0;
  @done ret;
  ld.param.u64 start, [arguments];
  ld.param.u64 end, [arguments + 8];
  ld.param.u32 base, [arguments + 16];
  ld.param.u32 count, [arguments + 24];
  ld.u32 first, [start];
  ld.u32 last, [end];
  setp.eq.u32 is_based, first, base;
  setp.eq.or.u32 is_based, count, 0, is_based;
  sub.u32 last, last, first;
  setp.eq.and.u32 done, last, count, is_based;
  @done ret;
  cvta.global.u64 claim_at, claim;
  cvta.global.u64 file_at, file;
  cvta.global.u64 function_at, function;
  st.param.b64 [a], claim_at;
  st.param.b64 [b], file_at;
  st.param.b32 [c], 0;
  st.param.b64 [d], function_at;
  st.param.b64 [e], 1;
  call __assertfail, (a, b, c, d, e);
  ret;
}
)");
}

}  // namespace

void guard_count(const Call& call, const Csr& matrix) {
  static constinit PtxKernel kernel("captured sparse products", count_guard_text);
  require(matrix.offsets != nullptr);
  kernel.launch<4>(
      call.stream(), 1,
      {reinterpret_cast<int64_t>(matrix.offsets),
       reinterpret_cast<int64_t>(matrix.offsets + matrix.rows), matrix.base, matrix.count});
}

}  // namespace cudnn_shim::cusparse
