#include "shim/cufft/hermitian.h"

#include <algorithm>

#include "shim/gpu/ptx_kernel.h"

namespace cudnn_shim::cufft {
namespace {

// Only the first plane along the fastest axis, and the last if the length is even, hold numbers
// together with their mirror images. Each thread takes one such pair. Strides are in bytes.
constexpr std::string_view kKernel = R"(.version 4.2
.target sm_@ARCH
.address_size 64
.visible .entry run(.param .align 8 .b8 arguments[72]) {
  .reg .u64 data, count, rows, columns, planes, row_stride, column_stride, plane_stride, distance;
  .reg .u64 index, row, column, plane, mirror_row, mirror_column, own, mirror;
  .reg .u32 block, threads, thread;
  .reg .b@BITS half, zero, own_re, own_im, mirror_re, mirror_im, re, im;
  .reg .pred done, alone;
  ld.param.u64 data, [arguments];
  ld.param.u64 count, [arguments + 8];
  ld.param.u64 rows, [arguments + 16];
  ld.param.u64 columns, [arguments + 24];
  ld.param.u64 planes, [arguments + 32];
  ld.param.u64 row_stride, [arguments + 40];
  ld.param.u64 column_stride, [arguments + 48];
  ld.param.u64 plane_stride, [arguments + 56];
  ld.param.u64 distance, [arguments + 64];

  mov.u32 block, %ctaid.x;
  mov.u32 threads, %ntid.x;
  mov.u32 thread, %tid.x;
  cvt.u64.u32 index, thread;
  mad.wide.u32 index, block, threads, index;
  setp.ge.u64 done, index, count;
  @done ret;
  rem.u64 column, index, columns;
  div.u64 index, index, columns;
  rem.u64 row, index, rows;
  div.u64 index, index, rows;
  rem.u64 plane, index, planes;
  div.u64 index, index, planes;
  mad.lo.u64 data, index, distance, data;
  mad.lo.u64 data, plane, plane_stride, data;

  sub.u64 mirror_row, rows, row;
  rem.u64 mirror_row, mirror_row, rows;
  sub.u64 mirror_column, columns, column;
  rem.u64 mirror_column, mirror_column, columns;
  mad.lo.u64 own, row, row_stride, data;
  mad.lo.u64 own, column, column_stride, own;
  mad.lo.u64 mirror, mirror_row, row_stride, data;
  mad.lo.u64 mirror, mirror_column, column_stride, mirror;
  setp.gt.u64 done, own, mirror;
  @done ret;
  mov.b@BITS zero, 0;
  setp.eq.u64 alone, own, mirror;
  @alone st.b@BITS [own + @BYTES], zero;
  @alone ret;

  ld.b@BITS own_re, [own];
  ld.b@BITS own_im, [own + @BYTES];
  ld.b@BITS mirror_re, [mirror];
  ld.b@BITS mirror_im, [mirror + @BYTES];
  mov.b@BITS half, @HALF;
  mul.f@BITS own_re, own_re, half;
  mul.f@BITS own_im, own_im, half;
  mul.f@BITS mirror_re, mirror_re, half;
  mul.f@BITS mirror_im, mirror_im, half;
  add.f@BITS re, own_re, mirror_re;
  st.b@BITS [own], re;
  st.b@BITS [mirror], re;
  sub.f@BITS im, own_im, mirror_im;
  st.b@BITS [own + @BYTES], im;
  sub.f@BITS im, mirror_im, own_im;
  st.b@BITS [mirror + @BYTES], im;
  ret;
}
)";

std::string kernel_for(int real_type) {
  constexpr std::string_view kMarks[] = {"@ARCH", "@BITS", "@BYTES", "@HALF"};
  using Fillings = std::array<std::string_view, std::size(kMarks)>;
  const Fillings fillings = real_type == data_type::kHalf ? Fillings{"53", "16", "2", "0x3800"}
                            : real_type == data_type::kFloat
                                ? Fillings{"35", "32", "4", "0x3F000000"}
                                : Fillings{"35", "64", "8", "0x3FE0000000000000"};
  std::string text(kKernel);
  for (size_t i = 0; i < fillings.size(); ++i) {
    for (size_t at = 0; (at = text.find(kMarks[i], at)) != std::string::npos;)
      text.replace(at, kMarks[i].size(), fillings[i]);
  }
  return text;
}

template <int RealType>
PtxKernel& symmetrizer() {
  static constinit PtxKernel kernel("complex-to-real transforms",
                                    [] { return kernel_for(RealType); });
  return kernel;
}

}  // namespace

int64_t Spectrum::number_bytes() const {
  return real_type == data_type::kDouble ? 16 : real_type == data_type::kFloat ? 8 : 4;
}

int64_t Spectrum::used_bytes() const {
  return ((batch - 1) * distance + (lengths[0] - 1) * strides[0] + (lengths[1] - 1) * strides[1] +
          lengths[2] / 2 * strides[2] + 1) *
         number_bytes();
}

int64_t Spectrum::padded_bytes() const {
  return std::max(used_bytes(), batch * distance * number_bytes());
}

// No bfloat16 transform is as old as the promise to ignore asymmetry.
void symmetrize(const Spectrum& spectrum, void* numbers, Stream stream) {
  using namespace data_type;
  if (spectrum.real_type == kBfloat16) return;
  PtxKernel& kernel = spectrum.real_type == kHalf    ? symmetrizer<kHalf>()
                      : spectrum.real_type == kFloat ? symmetrizer<kFloat>()
                                                     : symmetrizer<kDouble>();
  const auto [rows, columns, length] = spectrum.lengths;
  const int64_t planes = length % 2 == 0 ? 2 : 1;
  const int64_t count = spectrum.batch * planes * rows * columns;
  const int64_t bytes = spectrum.number_bytes();
  kernel.launch<9>(stream, count,
                   {reinterpret_cast<int64_t>(numbers), count, rows, columns, planes,
                    spectrum.strides[0] * bytes, spectrum.strides[1] * bytes,
                    length / 2 * spectrum.strides[2] * bytes, spectrum.distance * bytes});
}

}  // namespace cudnn_shim::cufft
