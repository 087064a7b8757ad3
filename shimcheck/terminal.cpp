#include "shimcheck/terminal.h"

#include <unistd.h>

#include <iostream>

#include "support/environment.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr const char* kClearLine = "\r\033[K";

bool understands_escapes(int descriptor) {
  return isatty(descriptor) == 1 && Environment::current().get("TERM") != "dumb";
}

}  // namespace

std::string painted(Tone tone, const std::string& text) {
  if (!understands_escapes(STDOUT_FILENO) || !Environment::current().get("NO_COLOR").empty())
    return text;
  constexpr const char* kColours[] = {"32", "33", "31"};
  return concat("\033[1;", kColours[static_cast<int>(tone)], "m", text, "\033[0m");
}

std::string shell_word(const std::string& word) {
  constexpr const char* kHarmless =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,=@";
  if (!word.empty() && word.find_first_not_of(kHarmless) == std::string::npos) return word;
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return result + "'";
}

std::string megabytes(std::uint64_t bytes) { return concat((bytes + 999'999) / 1'000'000, " MB"); }

Progress::~Progress() {
  if (is_on_screen_) std::cerr << kClearLine;
}

void Progress::show(const std::string& text) {
  using namespace std::chrono_literals;
  static const bool on_terminal = understands_escapes(STDERR_FILENO);
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < (on_terminal ? 300ms : 10'000ms)) return;
  last_ = now;
  is_on_screen_ = on_terminal;
  std::cerr << (on_terminal ? kClearLine + text : text + "\n");
}

}  // namespace cudnn_shim::shimcheck
