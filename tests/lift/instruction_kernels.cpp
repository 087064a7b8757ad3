#include <algorithm>

#include "support/text.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test {
namespace {

// Braces hold choices. The letters are the formats of the result and the operands: i and l are
// integers of 32 and 64 bits, n is one below 70, f and d are floats, h and g are a half and a
// bfloat16, H and G pairs of them, and p a predicate.
// clang-format off
constexpr struct {
  std::string_view pattern;
  std::string_view formats;
  int since = 70;
} kInstructions[] = {
    {"{add,sub,mul.lo,mul.hi,min,max}.{u32,s32}", "i=ii"},
    {"{add,sub,mul.lo,mul.hi,min,max}.{u64,s64}", "l=ll"},
    {"{mad.lo,mad.hi,sad}.{u32,s32}", "i=iii"},
    {"mad.{lo,hi}.{u64,s64}", "l=lll"},
    {"mad.wide.{u32,s32}", "l=iil"},
    {"{abs.s32,neg.s32,not.b32,popc.b32,clz.b32,brev.b32,bfind{,.shiftamt}.{u32,s32}}", "i=i"},
    {"{abs.s64,neg.s64,not.b64,brev.b64}", "l=l"},
    {"{popc.b64,clz.b64,bfind{,.shiftamt}.{u64,s64}}", "i=l"},
    {"{shl.b32,shr.u32,shr.s32,{bmsk.{clamp,wrap}.b32,szext.{clamp,wrap}.{u32,s32}}}", "i=in"},
    {"{shl.b64,shr.u64,shr.s64}", "l=ln"},
    {"shf.{l,r}.{clamp,wrap}.b32", "i=iin"},
    {"bfe.{u32,s32}", "i=inn"},
    {"bfe.{u64,s64}", "l=lnn"},
    {"prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "i=iii"},
    {"{dp4a,dp2a.lo,dp2a.hi}.{u32,s32}.{u32,s32}", "i=iii"},
    {"setp.{lt,le,eq,ne,ge,gt}.{u32,s32}", "p=ii"},
    {"setp.{lt,le,eq,ne,ge,gt}.{u64,s64}", "p=ll"},
    {"cvt{,.sat}.{u8,s8,u16,s16}.s32", "i=i"},
    {"{min,max}{.s16x2,.u16x2,.relu.s32}", "i=ii", 90},

    {"{add,sub,mul}.{rn,rm,rp,rz}{,.ftz}{,.sat}.f32", "f=ff"},
    {"fma.{rn,rm,rp,rz}{,.ftz}{,.sat}.f32", "f=fff"},
    {"div.{rn,rm,rp,rz}{,.ftz}.f32", "f=ff"},
    {"{rcp,sqrt}.{rn,rm,rp,rz}{,.ftz}.f32", "f=f"},
    {"{rcp,sqrt,rsqrt,ex2,lg2,sin,cos}.approx.ftz.f32", "f=f"},
    {"{abs,neg}{,.ftz}.f32", "f=f"},
    {"tanh.approx.f32", "f=f", 75},
    {"{copysign,{min,max}{,.ftz}}.f32", "f=ff"},
    {"{min,max}.NaN.f32", "f=ff", 80},
    {"setp.{lt,le,eq,ne,ge,gt,ltu,leu,equ,neu,geu,gtu,num,nan}{,.ftz}.f32", "p=ff"},
    {"set.{lt,geu}.{f32,u32}.f32", "i=ff"},
    {"{add,sub,mul,div}.{rn,rm,rp,rz}.f64", "d=dd"},
    {"fma.{rn,rm,rp,rz}.f64", "d=ddd"},
    {"{{rcp,sqrt}.{rn,rz},{rcp,rsqrt}.approx.ftz,abs,neg}.f64", "d=d"},
    {"{min,max}.f64", "d=dd"},
    {"setp.{lt,le,eq,ne,ge,gt,ltu,leu,equ,neu,geu,gtu,num,nan}.f64", "p=dd"},

    {"cvt.{rni,rmi,rpi,rzi}{,.ftz}.{u32,s32,u16,s16,u8,s8}.f32", "i=f"},
    {"cvt.{rni,rmi,rpi,rzi}.{u64,s64}.f32", "l=f"},
    {"cvt.{rni,rmi,rpi,rzi}.{u32,s32}.f64", "i=d"},
    {"cvt.{rni,rmi,rpi,rzi}.{u64,s64}.f64", "l=d"},
    {"cvt.{rni,rzi}.{u32,s32,s16}.f16", "i=h"},
    {"cvt.{rn,rm,rp,rz}.f32.{u32,s32,u16,s16,u8,s8}", "f=i"},
    {"cvt.{rn,rm,rp,rz}.f32.{u64,s64}", "f=l"},
    {"cvt.rn.f64.{u32,s32,s16,u8}", "d=i"},
    {"cvt.{rn,rm,rp,rz}.f64.{u64,s64}", "d=l"},
    {"cvt.{rn,rz}.f16.{u32,s32}", "h=i"},
    {"cvt.{rni,rmi,rpi,rzi,sat}{,.ftz}.f32.f32", "f=f"},
    {"cvt.{rni,rmi,rpi,rzi}.f64.f64", "d=d"},
    {"cvt.{rni,rmi,rpi,rzi}.f16.f16", "h=h"},
    {"cvt.{rn,rm,rp,rz}{,.ftz}.f32.f64", "f=d"},
    {"cvt{,.ftz}.f64.f32", "d=f"},
    {"cvt.{rn,rm,rp,rz}.f16.f32", "h=f"},
    {"cvt.rn.f16.f64", "h=d"},
    {"cvt.f32.f16", "f=h"},
    {"cvt.f64.f16", "d=h"},
    {"cvt.{rn,rz}{,.relu}.f16x2.f32", "H=ff", 80},
    {"cvt.{rn,rz}{,.relu}.bf16x2.f32", "G=ff", 80},
    {"cvt.{rn,rz}.bf16.f32", "g=f", 80},

    {"{add,sub,mul}.rn{,.ftz}{,.sat}.f16x2", "H=HH"},
    {"{add,sub,mul}.rn{,.sat}.f16", "h=hh"},
    {"fma.rn{,.ftz}{,.sat}.f16x2", "H=HHH"},
    {"fma.rn.f16", "h=hhh"},
    {"{neg,abs}.f16x2", "H=H"},
    {"setp.{lt,le,eq,ne,geu,gtu,nan}.f16", "p=hh"},
    {"set.{lt,eq,geu}.{f16x2,u32}.f16x2", "i=HH"},
    {"{ex2,tanh}.approx.f16", "h=h", 75},
    {"{ex2,tanh}.approx.f16x2", "H=H", 75},
    {"{min,max}{,.NaN}.f16x2", "H=HH", 80},
    {"fma.rn.relu.f16x2", "H=HHH", 80},
    {"fma.rn{,.relu}.bf16x2", "G=GGG", 80},
    {"{min,max}.bf16x2", "G=GG", 80},
    {"{add,mul}.rn.bf16x2", "G=GG", 90},
    {"set.{lt,geu}.bf16x2.bf16x2", "i=GG", 90},
};
// clang-format on

// The innermost braces first.
std::vector<std::string> expansions_of(const std::string& pattern) {
  const std::size_t close = pattern.find('}');
  if (close == std::string::npos) return {pattern};
  const std::size_t open = pattern.rfind('{', close);
  std::vector<std::string> all;
  for (std::size_t start = open + 1, end = 0; start <= close; start = end + 1) {
    end = std::min(pattern.find(',', start), close);
    for (std::string& each :
         expansions_of(pattern.substr(0, open) + pattern.substr(start, end - start) +
                       pattern.substr(close + 1))) {
      if (std::ranges::find(all, each) == all.end()) all.push_back(std::move(each));
    }
  }
  return all;
}

struct Binding {
  const char* type;
  const char* constraint;
  const char* canonical;
};

Binding binding_of(char format) {
  switch (format) {
    case 'l': return {"u64", "l", ""};
    case 'f': return {"float", "f", "bits"};
    case 'd': return {"double", "d", "bits"};
    case 'h': return {"u16", "h", "halves<0x7C00>"};
    case 'g': return {"u16", "h", "halves<0x7F80>"};
    case 'H': return {"u32", "r", "halves<0x7C00>"};
    case 'G': return {"u32", "r", "halves<0x7F80>"};
    default: return {"u32", "r", ""};
  }
}

// With `from_table`, the last operand is a parameter, which has encodings of its own.
std::string statement_for(const std::string& instruction, std::string_view formats,
                          bool from_table) {
  std::string operands;
  std::vector<std::string> inputs;
  for (const char format : formats.substr(2)) {
    const bool is_last = inputs.size() + 3 == formats.size();
    const std::string word = from_table && is_last
                                 ? "table.words[3]"
                                 : std::string(1, static_cast<char>('A' + inputs.size()));
    inputs.push_back(concat("\"", binding_of(format).constraint, "\"(as<", binding_of(format).type,
                            ">(", word, format == 'n' ? " % 70))" : "))"));
    operands += concat(", %", inputs.size());
  }
  const std::string text = formats[0] == 'p' ? concat("{ .reg .pred p; ", instruction, " p",
                                                      operands, "; selp.b32 %0, 5, 3, p; }")
                                             : concat(instruction, " %0", operands, ";");
  const Binding result = binding_of(formats[0]);
  return concat("{ ", result.type, " v; asm(\"", text, "\" : \"=", result.constraint,
                "\"(v) : ", join(inputs, ", "), "); ", from_table ? "s = s" : "r = r", " * 31 + ",
                result.canonical, "(v); }\n");
}

}  // namespace

std::string instruction_kernels(int architecture) {
  std::string source;
  int number = 0;
  for (const auto& [pattern, formats, since] : kInstructions) {
    const std::vector<std::string> instructions = expansions_of(std::string(pattern));
    ++number;
    if (since > architecture) continue;
    if (since == 90) source += "#if __CUDACC_VER_MAJOR__ >= 12\n";
    source += concat("KERNEL(", join(split(instructions[0], "."), "_"), "_", number, ",\n",
                     statement_for(instructions[0], formats, true));
    for (const std::string& instruction : instructions)
      source += statement_for(instruction, formats, false);
    source += since == 90 ? ")\n#endif\n" : ")\n";
  }
  return source;
}

}  // namespace cudnn_shim::test
