// Writes PTX in the manner of C++. An operator on these values adds an instruction to the kernel
// that this thread is writing, and a C++ loop unrolls. The driver's compiler does the rest.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudnn_shim::kernels::ptx {

// A register, a number, or any other operand.
struct Value {
  std::string text;
};

inline constexpr char kHalfKind = 'h';
Value new_register(char kind);

// NOLINTBEGIN(google-explicit-constructor): numbers are meant to be written plainly.
struct Bool : Value {
  static constexpr char kKind = 'p';
  explicit Bool(Value value) : Value(std::move(value)) {}
};
struct Int : Value {
  static constexpr char kKind = 'r';
  explicit Int(Value value) : Value(std::move(value)) {}
  Int(int number) : Value{std::to_string(number)} {}
};
struct Long : Value {
  static constexpr char kKind = 'd';
  explicit Long(Value value) : Value(std::move(value)) {}
};
// It shares its registers with Int, so a cast between the two keeps the bits.
struct Float : Value {
  static constexpr char kKind = 'r';
  explicit Float(Value value) : Value(std::move(value)) {}
  Float(float number);
};
// NOLINTEND(google-explicit-constructor)
struct Double : Value {
  static constexpr char kKind = 'd';
  explicit Double(Value value) : Value(std::move(value)) {}
};

using Operands = std::initializer_list<Value>;

void emit(std::string_view instruction, Operands operands = {});
void emit_if(const Bool& condition, std::string_view instruction, Operands operands);
Value result_of(char kind, std::string_view instruction, Operands operands);

template <class T>
T compute(std::string_view instruction, Operands operands) {
  return T(result_of(T::kKind, instruction, operands));
}

// Registers that are yet to be set.
template <class T>
std::vector<T> registers(int count) {
  std::vector<T> made;
  made.reserve(count);
  for (int i = 0; i < count; ++i) made.emplace_back(new_register(T::kKind));
  return made;
}

void assign(const Value& target, const Value& source);

// A register that is set more than once. A copy of it is that same register, not its present value.
template <class T>
struct Variable : T {
  explicit Variable(const T& first) : T(new_register(T::kKind)) { set(first); }
  void set(const T& value) const { assign(*this, value); }
};

Value at(const Value& address, int offset = 0);
Value list(Operands parts);

template <class T>
Value list(const std::vector<T>& all, int first, int count) {
  std::string text;
  for (const T& part : std::span(all).subspan(first, count)) text += "," + part.text;
  return {"{" + text.substr(1) + "}"};
}

Int operator+(const Int& a, const Int& b);
Int operator-(const Int& a, const Int& b);
Int operator*(const Int& a, const Int& b);
Int operator&(const Int& a, const Int& b);
Int operator|(const Int& a, const Int& b);
Int operator~(const Int& a);
Int operator<<(const Int& a, const Int& b);
// These three take the number as unsigned.
Int operator>>(const Int& a, const Int& b);
Int operator/(const Int& a, int power_of_two);
Int operator%(const Int& a, int power_of_two);
Int min(const Int& a, const Int& b);
Int max(const Int& a, const Int& b);
Bool operator<(const Int& a, const Int& b);
Bool equal(const Int& a, const Int& b);
// False for a negative index too.
Bool is_below(const Int& index, const Int& limit);
Int select(const Bool& condition, const Int& yes, const Int& no);

Bool operator&(const Bool& a, const Bool& b);
Bool operator|(const Bool& a, const Bool& b);
Bool operator!(const Bool& a);

// Each rounds by itself.
Float operator+(const Float& a, const Float& b);
Float operator-(const Float& a, const Float& b);
Float operator*(const Float& a, const Float& b);
Float multiply_add(const Float& a, const Float& b, const Float& addend);
Float abs(const Float& a);
Bool operator<(const Float& a, const Float& b);
Bool is_finite(const Float& a);
Bool is_not_finite(const Float& a);

Double operator+(const Double& a, const Double& b);
Double operator*(const Double& a, const Double& b);
Double widened(const Float& a);
Float rounded(const Double& a);

Long advanced(const Long& address, const Int& count, const Int& bytes_each);

Int thread_index();
inline Int lane_of_warp() { return thread_index() % 32; }
Int block_index();
Int block_count();
// The address of the block's dynamic shared memory.
Int shared_memory();
// The address of sixteen zero bytes in global memory.
Long zeros();

// All lanes of a warp must call these together.
Int from_lane(const Int& value, const Int& lane);
// Of the lane whose number differs in its last bit.
Int from_neighbour(const Int& value);
// The compiler keeps it in a register instead of working it out at each use, and knows that it is
// the same in the whole warp.
inline Int kept(const Int& value) { return from_lane(value, 0); }
Bool any_lane(const Bool& condition);
Double warp_sum(const Double& value);

using Body = std::function<void()>;

void when(const Bool& condition, const Body& body);
void either(const Bool& condition, const Body& yes, const Body& no);
void repeat_while(const std::function<Bool()>& condition, const Body& body);
// At least once, and until the body gives true.
void repeat_until(const std::function<Bool()>& body);
void for_range(const Int& first, const Int& end, const Int& step,
               const std::function<void(const Int&)>& body);

struct Kernel {
  std::string name;
  int threads;
  int blocks_on_multiprocessor;
  // It has one parameter of this size, which is called `arguments`.
  std::size_t argument_bytes;
  Body body;
};

// `target` is as in sm_80.
std::string module_of(std::string_view target, const std::vector<Kernel>& kernels);

}  // namespace cudnn_shim::kernels::ptx
