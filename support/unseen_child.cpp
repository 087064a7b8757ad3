// A child that ends without a signal is hidden from wait(), but exec gives it SIGCHLD back. So the
// helper is the child of such a hidden one. Both borrow the caller's memory while it is suspended,
// so they make only bare system calls, and this file is never instrumented.
#include "support/unseen_child.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace cudnn_shim {
namespace {

using Signals = unsigned long;  // as the kernel has them
constexpr int kStuck = 1;
constexpr long kCloseRange = 436;  // older headers have no name for it

template <class A = long, class B = long, class C = long, class D = long>
long system_call(long number, A a = 0, B b = 0, C c = 0, D d = 0) {
  // NOLINTBEGIN(google-readability-casting): each is an integer or a pointer
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"((long)d)
               : "rcx", "r10", "r11", "memory");
  // NOLINTEND(google-readability-casting)
  return number;
}

struct Job {
  const char* const* words;
  const char* const* variables;
  int seconds;
  int answer;  // -1 if it runs apart
  int input;
};

// Returns once the child has ended or called exec. Before glibc 2.25, the C library's own clone
// would spoil the caller's thread.
template <int StackBytes>
long start_borrowing(void (*body)(const Job*), const Job* job, long end_signal) {
  alignas(16) char stack[StackBytes];
  long result = SYS_clone;
  asm volatile("syscall; test %%rax, %%rax; jnz 1f; mov %%rdx, %%rdi; call *%%rbx; hlt; 1:"
               : "+a"(result)
               : "D"(CLONE_VM | CLONE_VFORK | end_signal), "S"(stack + sizeof(stack)), "d"(job),
                 "b"(body)
               : "rcx", "r11", "memory");
  return result;
}

// At an ordinary exit, valgrind would write out this copy of the host's buffers.
void end_at_once() { system_call(SYS_kill, system_call(SYS_getpid), SIGKILL); }

void become_helper(const Job* job) {
  system_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  // Its number may be any, if the host has closed its standard streams.
  const long input = system_call(SYS_fcntl, job->input, F_DUPFD_CLOEXEC, kAnswerDescriptor + 1);
  system_call(SYS_dup2, job->answer, kAnswerDescriptor);
  system_call(SYS_dup2, input, 0);
  system_call(SYS_fcntl, kAnswerDescriptor, F_SETFD, 0);
  const long nowhere = system_call(SYS_open, "/dev/null", O_WRONLY);
  system_call(SYS_dup2, nowhere, 1);
  system_call(SYS_dup2, nowhere, 2);
  // Ctrl-C then ends the helper, and with it the caller's wait. Ctrl-Z must not stop it, since the
  // caller cannot stop before it has ended.
  const Signals blocked = Signals{1} << (SIGTSTP - 1U);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof(blocked));
  system_call(SYS_execve, job->words[0], job->words, job->variables);
  end_at_once();
}

void watch_helper(const Job* job) {
  system_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (job->answer < 0) system_call(kCloseRange, 0, ~0U);
  const long by_default[4] = {};
  for (int signal = 1; signal <= 64; ++signal)
    system_call(SYS_rt_sigaction, signal, by_default, 0, sizeof(Signals));
  const long helper = start_borrowing<1024>(become_helper, job, SIGCHLD);
  const Signals ended = Signals{1} << (SIGCHLD - 1U);
  const timespec patience{job->seconds, 0};
  while (helper > 0 && system_call(SYS_wait4, helper, 0, WNOHANG) == 0) {
    if (system_call(SYS_rt_sigtimedwait, &ended, 0, &patience, sizeof(ended)) == -EAGAIN)
      system_call(SYS_exit, kStuck);
  }
  end_at_once();
}

bool gets_stuck(const Job& job) {
  const Signals all = ~Signals{0};
  Signals usual = 0;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &usual, sizeof(all));
  const long watcher = start_borrowing<3072>(watch_helper, &job, 0);
  int status = 0;
  if (watcher > 0) system_call(SYS_wait4, watcher, &status, __WALL);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &usual, 0, sizeof(usual));
  return WEXITSTATUS(status) == kStuck;
}

}  // namespace

UnseenOutcome run_unseen(const char* const* words, const char* const* variables, int seconds,
                         int input) {
  // Nobody reads until the helper has ended, so it must fail and not wait if the pipe is full.
  int ends[2] = {-1, -1};
  if (system_call(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0) return {};
  system_call(SYS_fcntl, ends[1], F_SETPIPE_SZ, 512 << 10);
  const bool is_stuck = gets_stuck({words, variables, seconds, ends[1], input});
  system_call(SYS_close, ends[1]);
  return {ends[0], is_stuck};
}

bool can_run_unseen_apart() { return system_call(kCloseRange, ~0U, ~0U) == 0; }

void run_unseen_apart(const char* const* words, const char* const* variables, int seconds) {
  gets_stuck({words, variables, seconds, -1, -1});
}

}  // namespace cudnn_shim
