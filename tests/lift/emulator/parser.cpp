#include <bit>
#include <cstring>
#include <optional>
#include <ranges>

#include "support/text.h"
#include "tests/lift/emulator/code.h"

namespace cudnn_shim::test::emulator {
namespace {

using Kind = Operand::Kind;

std::optional<Format> format_named(std::string name) {
  if (name == "pred") return Format{'p', 8};
  const bool is_pair = name.ends_with("x2");
  if (is_pair) name.resize(name.size() - 2);
  if (name == "bf16") return Format{'g', 16, is_pair};
  const std::string bits = name.substr(name.empty() ? 0 : 1);
  if (name.find_first_of("bsuf") != 0 ||
      (bits != "8" && bits != "16" && bits != "32" && bits != "64"))
    return std::nullopt;
  return Format{name[0], std::stoi(bits), is_pair};
}

std::vector<std::string> tokens_of(std::string_view text) {
  const auto is_in_word = [](char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%' || c == '.';
  };
  std::vector<std::string> tokens;
  for (std::size_t at = 0, end = 0; at < text.size() && text[at] != '\0'; at = end) {
    end = at + 1;
    if (text.substr(at).starts_with("//")) {
      end = text.find('\n', at);
    } else if (std::isspace(text[at]) == 0) {
      if (text[at] == '"') end = text.find('"', end) + 1;
      while (is_in_word(text[at]) && end < text.size()) {
        const std::size_t more = text.substr(end).starts_with("::") ? 2
                                 : is_in_word(text[end])            ? 1
                                                                    : 0;
        if (more == 0) break;
        end += more;
      }
      tokens.emplace_back(text.substr(at, end - at));
    }
  }
  return tokens;
}

class Parser {
 public:
  Parser(const std::string& ptx, GlobalMemory& memory) : tokens_(tokens_of(ptx)), memory_(memory) {}

  Code parse() {
    while (at_ < tokens_.size()) {
      if (skip(".version") || skip(".target") || skip(".address_size")) {
        take();
      } else if (skip(".pragma")) {
        while (take() != ";") continue;
      } else if (skip(".func") || peek() == ".entry") {
        parse_routine(skip(".entry"));
      } else if (!skip(".visible") && !skip(".extern") && !skip(".weak") && !skip(".common")) {
        parse_variable();
        expect(";");
      }
    }
    code_.shared_end = (code_.shared_end + 15) & ~Bits{15};
    for (Routine& routine : code_.routines) {
      for (Statement& statement : routine.statements) {
        for (Operand& operand : statement.operands) place_dynamic_shared(operand);
      }
    }
    return std::move(code_);
  }

 private:
  static constexpr const char* kDynamic = "dynamic shared memory";

  const std::string& peek(std::size_t ahead = 0) const { return tokens_.at(at_ + ahead); }
  const std::string& take() { return tokens_.at(at_++); }
  bool skip(std::string_view token) { return peek() == token && ++at_ != 0; }
  void expect(std::string_view token) {
    if (!skip(token))
      throw Fault(concat("expected ", token, " before ", peek(), " after ", tokens_[at_ - 1]));
  }

  void place_dynamic_shared(Operand& operand) const {
    if (operand.name == kDynamic) operand.number += code_.shared_end;
    for (Operand& part : operand.parts) place_dynamic_shared(part);
  }

  Operand named(const std::string& name) {
    for (const auto& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.find(name); found != scope.end()) return found->second;
    }
    if (name == "_") return {};
    if (name == "WARP_SZ") return {.kind = Kind::kNumber, .number = 32};
    // Anything else is a label, which may be yet to come.
    return {.kind = name[0] == '%' ? Kind::kSpecial : Kind::kSink, .name = name};
  }

  static Bits number_in(const std::string& text) {
    const bool is_float = text.size() > 2 && std::strchr("fFdD", text[1]) != nullptr;
    return is_float ? std::stoull(text.substr(2), nullptr, 16) : std::stoull(text, nullptr, 0);
  }

  Operand parse_operand() {
    if (skip("!")) {
      Operand operand = parse_operand();
      operand.is_negated = true;
      return operand;
    }
    if (skip("-")) return {.kind = Kind::kNumber, .number = -number_in(take())};
    for (const char* brackets : {"{}", "()", "[]"}) {
      if (!skip({brackets, 1})) continue;
      Operand list{.kind = *brackets == '[' ? Kind::kAddress : Kind::kList};
      for (; !skip(brackets + 1); skip(",")) {
        list.parts.push_back(parse_operand());
        if (skip("+")) list.number = parse_operand().number;
      }
      return list;
    }
    if (std::isdigit(peek()[0]) != 0) return {.kind = Kind::kNumber, .number = number_in(take())};
    if (skip("generic")) return parse_operand().parts.at(0);
    Operand operand = named(take());
    if (skip("|")) return {.kind = Kind::kList, .parts = {operand, parse_operand()}};
    return operand;
  }

  void declare_registers() {
    do {
      const std::string name = take();
      const Bits count = skip("<") ? number_in(take()) : 0;
      for (Bits i = 0; i < std::max<Bits>(count, 1); ++i)
        scopes_.back()[count > 0 ? concat(name, i) : name] = {.kind = Kind::kRegister,
                                                              .number = routine_.registers++};
      skip(">");
    } while (skip(","));
  }

  std::string initial_bytes(Bits size, int element_size) {
    std::string bytes;
    if (skip("=")) {
      const Operand value = parse_operand();
      for (const Operand& part : value.kind == Kind::kList ? value.parts : std::vector{value})
        bytes.append(reinterpret_cast<const char*>(&part.number), element_size);
    }
    bytes.resize(std::max<Bits>(size, bytes.size()));
    return bytes;
  }

  Routine::Parameter parse_variable(bool is_of_kernel = false) {
    const std::string space = take();
    Bits alignment = 1;
    int element_size = 8;
    while (peek()[0] == '.') {
      const std::string word = take().substr(1);
      if (word == "align") alignment = std::max(alignment, number_in(take()));
      if (const auto format = format_named(word)) element_size = format->bytes();
    }
    if (space.starts_with(".reg")) {
      declare_registers();
      return {};
    }
    const std::string name = take();
    const Bits size = element_size * (peek() == "[" ? total_of(parse_operand()) : 1);
    const auto next_in = [&](Bits& end) {
      const Bits unit = std::max<Bits>(alignment, element_size);
      return (end = (end + unit - 1) / unit * unit + size) - size;
    };
    Operand variable{.kind = Kind::kNumber};
    if (space == ".global") {
      variable.number = memory_.allocate(initial_bytes(size, element_size));
      variable.name = name;
    } else if (space == ".shared") {
      variable = size > 0 ? Operand{.kind = Kind::kNumber, .number = next_in(code_.shared_end)}
                          : Operand{.kind = Kind::kNumber, .name = kDynamic};
    } else if (space == ".const" || is_of_kernel) {
      Bits end = code_.constants.size();
      variable.number = next_in(end);
      code_.constants.resize(variable.number);
      code_.constants += initial_bytes(size, element_size);
    } else if (space == ".param" || space == ".local") {
      variable = {.kind = Kind::kInFrame, .number = next_in(routine_.frame_bytes)};
    } else {
      throw Fault("unknown directive " + space);
    }
    code_.addresses[name] = variable.number;
    scopes_.back()[name] = variable;
    return {variable.number, size};
  }

  static Bits total_of(const Operand& brackets) {
    return brackets.parts.empty() ? 0 : brackets.parts[0].number;
  }

  std::vector<Routine::Parameter> parse_parameters(bool is_of_kernel) {
    std::vector<Routine::Parameter> parameters;
    if (!skip("(")) return parameters;
    for (; !skip(")"); skip(",")) parameters.push_back(parse_variable(is_of_kernel));
    return parameters;
  }

  void parse_routine(bool is_kernel) {
    routine_ = {};
    scopes_.emplace_back();
    routine_.results = parse_parameters(false);
    routine_.name = take();
    const auto [known, is_new] = scopes_[0].try_emplace(
        routine_.name,
        Operand{.kind = Kind::kNumber, .number = kFirstFunction + code_.routines.size()});
    const std::size_t index = known->second.number - kFirstFunction;
    if (is_new) code_.routines.emplace_back();
    code_.constants.resize((code_.constants.size() + 15) & ~15U);
    routine_.parameters = parse_parameters(is_kernel);
    while (peek() != "{" && peek() != ";") take();
    if (!skip(";")) parse_body();
    scopes_.pop_back();
    code_.routines[index] = std::move(routine_);
  }

  void parse_body() {
    const std::size_t depth = scopes_.size();
    std::map<std::string, Bits> labels;
    do {
      if (skip("{")) {
        scopes_.emplace_back();
      } else if (skip("}")) {
        scopes_.pop_back();
      } else if (peek(1) == ":") {
        labels[take()] = routine_.statements.size();
        expect(":");
      } else if (peek() == ".pragma" || peek() == ".callprototype") {
        while (take() != ";") continue;
      } else if (peek()[0] == '.' && peek() != ".branchtargets") {
        parse_variable();
        expect(";");
      } else {
        routine_.statements.push_back(parse_statement());
      }
    } while (scopes_.size() > depth);
    for (Statement& statement : routine_.statements) {
      for (Operand& operand : statement.operands) {
        if (operand.kind == Kind::kSink && !operand.name.empty())
          operand.number = labels.at(operand.name);
      }
    }
  }

  Statement parse_statement() {
    Statement statement;
    for (std::size_t i = 0; peek(i) != ";"; ++i) statement.text += peek(i) + " ";
    if (skip("@")) statement.guard = parse_operand();
    const std::vector<std::string> words = split(take(), ".");
    statement.name = words[0];
    for (std::size_t i = 1; i < words.size(); ++i) {
      const auto format = format_named(words[i]);
      format ? statement.formats.push_back(*format) : statement.modifiers.push_back(words[i]);
    }
    for (; !skip(";"); skip(",")) {
      statement.operands.push_back(parse_operand());
      if (skip("+")) statement.operands.back().number += parse_operand().number;
    }
    statement.compute = computation_of(statement);
    return statement;
  }

  std::vector<std::string> tokens_;
  std::size_t at_ = 0;
  GlobalMemory& memory_;
  Code code_;
  Routine routine_;
  std::vector<std::map<std::string, Operand>> scopes_{1};
};

}  // namespace

Code parse(const std::string& ptx, GlobalMemory& memory) { return Parser(ptx, memory).parse(); }

}  // namespace cudnn_shim::test::emulator
