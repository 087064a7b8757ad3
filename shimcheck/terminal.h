// How shimcheck talks to a person: colour, progress, and text that is safe to paste.
#pragma once

#include <chrono>
#include <string>

namespace cudnn_shim::shimcheck {

enum class Tone { kGood, kCaution, kBad };

// In colour if standard output is a terminal and NO_COLOR is not set.
std::string painted(Tone tone, const std::string& text);

// One word to a shell, whatever it holds.
std::string shell_word(const std::string& word);

std::string megabytes(std::uint64_t bytes);

// Shows long work on standard error: one line that changes on a terminal, and elsewhere a new line
// now and then. Quick work shows nothing.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const std::string& text);

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  bool is_on_screen_ = false;
};

}  // namespace cudnn_shim::shimcheck
