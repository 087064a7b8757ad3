#include "tests/shim/cudart/program.h"

namespace cudnn_shim::cudart {
namespace {

const std::string kOldPtx = ".version 4.3\n.target sm_30\n.address_size 64\n";

constexpr const char* kOwnKernels = R"(
.global .align 4 .u32 _ZN6tables5tableIjEE[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
.global .texref _ZN7readers5CacheIfE4SlotILi7EE4lineE;
.global .texref plane;
.global .texref _ZN6images5bytesE;
.global .surfref _ZN6images6canvasE;
.visible .entry accumulate(.param .u8 step, .param .u64 words, .param .u32 count)
{
  .reg .b32 %i, %n, %sum, %part;
  .reg .b64 %at;
  .reg .pred %skip;
  mov.u32 %i, %tid.x;
  ld.param.u32 %n, [count];
  setp.ge.u32 %skip, %i, %n;
  @%skip ret;
  and.b32 %n, %i, 15;
  mov.u64 %at, _ZN6tables5tableIjEE;
  mad.wide.u32 %at, %n, 4, %at;
  ld.global.u32 %sum, [%at];
  ld.param.u8 %part, [step];
  add.u32 %sum, %sum, %part;
  mov.u32 %part, %nctaid.y;
  mad.lo.u32 %sum, %part, 100, %sum;
  mov.u32 %part, %nctaid.z;
  mad.lo.u32 %sum, %part, 1000, %sum;
  mov.u32 %part, %ntid.y;
  mad.lo.u32 %sum, %part, 10000, %sum;
  mov.u32 %part, %dynamic_smem_size;
  add.u32 %sum, %sum, %part;
  ld.param.u64 %at, [words];
  mad.wide.u32 %at, %i, 4, %at;
  red.add.u32 [%at], %sum;
  ret;
}
.visible .entry paint(.param .u32 value)
{
  .reg .b32 %value, %zero;
  ld.param.u32 %value, [value];
  mov.u32 %zero, 0;
  sust.b.2d.b32.trap [_ZN6images6canvasE, {%zero, %zero}], {%value};
  ret;
}
)";

constexpr const char* kManagedKernel = R"(
.global .attribute(.managed) .align 4 .u32 _ZN5tally7counterE = 7;
.visible .entry _ZN5tally9incrementILi1EEEvv()
{
  red.global.add.u32 [_ZN5tally7counterE], 1;
  ret;
}
)";

std::string reader(const std::string& name, const std::string& fetch,
                   const std::string& more = "") {
  return ".visible .entry " + name +
         "(.param .u64 out, .param .f32 x, .param .f32 y, .param .f32 z" + more + R"()
{
  .reg .f32 %x, %y, %r, %g, %b, %a;
  .reg .b32 %i;
  .reg .b64 %out, %object;
  ld.param.u64 %out, [out];
  ld.param.f32 %x, [x];
  ld.param.f32 %y, [y];
  cvt.rzi.s32.f32 %i, %x;
  )" + fetch +
         R"(;
  st.v4.f32 [%out], {%r, %g, %b, %a};
  ret;
}
)";
}

std::string own_ptx() {
  const std::string flat = "tex.2d.v4.f32.f32 {%r, %g, %b, %a}, ";
  return kOldPtx + kOwnKernels +
         reader("read_line",
                "tex.1d.v4.f32.s32 {%r, %g, %b, %a}, "
                "[_ZN7readers5CacheIfE4SlotILi7EE4lineE, {%i}]") +
         reader("read_plane", flat + "[plane, {%x, %y}]") +
         reader("read_bytes", flat + "[_ZN6images5bytesE, {%x, %y}]") +
         reader("read_object", "ld.param.u64 %object, [object];\n" + flat + "[%object, {%x, %y}]",
                ", .param .u64 object");
}

void register_kernel(const Functions& runtime, void** handle, const void* stub, const char* name) {
  runtime.RegisterFunction(handle, stub, name, name, -1, nullptr, nullptr, nullptr, nullptr,
                           nullptr);
}

}  // namespace

Functions open_runtime(int generation, const test::Path& folder) {
  return Functions({of_cudart(generation), test::files_of(of_cudart(generation), folder)});
}

std::string told_by_fake(const char* control) {
  std::string text;
  call_driver(control, &text);
  return text;
}

Program::Program(const Functions& runtime)
    : code(own_ptx()), handle(runtime.RegisterFatBinary(code.wrapper())) {
  for (const auto& [stub, name] : {std::pair(&accumulate, "accumulate"),
                                   {&read_line, "read_line"},
                                   {&read_plane, "read_plane"},
                                   {&read_bytes, "read_bytes"},
                                   {&read_object, "read_object"},
                                   {&paint, "paint"},
                                   {&absent, "absent"}})
    register_kernel(runtime, handle, stub, name);
  runtime.RegisterVar(handle, table, "_ZN6tables5tableIjEE", "_ZN6tables5tableIjEE", 0,
                      sizeof(table), 0, 0);
  line.format = plane.format = canvas.format = {{32}, ChannelKind::kFloat};
  bytes.format = {{8, 8, 8, 8}, ChannelKind::kUnsigned};
  runtime.RegisterTexture(handle, &line, "_ZN7readers5CacheIfE4SlotILi7EE4lineE",
                          "::readers::Cache<float> ::Slot<(int)7> ::line", 1, 0, 0);
  runtime.RegisterTexture(handle, &plane, "plane", "::plane", 2, 0, 0);
  runtime.RegisterTexture(handle, &bytes, "_ZN6images5bytesE", "::images::bytes", 2, 1, 0);
  runtime.RegisterSurface(handle, &canvas, "_ZN6images6canvasE", "::images::canvas", 2, 0);
  if (runtime.generation() >= 101) runtime.RegisterFatBinaryEnd(handle);
}

ManagedProgram::ManagedProgram(const Functions& runtime)
    : code(kOldPtx + kManagedKernel), handle(runtime.RegisterFatBinary(code.wrapper())) {
  register_kernel(runtime, handle, &increment, "_ZN5tally9incrementILi1EEEvv");
  runtime.RegisterManagedVar(handle, reinterpret_cast<void**>(&counter), "_ZN5tally7counterE",
                             "_ZN5tally7counterE", 0, sizeof(*counter), 0, 0);
  if (runtime.generation() >= 101) runtime.RegisterFatBinaryEnd(handle);
}

}  // namespace cudnn_shim::cudart
