#include "code/ptx/scheduling.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim::ptx {
namespace {

using Words = std::vector<std::string>;

// Without the target, and without comments, whose numbers run on from one compilation to the next.
Words words_of(std::string_view ptx) {
  Words words;
  for (const std::string& line : split(ptx, "\n")) {
    if (line.starts_with(".target")) continue;
    for (std::string& word : split(line.substr(0, line.find("//")), " \t;,{}"))
      words.push_back(std::move(word));
  }
  return words;
}

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [word](auto start) { return word.starts_with(start); });
}

// The ways in which a warp's threads exchange values without naming those that take part.
bool may_rely_on_step(std::string_view word) {
  return starts_with_any(word, {"shfl.", "vote.", "st.volatile.", "activemask."}) &&
         !starts_with_any(word, {"shfl.sync.", "vote.sync."});
}

// Whoever wrote these ran the source on a GPU that does not keep a warp in step.
bool needs_tensor_cores(std::string_view word) {
  return starts_with_any(word, {"wmma.", "mma."}) || word.find(".bf16") != std::string_view::npos;
}

// In step, the thread that wins a lock waits for the others of its warp, which wait for the lock.
bool may_take_a_lock(const Words& words) {
  const auto has_atomic = [&words](std::string_view operation) {
    return std::ranges::any_of(words, [operation](std::string_view word) {
      return word.starts_with("atom.") && word.find(operation) != std::string_view::npos;
    });
  };
  return has_atomic(".cas.") && has_atomic(".exch.");
}

bool gives_up(std::string_view word) { return word == "trap" || word == "__assertfail"; }

bool has_effect(std::string_view word) {
  return word == "call" || (starts_with_any(word, {"st.", "atom.", "red.", "sust.", "call."}) &&
                            !word.starts_with("st.local."));
}

int kernels_with_effect(const Words& words) {
  int count = 0;
  bool is_in_idle_kernel = false;
  for (const std::string& word : words) {
    if (word == ".entry" || word == ".func") is_in_idle_kernel = word == ".entry";
    if (!is_in_idle_kernel || !has_effect(word)) continue;
    is_in_idle_kernel = false;
    ++count;
  }
  return count;
}

}  // namespace

bool should_run_in_step(std::string_view for_pascal, std::string_view for_newest) {
  const Words pascal = words_of(for_pascal);
  const Words newest = words_of(for_newest);
  // Code for the link-time optimizer has no PTX to judge by.
  if (pascal.empty()) return false;
  const bool shows_need = std::ranges::any_of(newest, may_rely_on_step);
  if (pascal == newest) return shows_need || !may_take_a_lock(newest);
  // The source tests __CUDA_ARCH__, and may do nothing for Pascal where it works for the newest.
  return shows_need && std::ranges::none_of(newest, needs_tensor_cores) &&
         std::ranges::count_if(pascal, gives_up) <= std::ranges::count_if(newest, gives_up) &&
         kernels_with_effect(pascal) >= kernels_with_effect(newest);
}

}  // namespace cudnn_shim::ptx
