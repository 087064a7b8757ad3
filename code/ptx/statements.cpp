#include "code/ptx/statements.h"

#include <algorithm>
#include <array>

namespace cudnn_shim::ptx {
namespace {

using Kind = Statement::Kind;

constexpr auto kWordLetters = [] {
  std::array<bool, 256> letters{};
  for (const char c :
       std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%."))
    letters[static_cast<unsigned char>(c)] = true;
  return letters;
}();

bool is_word_letter(char c) { return kWordLetters[static_cast<unsigned char>(c)]; }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::string_view between(const char* start, const char* end) {
  return {start, static_cast<std::size_t>(end - start)};
}

class StatementReader {
 public:
  explicit StatementReader(std::string_view module) : module_(module), tokens_(module) {}

  std::optional<Statement> next() {
    const std::string_view first = tokens_.next();
    if (first.empty()) return std::nullopt;
    statement_ = {};
    start_ = first.data();
    if (is_one_of(first, {".version", ".target", ".address_size", ".file"})) return rest_of_line();
    if (first == ".pragma") return ended_by(skip_to(";"));
    read_head(first);
    if (statement_.kind != Kind::kVariable) return read_code();
    const std::string_view last = skip_to("=;");
    return last == ";" ? ended_by(last) : ended_by(skip_to(";"), last);
  }

 private:
  std::string_view required_token() {
    const std::string_view token = tokens_.next();
    if (token.empty()) throw NotUnderstood("it ends inside a statement");
    return token;
  }

  // To one of these marks outside all brackets. A comma there would start a second declaration.
  std::string_view skip_to(std::string_view marks) {
    for (int depth = 0;;) {
      const std::string_view token = required_token();
      const char mark = token[0];
      if (depth == 0 && marks.find(mark) != std::string_view::npos) return token;
      if (mark == '{' || mark == '(') ++depth;
      if (mark == '}' || mark == ')') --depth;
      if (depth < 0 || (depth == 0 && mark == ',' && statement_.kind == Kind::kVariable))
        throw NotUnderstood("it has an unusual statement");
    }
  }

  Statement rest_of_line() {
    const std::string_view rest = module_.substr(static_cast<std::size_t>(start_ - module_.data()));
    statement_.text = rest.substr(0, rest.find('\n'));
    Tokens words(statement_.text);
    for (std::string_view word; !(word = words.next()).empty();) {
      if (word == "debug" || word == ";" || word == "{")
        throw NotUnderstood("it has an unusual directive");
    }
    tokens_ = Tokens(rest.substr(statement_.text.size()));
    return statement_;
  }

  void read_head(std::string_view token) {
    while (is_one_of(token, {".visible", ".extern", ".weak", ".common"})) token = required_token();
    if (token == ".entry" || token == ".func") {
      statement_.kind = token == ".entry" ? Kind::kKernel : Kind::kFunction;
    } else if (is_one_of(token, {".global", ".const", ".shared", ".local", ".tex"})) {
      statement_.kind = Kind::kVariable;
    } else {
      throw NotUnderstood("it has the statement " + std::string(token.substr(0, 40)));
    }
    // Results and attributes stand before the name, in parentheses.
    while (!is_name(token = required_token())) {
      if (token == "(") {
        skip_to(")");
      } else if (!is_word_letter(token[0]) || token[0] == '%') {
        throw NotUnderstood("it has a declaration without a name");
      }
    }
    if (tokens_.peek() == "<") throw NotUnderstood("it declares numbered names");
    statement_.head = between(start_, token.data());
    statement_.name = token;
  }

  Statement read_code() {
    std::string_view last;
    // A pragma for one function stands before its body, and has a semicolon of its own.
    while ((last = skip_to("{;.")) != "{" && last != ";") {
      if (last == ".pragma") skip_to(";");
    }
    return last == ";" ? ended_by(last) : ended_by(skip_to("}"), last);
  }

  Statement ended_by(std::string_view last, std::string_view before_content = {}) {
    statement_.text = between(start_, last.data() + 1);
    if (!before_content.empty())
      statement_.content = between(before_content.data() + 1, last.data() + 1);
    return statement_;
  }

  std::string_view module_;
  Tokens tokens_;
  const char* start_ = nullptr;
  Statement statement_;
};

}  // namespace

std::string_view Tokens::next() {
  const auto skip_past = [this](std::string_view end, std::size_t from) {
    const std::size_t at = rest_.find(end, from);
    if (at == std::string_view::npos && end != "\n")
      throw NotUnderstood("a comment or string has no end");
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
  };
  while (!rest_.empty()) {
    const char first = rest_[0];
    if (static_cast<unsigned char>(first) <= ' ') {
      rest_.remove_prefix(1);
    } else if (first == '"') {
      skip_past("\"", 1);
    } else if (first == '/' && (rest_.starts_with("//") || rest_.starts_with("/*"))) {
      skip_past(rest_[1] == '/' ? "\n" : "*/", 2);
    } else {
      std::size_t length = 1;
      while (is_word_letter(first) && length < rest_.size() && is_word_letter(rest_[length]))
        ++length;
      const std::string_view token(rest_.data(), length);
      rest_.remove_prefix(length);
      return token;
    }
  }
  return {};
}

bool is_name(std::string_view token) {
  const char first = token.empty() ? ' ' : token[0];
  return is_word_letter(first) && first != '.' && first != '%' && (first < '0' || first > '9');
}

bool Statement::has_directive(std::string_view directive) const {
  Tokens tokens(head);
  for (std::string_view token; !(token = tokens.next()).empty();) {
    if (token == directive) return true;
  }
  return false;
}

bool Statement::is_linked() const {
  return is_one_of(Tokens(head).next(), {".visible", ".extern", ".weak", ".common"});
}

std::vector<Statement> statements_of(std::string_view module) {
  if (Tokens(module).next() != ".version") throw NotUnderstood("it is not plain PTX");
  std::vector<Statement> statements;
  for (StatementReader reader(module); const auto statement = reader.next();)
    statements.push_back(*statement);
  return statements;
}

}  // namespace cudnn_shim::ptx
