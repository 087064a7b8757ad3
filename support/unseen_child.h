// Runs a helper program that the host can neither see nor reap, and that raises no SIGCHLD in it.
#pragma once

namespace cudnn_shim {

// Where the helper writes its answer. Its standard output and error go nowhere.
inline constexpr int kAnswerDescriptor = 3;

struct UnseenOutcome {
  int answer = -1;  // a pipe with all that it wrote, for the caller to close; -1 if it did not run
  bool is_stuck = false;
};

// Waits for its end, or that long. It neither allocates nor locks, so it may follow a vfork.
// `input`, if given, becomes its standard input.
UnseenOutcome run_unseen(const char* const* words, const char* const* variables, int seconds,
                         int input = -1);

// For a helper that stays for a while. It holds none of the host's files open, and has no answer.
// That needs Linux 5.9.
bool can_run_unseen_apart();
void run_unseen_apart(const char* const* words, const char* const* variables, int seconds);

}  // namespace cudnn_shim
