// Seeded command lines with words that are hard to pass on.
#pragma once

#include <random>

#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class LineMaker {
 public:
  explicit LineMaker(unsigned seed) : random_(seed) {}

  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string hard_word() {
    const Words pieces{"a", "-", "--", " ", ",", "a:b", "'", "\"", "=", "$x", "\\", "--rm", "\n"};
    return one_of(pieces) + one_of(pieces) + one_of(pieces);
  }

  // An "@" in a word stands for a hard one.
  Words some_of(const std::vector<Words>& choices) {
    Words words;
    for (unsigned count = random_() % 5; count > 0; --count) words = words + one_of(choices);
    for (std::string& word : words) {
      if (word.ends_with('@')) word.replace(word.size() - 1, 1, hard_word());
    }
    return words;
  }

 private:
  std::mt19937 random_;
};

}  // namespace cudnn_shim::test
