#include "code/ptx/variable.h"

#include <charconv>
#include <cstdint>
#include <cstring>

namespace cudnn_shim::ptx {
namespace {

// What the driver's allocator gives.
constexpr std::uint64_t kLargestAlignment = 256;
constexpr std::uint64_t kMostElements = std::uint64_t{1} << 40U;

std::optional<std::uint64_t> number_in(std::string_view text, int base = 10) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  const bool is_octal = base == 10 && text.size() > 1 && text[0] == '0';
  if (error != std::errc() || end != text.data() + text.size() || is_octal) return std::nullopt;
  return number;
}

struct Type {
  char kind = 0;  // b, u, s or f
  std::size_t width = 0;
};

// ".visible .global .align 4 .u32"
std::optional<Type> type_in(std::string_view head) {
  Tokens tokens(head);
  std::string_view token = tokens.next();
  while (token == ".visible" || token == ".weak" || token == ".common") token = tokens.next();
  if (token != ".global" && token != ".const") return std::nullopt;
  if ((token = tokens.next()) == ".align") {
    if (number_in(tokens.next()).value_or(UINT64_MAX) > kLargestAlignment) return std::nullopt;
    token = tokens.next();
  }
  const std::uint64_t bits = token.size() > 2 ? number_in(token.substr(2)).value_or(0) : 0;
  if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) || !tokens.next().empty() ||
      std::string_view("busf").find(token[1]) == std::string_view::npos)
    return std::nullopt;
  return Type{token[1], bits / 8};
}

// Compilers write a floating-point number as its bits.
std::optional<std::uint64_t> bits_in(std::string_view text, Type type, bool is_negative) {
  if (type.kind == 'f') {
    const bool is_exact =
        text.size() == 2 + 2 * type.width && text.starts_with(type.width == 4 ? "0f" : "0d");
    return is_exact && !is_negative ? number_in(text.substr(2), 16) : std::nullopt;
  }
  const auto number = text.starts_with("0x") ? number_in(text.substr(2), 16) : number_in(text);
  return number && is_negative ? 0 - *number : number;
}

bool read_values(std::string_view initializer, Type type, Contents& contents) {
  Tokens tokens(initializer);
  const bool is_list = tokens.peek() == "{";
  if (is_list) tokens.next();
  std::string_view after = ",";
  while (after == ",") {
    std::string_view token = tokens.next();
    const bool is_negative = token == "-";
    if (is_negative) token = tokens.next();
    const bool is_address = is_name(token) && !is_negative;
    const auto bits = is_address ? 0 : bits_in(token, type, is_negative);
    if (!bits) return false;
    contents.holds_addresses = contents.holds_addresses || is_address;
    contents.first_bytes.append(reinterpret_cast<const char*>(&*bits), type.width);
    after = tokens.next();
  }
  return after == (is_list ? "}" : ";");
}

}  // namespace

std::optional<Contents> contents_of(const Statement& variable) {
  const std::optional<Type> type = type_in(variable.head);
  if (!type) return std::nullopt;
  Tokens tokens(variable.text.substr(variable.head.size() + variable.name.size()));
  std::uint64_t count = 1;
  if (tokens.peek() == "[") {
    tokens.next();
    count = number_in(tokens.next()).value_or(0);
    if (count == 0 || count > kMostElements || tokens.next() != "]") return std::nullopt;
  }
  Contents contents{count * type->width, {}, false};
  const std::string_view next = tokens.next();
  const bool is_read =
      next == ";" || (next == "=" && read_values(variable.content, *type, contents));
  if (!is_read || contents.first_bytes.size() > contents.size) return std::nullopt;
  return contents;
}

}  // namespace cudnn_shim::ptx
