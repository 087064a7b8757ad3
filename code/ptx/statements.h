// Splits PTX into its top-level statements, and reads the names in them.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cudnn_shim::ptx {

// For PTX that we do not understand well enough to cut.
struct NotUnderstood : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Statement {
  enum class Kind {
    kDirective,  // holds for the whole module
    kKernel,
    kFunction,
    kVariable,
  };

  Kind kind = Kind::kDirective;
  std::string_view text;
  std::string_view head;  // up to the name
  std::string_view name;
  // What follows a body's opening brace, or a variable's "=". It ends where `text` does.
  std::string_view content;

  bool has_directive(std::string_view directive) const;
  // Whether other objects of a relocatable program can name it.
  bool is_linked() const;
};

// Throws NotUnderstood.
std::vector<Statement> statements_of(std::string_view module);

// The words and the punctuation of a text, without its comments and strings.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  // Empty at the end. A word includes its dots, as in "ld.global.f32". Throws NotUnderstood.
  std::string_view next();
  std::string_view peek() const { return Tokens(*this).next(); }

 private:
  std::string_view rest_;
};

bool is_name(std::string_view token);

}  // namespace cudnn_shim::ptx
