// The decoder's text for each distinct instruction of a module.
//
// NVIDIA's nvdisasm decodes, and the caller runs it. It gets bare instruction words rather than the
// cubin: each distinct word is then decoded once, and the cubin's format does not matter to it.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace cudnn_shim::lift {

inline constexpr int kOldestSource = 70;
inline constexpr int kNewestSource = 90;

// The decoder is to be given these, and then a file that holds a listing's input.
std::vector<std::string> decoder_arguments(int architecture);

class Listing {
 public:
  struct Line {
    std::string_view text;
    // The text gives a branch's target as if the instruction stood here.
    std::uint32_t address;
  };

  // Throws Refusal unless the architecture can be lifted.
  explicit Listing(int architecture);
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  void add_code(std::string_view code);

  int architecture() const { return architecture_; }
  const std::string& input() const { return input_; }
  // Throws Refusal if the output is not what the known releases of the decoder print.
  void take_output(std::string output);

  // The word must have been added.
  Line line_of(const char* word) const;

 private:
  using Key = std::pair<std::uint64_t, std::uint64_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };
  static Key key_of(const char* word);

  int architecture_;
  std::unordered_map<Key, std::uint32_t, KeyHash> indices_;
  std::string input_;
  std::string output_;
  std::vector<std::string_view> texts_;
};

}  // namespace cudnn_shim::lift
