// What machine code reads from its constant banks, and the addresses that it is given.
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "lift/translation.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

// The driver's words at the start of bank 0.
constexpr std::string_view kDimensions[] = {"mov.u32 ^0, %ntid.x",   "mov.u32 ^0, %ntid.y",
                                            "mov.u32 ^0, %ntid.z",   "mov.u32 ^0, %nctaid.x",
                                            "mov.u32 ^0, %nctaid.y", "mov.u32 ^0, %nctaid.z"};
constexpr std::uint32_t kSharedWindow = 0x18;
constexpr std::uint32_t kLocalWindow = 0x20;
constexpr std::uint32_t kStackPointer = 0x28;
constexpr std::uint32_t kDynamicSharedBytes = 0x2C;

int bytes_of(std::string_view format) {
  return format == "b32" ? 4 : format.ends_with("16") ? 2 : 1;
}

std::uint64_t number_in(std::string_view bytes, std::int64_t at, int size) {
  require(at >= 0 && static_cast<std::size_t>(at + size) <= bytes.size(), "a read outside a bank");
  std::uint64_t number = 0;
  std::memcpy(&number, &bytes[at], size);
  return number;
}

// A read outside a bank is harmless, so the compiler may move one in front of its check. PTX has no
// such promise, so each index is kept inside, and aligned.
Value bounded(Translation& t, Value index, std::int64_t at, std::uint64_t bank_size, int size) {
  require(bank_size >= static_cast<std::uint64_t>(size), "a read outside a bank");
  return t.pure(
      Type::k32, "min.u32 ^0, #0, #1",
      {t.both(t.add(index, t.word(at)), t.word(-size)), t.word((bank_size - size) & -size)});
}

}  // namespace

Value Translation::constant_at(const Operand& operand, int extra_offset, std::string_view format) {
  require(operand.kind == Operand::Kind::kConstant && operand.terms[0].suffix.empty() &&
              operand.terms[1].location == kZero,
          "an unknown form of constant");
  std::int64_t at = operand.number + extra_offset;
  Value index = read(operand.terms[0].location);
  if (const auto known = bits_in(index)) {
    at = static_cast<std::int32_t>(at + *known);
    index = kNoValue;
  }
  if (operand.bank == 0) return from_bank0(at, index, format);
  if (operand.bank == 2) return from_bank2(at, index, format);
  if (operand.bank == 3) return from_bank3(at, index, format);
  if (operand.bank == 4 && format == "b32") return from_bank4(at, index);
  throw Refusal(concat("constant bank ", operand.bank));
}

Value Translation::from_bank0(std::int64_t at, Value index, std::string_view format) {
  const int size = bytes_of(format);
  if (index != kNoValue) {
    require(function.is_kernel && !kernel.parameters.empty(), "an index into bank 0");
    const Value within =
        bounded(*this, index, at - kernel.first_parameter, kernel.parameter_bytes(), size);
    return pure(Type::k32, keep(concat("ld.param.", format, " ^0, [$0]")),
                {add(pure(Type::k32, "mov.u32 ^0, lifted_parameter0", {}), within)});
  }
  require(at >= 0 && at % size == 0, "a read outside a bank");
  const Value whole = parameter_word(at & ~3);
  if (size == 4) return whole;
  return pure(Type::k32, format[0] == 's' ? "bfe.s32 ^0, $0, #1, #2" : "bfe.u32 ^0, $0, #1, #2",
              {whole, word(at % 4 * 8), word(8 * size)});
}

Value Translation::parameter_word(std::uint32_t at) {
  if (!function.is_kernel) {
    const auto index = std::ranges::find(routines.ambient, at) - routines.ambient.begin();
    require(kFirstAmbient + index < kLocations, "subroutines that read too many parameters");
    if (index == std::ssize(routines.ambient)) routines.ambient.push_back(at);
    return latest(kFirstAmbient + index);
  }
  if (at < kernel.first_parameter) return driver_word(at);
  require(!kernel.handles.contains(at), "the handle of a texture reference as a value");
  at -= kernel.first_parameter;
  // A word may hold several small parameters, and padding.
  Value value = word(0);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const std::uint32_t start = kernel.parameters[i].offset;
    const std::uint32_t size = kernel.parameters[i].size;
    const auto load = [&](const char* format, std::uint32_t from) {
      return pure(Type::k32, keep(concat("ld.param.", format, " ^0, [lifted_parameter", i, "+#0]")),
                  {word(from - start)});
    };
    if (start % 4 == 0 && start <= at && at + 4 <= start + size) return load("b32", at);
    for (std::uint32_t byte = std::max(start, at); byte < std::min(start + size, at + 4); ++byte)
      value = either(value, pure(Type::k32, kShiftLeft, {load("u8", byte), word(8 * (byte - at))}));
  }
  require(at < ((kernel.parameter_bytes() + 7) & ~7U), "a read behind the parameters");
  return value;
}

Value Translation::driver_word(std::uint32_t at) {
  if (at < kSharedWindow) return pure(Type::k32, kDimensions[at / 4], {});
  if (at == kStackPointer) return add(stack_address(), word(kernel.stack_bytes));
  if (at == kDynamicSharedBytes) return pure(Type::k32, "mov.u32 ^0, %dynamic_smem_size", {});
  Value pair = kNoValue;
  if ((at & ~4U) == kSharedWindow && kernel.architecture < 90) pair = shared_window();
  if ((at & ~4U) == kLocalWindow)
    pair = subtract(pure(Type::k64, "cvta.local.u64 ^0, lifted_stack", {}), widen(stack_address()));
  // The default cache policy, which PTX does not name.
  if (kernel.architecture >= 80 && (at & ~4U) == (kernel.architecture >= 90 ? 0x208U : 0x118U))
    return word(0);
  if (pair == kNoValue) throw Refusal(concat("word ", at / 4, " of the driver's constants"));
  return at % 8 == 0 ? low(pair) : high(pair);
}

Value Translation::stack_address() { return pure(Type::k32, "mov.u32 ^0, lifted_stack", {}); }

// Dynamic shared memory follows the static, as it did.
Value Translation::shared_base() {
  program.declarations["lifted_shared"] =
      kernel.shared_bytes != 0
          ? concat(".shared .align 16 .b8 lifted_shared[", kernel.shared_bytes, "]")
          : ".extern .shared .align 16 .b8 lifted_shared[]";
  return subtract(pure(Type::k32, "mov.u32 ^0, lifted_shared", {}), word(kernel.first_shared));
}

Value Translation::shared_window() {
  shared_base();
  return pure(Type::k64, "cvta.shared.u64 ^0, lifted_shared", {});
}

// From sm_90 on, an offset is itself the low word of the generic address.
Value Translation::upper_half_of_shared_window() {
  require(kernel.architecture >= 90, "the shared window of another architecture");
  const Value window = shared_window();
  const Value is_elsewhere =
      compare({Comparison::kUnequal}, low(window), word(kernel.first_shared));
  add_node({.op = Op::kEffect, .guard = is_elsewhere, .text = "trap"});
  return high(window);
}

Value Translation::from_bank2(std::int64_t at, Value index, std::string_view format) {
  const int size = bytes_of(format);
  if (index == kNoValue) {
    const std::uint64_t sign = format[0] == 's' ? 1U << (8 * size - 1) : 0;
    return word((number_in(kernel.literals, at, size) ^ sign) - sign);
  }
  const Value within = bounded(*this, index, at, kernel.literals.size(), size);
  if (std::string& text = program.declarations["lifted_literals"]; text.empty()) {
    text = concat(".const .align 8 .b8 lifted_literals[", kernel.literals.size(), "] = {");
    for (const char byte : kernel.literals) text += concat(static_cast<unsigned char>(byte), ",");
    text.back() = '}';
  }
  return pure(Type::k32, keep(concat("ld.const.", format, " ^0, [$0]")),
              {add(pure(Type::k32, "mov.u32 ^0, lifted_literals", {}), within)});
}

Value Translation::variables_at(std::uint64_t place) {
  program.declarations[std::string(kVariablesPointer)] =
      concat(".visible .const .align 8 .b64 ", kVariablesPointer);
  return add(pure(Type::k64, keep(concat("ld.const.b64 ^0, [", kVariablesPointer, "]")), {}),
             program.constant(Type::k64, place));
}

// The variables that were declared __constant__.
Value Translation::from_bank3(std::int64_t at, Value index, std::string_view format) {
  constexpr std::string_view kSection = ".nv.constant3";
  const std::uint64_t bank_size = kernel.module.cubin().section(kSection).size;
  Value address = variables_at(*kernel.module.place_of(kSection));
  if (index != kNoValue)
    address = add(address,
                  widen(bounded(*this, index, std::exchange(at, 0), bank_size, bytes_of(format))));
  require(at >= 0 && static_cast<std::uint64_t>(at) < bank_size, "a read outside a bank");
  return pure(Type::k32, keep(concat("ld.global.nc.", format, " ^0, [$0+#1]")),
              {address, word(at)});
}

// The addresses of variables and functions.
Value Translation::from_bank4(std::int64_t at, Value index) {
  const auto half_of = [&](std::uint64_t entry, const Cubin::Relocation& relocation) {
    require(relocation.type == relocation::kWhole || relocation.type == relocation::kGeneric,
            "an address of an unknown kind");
    const std::string_view bank = kernel.module.cubin().section(".nv.constant4").bytes;
    const Value address =
        address_of(relocation, static_cast<std::int64_t>(number_in(bank, entry, 8)));
    return (at & 4) == 0 ? low(address) : high(address);
  };
  const Cubin::Relocations& addresses = kernel.module.addresses();
  if (index == kNoValue) {
    require(addresses.contains(at & ~7), "a read outside a bank");
    return half_of(at & ~7, addresses.at(at & ~7));
  }
  // Only the address of a function is looked up so. For any other index the lifted code traps.
  Value value = word(0);
  Value is_found = truth(false);
  for (const std::uint64_t entry : kernel.module.entries_of_functions()) {
    const Value is_it = compare({Comparison::kEqual}, index, word(entry - (at & ~7)));
    value = select(is_it, half_of(entry, addresses.at(entry)), value);
    is_found = either(is_found, is_it);
  }
  add_node({.op = Op::kEffect, .guard = both(guard_value(), invert(is_found)), .text = "trap"});
  return value;
}

Value Translation::address_of(const Cubin::Relocation& relocation, std::int64_t stored_addend) {
  const Cubin& cubin = kernel.module.cubin();
  const Cubin::Symbol& symbol = cubin.symbols()[relocation.symbol];
  const std::int64_t addend = relocation.addend.value_or(stored_addend);
  if (symbol.type == STT_FUNC) {
    // A return address is never used, since each return goes back to its call.
    if (symbol.section == code.section() && addend != 0) return program.constant(Type::k64, addend);
    require(!symbol.is_kernel && addend == 0, "the address of a kernel");
    return program.constant(Type::k64, SourceModule::token_of(relocation.symbol));
  }
  const auto place = kernel.module.place_of(cubin.sections()[symbol.section].name);
  require(place.has_value(), "the address of something that is no variable of the module");
  return variables_at(*place + symbol.value + addend);
}

}  // namespace cudnn_shim::lift
