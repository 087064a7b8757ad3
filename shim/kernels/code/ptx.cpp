#include "shim/kernels/code/ptx.h"

#include <array>
#include <bit>
#include <cstdio>
#include <limits>
#include <map>

#include "support/text.h"

namespace cudnn_shim::kernels::ptx {
namespace {

struct Draft {
  std::string text;
  std::map<char, int> counts;  // of the names of each kind
};

constinit thread_local Draft* draft = nullptr;

constexpr int kWholeWarp = -1;
constexpr std::pair<char, const char*> kRegisterTypes[] = {
    {Bool::kKind, "pred"}, {kHalfKind, "b16"}, {Int::kKind, "b32"}, {Long::kKind, "b64"}};

Value new_label() { return {concat("$L", draft->counts['L']++)}; }

void place(const Value& label) { draft->text += label.text + ":\n"; }

void append(std::string_view instruction, const Value* result, Operands operands) {
  std::string& text = draft->text;
  text.append(instruction).append(" ");
  if (result != nullptr) text.append(result->text).append(",");
  for (const Value& operand : operands) text.append(operand.text).append(",");
  text.back() = ';';
  text += '\n';
}

}  // namespace

Value new_register(char kind) {
  return {std::string{'%', kind} + std::to_string(draft->counts[kind]++)};
}

Float::Float(float number) {
  std::array<char, 11> digits{};
  std::snprintf(digits.data(), digits.size(), "0f%08X", std::bit_cast<unsigned>(number));
  text = digits.data();
}

void emit(std::string_view instruction, Operands operands) {
  append(instruction, nullptr, operands);
}

void emit_if(const Bool& condition, std::string_view instruction, Operands operands) {
  draft->text += "@" + condition.text + " ";
  emit(instruction, operands);
}

Value result_of(char kind, std::string_view instruction, Operands operands) {
  Value result = new_register(kind);
  append(instruction, &result, operands);
  return result;
}

void assign(const Value& target, const Value& source) {
  emit(target.text[1] == Int::kKind ? "mov.b32" : "mov.b64", {target, source});
}

Value at(const Value& address, int offset) { return {concat("[", address.text, "+", offset, "]")}; }

Value list(Operands parts) { return list(std::vector(parts), 0, static_cast<int>(parts.size())); }

Int operator+(const Int& a, const Int& b) { return compute<Int>("add.s32", {a, b}); }
Int operator-(const Int& a, const Int& b) { return compute<Int>("sub.s32", {a, b}); }
Int operator*(const Int& a, const Int& b) { return compute<Int>("mul.lo.s32", {a, b}); }
Int operator&(const Int& a, const Int& b) { return compute<Int>("and.b32", {a, b}); }
Int operator|(const Int& a, const Int& b) { return compute<Int>("or.b32", {a, b}); }
Int operator<<(const Int& a, const Int& b) { return compute<Int>("shl.b32", {a, b}); }
Int operator>>(const Int& a, const Int& b) { return compute<Int>("shr.u32", {a, b}); }
Int min(const Int& a, const Int& b) { return compute<Int>("min.s32", {a, b}); }
Int max(const Int& a, const Int& b) { return compute<Int>("max.s32", {a, b}); }
Bool operator<(const Int& a, const Int& b) { return compute<Bool>("setp.lt.s32", {a, b}); }
Bool equal(const Int& a, const Int& b) { return compute<Bool>("setp.eq.s32", {a, b}); }
Bool is_below(const Int& index, const Int& limit) {
  return compute<Bool>("setp.lt.u32", {index, limit});
}
Int operator~(const Int& a) { return compute<Int>("not.b32", {a}); }
Int operator/(const Int& a, int power_of_two) {
  return a >> std::countr_zero(static_cast<unsigned>(power_of_two));
}
Int operator%(const Int& a, int power_of_two) { return a & (power_of_two - 1); }
Int select(const Bool& condition, const Int& yes, const Int& no) {
  return compute<Int>("selp.b32", {yes, no, condition});
}

Bool operator&(const Bool& a, const Bool& b) { return compute<Bool>("and.pred", {a, b}); }
Bool operator|(const Bool& a, const Bool& b) { return compute<Bool>("or.pred", {a, b}); }
Bool operator!(const Bool& a) { return compute<Bool>("not.pred", {a}); }

Float operator+(const Float& a, const Float& b) { return compute<Float>("add.rn.f32", {a, b}); }
Float operator-(const Float& a, const Float& b) { return compute<Float>("sub.rn.f32", {a, b}); }
Float operator*(const Float& a, const Float& b) { return compute<Float>("mul.rn.f32", {a, b}); }
Bool operator<(const Float& a, const Float& b) { return compute<Bool>("setp.lt.f32", {a, b}); }
Float multiply_add(const Float& a, const Float& b, const Float& addend) {
  return compute<Float>("fma.rn.f32", {a, b, addend});
}
Float abs(const Float& a) { return compute<Float>("abs.f32", {a}); }
Bool is_not_finite(const Float& a) { return !is_finite(a); }
Bool is_finite(const Float& a) { return abs(a) < std::numeric_limits<float>::infinity(); }

Double operator+(const Double& a, const Double& b) { return compute<Double>("add.rn.f64", {a, b}); }
Double operator*(const Double& a, const Double& b) { return compute<Double>("mul.rn.f64", {a, b}); }
Double widened(const Float& a) { return compute<Double>("cvt.f64.f32", {a}); }
Float rounded(const Double& a) { return compute<Float>("cvt.rn.f32.f64", {a}); }

// The compiler makes one instruction of these, and three of a mad.wide.
Long advanced(const Long& address, const Int& count, const Int& bytes_each) {
  const std::vector<Int> words = registers<Int>(2);
  emit("mov.b64", {list(words, 0, 2), address});
  const auto low = compute<Int>("mad.lo.cc.s32", {count, bytes_each, words[0]});
  const auto high = compute<Int>("madc.hi.s32", {count, bytes_each, words[1]});
  return compute<Long>("mov.b64", {list({low, high})});
}

Int thread_index() { return compute<Int>("mov.u32", {{"%tid.x"}}); }
Int block_index() { return compute<Int>("mov.u32", {{"%ctaid.x"}}); }
Int block_count() { return compute<Int>("mov.u32", {{"%nctaid.x"}}); }
Int shared_memory() { return compute<Int>("mov.u32", {{"shared_memory"}}); }
Long zeros() { return compute<Long>("mov.u64", {{"zeros"}}); }

Int from_lane(const Int& value, const Int& lane) {
  return compute<Int>("shfl.sync.idx.b32", {value, lane, Int(31), Int(kWholeWarp)});
}

Int from_neighbour(const Int& value) {
  return compute<Int>("shfl.sync.bfly.b32", {value, Int(1), Int(31), Int(kWholeWarp)});
}

Bool any_lane(const Bool& condition) {
  return compute<Bool>("vote.sync.any.pred", {condition, Int(kWholeWarp)});
}

Double warp_sum(const Double& value) {
  Double sum = value;
  for (int distance = 16; distance > 0; distance /= 2) {
    std::vector<Int> words = registers<Int>(2);
    emit("mov.b64", {list(words, 0, 2), sum});
    for (Int& word : words)
      word = compute<Int>("shfl.sync.bfly.b32", {word, Int(distance), Int(31), Int(kWholeWarp)});
    sum = sum + compute<Double>("mov.b64", {list(words, 0, 2)});
  }
  return sum;
}

void when(const Bool& condition, const Body& body) {
  const Value end = new_label();
  emit_if(!condition, "bra", {end});
  body();
  place(end);
}

void either(const Bool& condition, const Body& yes, const Body& no) {
  const Value end = new_label();
  when(condition, [&] {
    yes();
    emit("bra", {end});
  });
  no();
  place(end);
}

void repeat_until(const std::function<Bool()>& body) {
  const Value start = new_label();
  place(start);
  emit_if(!body(), "bra", {start});
}

void repeat_while(const std::function<Bool()>& condition, const Body& body) {
  when(condition(), [&] {
    repeat_until([&] {
      body();
      return !condition();
    });
  });
}

void for_range(const Int& first, const Int& end, const Int& step,
               const std::function<void(const Int&)>& body) {
  const Variable<Int> index(first);
  repeat_while([&] { return index < end; },
               [&] {
                 body(index);
                 index.set(index + step);
               });
}

std::string module_of(std::string_view target, const std::vector<Kernel>& kernels) {
  std::string module = concat(".version 8.0\n.target ", target, R"(
.address_size 64
.pragma "nounroll";
.extern .shared .align 128 .b8 shared_memory[];
.global .align 16 .b8 zeros[16];
)");
  for (const Kernel& kernel : kernels) {
    Draft own;
    draft = &own;
    kernel.body();
    draft = nullptr;
    module += concat(".visible .entry ", kernel.name, "(.param .align 8 .b8 arguments[",
                     kernel.argument_bytes, "])\n.maxntid ", kernel.threads, "\n.minnctapersm ",
                     kernel.blocks_on_multiprocessor, "\n{\n");
    for (const auto& [kind, type] : kRegisterTypes)
      module += concat(".reg .", type, " %", std::string{kind}, "<", own.counts[kind] + 1, ">;\n");
    module += own.text + "ret;\n}\n";
  }
  return module;
}

}  // namespace cudnn_shim::kernels::ptx
