#include "shimcheck/fetch/supervision.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <chrono>
#include <fstream>
#include <iostream>
#include <thread>

#include "shimcheck/commands.h"
#include "support/command.h"
#include "support/file_descriptor.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::chrono::milliseconds kGlance{20};
// For an installer to end by itself, and put the terminal back if it was asking for a password.
constexpr std::chrono::seconds kGrace{2};

// A handler sets them, since blocking would not cover the threads that the driver has started.
std::atomic<int> postponed_signal = 0;
std::atomic<bool> came_from_terminal = false;

void note_postponed_signal(int number, siginfo_t* about, void* /*context*/) {
  came_from_terminal = number == SIGINT && about->si_code == SI_KERNEL;
  postponed_signal = number;
}

// It ends when we do, however we end. Its messages go to `output`.
pid_t start_program(const std::vector<std::string>& words, const Environment& environment,
                    int output) {
  const Command command(words, environment);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (getppid() == parent) execvpe(command.argv()[0], command.argv(), command.envp());
  _exit(int{kNoSuchProgram});
}

// Nothing while it runs.
std::optional<int> exit_status_of(pid_t child, int options) {
  int status = 0;
  const pid_t ended = child < 0 ? child : waitpid(child, &status, options);
  if (ended <= 0) return ended == 0 ? std::nullopt : std::optional(int{kNoSuchProgram});
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// What a cluster calls pip is often a script around it. The installer has no process group of its
// own, because it could then not ask for the password of an index.
void add_with_descendants(pid_t process, std::vector<pid_t>& family) {
  family.push_back(process);
  std::ifstream children(concat("/proc/", process, "/task/", process, "/children"));
  for (pid_t child = 0; children >> child;) add_with_descendants(child, family);
}

int stop_installer(pid_t installer) {
  std::vector<pid_t> family;
  add_with_descendants(installer, family);
  // The terminal has told them all, and a second signal would interrupt their own cleaning up.
  if (!came_from_terminal) {
    for (const pid_t process : family) kill(process, postponed_signal);
  }
  const auto end = std::chrono::steady_clock::now() + kGrace;
  std::optional<int> status;
  while (!(status = exit_status_of(installer, WNOHANG)) && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(kGlance);
  family.erase(family.begin());
  if (!status) add_with_descendants(installer, family);
  for (const pid_t process : family) kill(process, SIGKILL);
  if (!status) exit_status_of(installer, 0);
  return 128 + postponed_signal;
}

}  // namespace

PostponedEnd::PostponedEnd() {
  struct sigaction noting {};
  noting.sa_sigaction = note_postponed_signal;
  noting.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    sigaction(number, nullptr, &former_[number]);
    // As under nohup.
    if (former_[number].sa_handler != SIG_IGN) sigaction(number, &noting, nullptr);
  }
}

PostponedEnd::~PostponedEnd() {
  for (const auto& [number, action] : former_) sigaction(number, &action, nullptr);
  if (is_due()) raise(postponed_signal.exchange(0));
}

bool PostponedEnd::is_due() { return postponed_signal != 0; }

int supervise(const std::vector<std::string>& command, const Environment& environment,
              const std::function<void()>& meanwhile) {
  std::cout.flush();
  const pid_t child = start_program(command, environment, STDERR_FILENO);
  for (;; std::this_thread::sleep_for(kGlance)) {
    if (child > 0 && PostponedEnd::is_due()) return stop_installer(child);
    if (const auto status = exit_status_of(child, WNOHANG)) return *status;
    meanwhile();
  }
}

std::optional<std::string> output_of_program(const std::vector<std::string>& command,
                                             const Environment& environment) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return std::nullopt;
  const FileDescriptor reader(ends[0]);
  const pid_t child = start_program(command, environment, FileDescriptor(ends[1]).get());
  std::string said;
  char buffer[512];
  for (ssize_t got = 0; (got = read(reader.get(), buffer, sizeof(buffer))) > 0;)
    said.append(buffer, static_cast<std::size_t>(got));
  return exit_status_of(child, 0) == 0 ? std::optional(said) : std::nullopt;
}

}  // namespace cudnn_shim::shimcheck
