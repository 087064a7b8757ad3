#include "shim/inject/exec/variables.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <string_view>

#include "shim/inject/children.h"
#include "shim/inject/exec/plain.h"

namespace cudnn_shim::preload {
namespace {

using std::string_view;
using List = std::span<char* const>;

constexpr string_view kPreload = "LD_PRELOAD=";
constexpr string_view kLibraryPath = "LD_LIBRARY_PATH=";
constexpr std::size_t kLargestAnswer = 32 << 10;

constinit const char* own_path = nullptr;
constinit char* const* first_variables = nullptr;

[[gnu::constructor]] void note_start(int /*count*/, char** /*arguments*/, char** variables) {
  Dl_info info{};
  if (dladdr(&own_path, &info) != 0) own_path = info.dli_fname;
  first_variables = variables;
}

List list_of(char* const* words) {
  std::size_t count = 0;
  while (words != nullptr && words[count] != nullptr) ++count;
  return {words, count};
}

string_view up_to(string_view text, std::size_t length) {
  return {text.data(), std::min(length, text.size())};
}

string_view own_folder() { return up_to(own_path, string_view(own_path).rfind('/') + 1); }
string_view name_of(string_view variable) { return up_to(variable, variable.find('=') + 1); }

// With its name; empty if it is not set.
string_view find(List variables, string_view name) {
  for (const char* variable : variables) {
    if (std::strncmp(variable, name.data(), name.size()) == 0) return variable;
  }
  return {};
}

char* append(char* end, string_view text) { return std::copy(text.begin(), text.end(), end); }

// Appends the entries of the variable's list that are not ours, each followed by a colon.
char* append_foreign(char* end, string_view variable) {
  variable.remove_prefix(name_of(variable).size());
  for (bool is_last = variable.empty(); !is_last;) {
    const string_view entry = up_to(variable, variable.find(':'));
    is_last = entry.size() == variable.size();
    variable.remove_prefix(is_last ? 0 : entry.size() + 1);
    if (!entry.starts_with(own_folder())) end = append(append(end, entry), ":");
  }
  return end;
}

// `changes` holds variables, each ended by a zero byte. One without a value is unset.
int start_with(List variables, std::span<char> changes, Starter starter) {
  const auto count = static_cast<std::size_t>(std::count(changes.begin(), changes.end(), '\0'));
  auto** all = static_cast<char**>(alloca((count + variables.size() + 1) * sizeof(char*)));
  char** end = all;
  for (char* change = changes.data(); end != all + count; change += std::strlen(change) + 1)
    *end++ = change;
  const List changed(all, count);
  end = std::copy_if(variables.begin(), variables.end(), end, [changed](string_view variable) {
    return name_of(variable).empty() || find(changed, name_of(variable)).empty();
  });
  char** kept =
      std::remove_if(all, all + count, [](string_view each) { return each == name_of(each); });
  *std::copy(all + count, end, kept) = nullptr;
  return starter.start(starter.context, all);
}

int start_plain(List variables, Starter starter) {
  const string_view preload = find(variables, kPreload);
  const string_view path = find(variables, kLibraryPath);
  auto* const changes =
      static_cast<char*>(alloca(preload.size() + path.size() + std::strlen(own_path) + 64));
  char* end = append(append(append(changes, kPreload), own_path), ":");
  end = append_foreign(end, preload);
  end[-1] = '\0';
  char* const value = append(end, kLibraryPath);
  end = append_foreign(value, path);
  if (end == value) ++end;
  end[-1] = '\0';
  return start_with(variables, {changes, end}, starter);
}

// By bare system calls: this may be a child of vfork, and the host's fork handlers must not run.
// Returns the answer, which is empty after any failure.
std::span<char> ask_shimcheck(const char* path, List arguments, List variables,
                              std::span<char> room) {
  if (own_folder().size() + 32 > room.size()) return {};
  *append(append(room.data(), own_folder()), "../../bin/shimcheck") = '\0';
  // Its first arguments may tell who the program is.
  const char* words[8] = {room.data(), kPlanChildCommand, path};
  const List telling = arguments.empty() ? arguments : arguments.subspan(1);
  std::copy_n(telling.begin(), std::min<std::size_t>(telling.size(), 4), &words[3]);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  const pid_t helper = vfork();  // NOLINT(bugprone-unsafe-functions): posix_spawn is hooked
  if (helper == 0) {
    // NOLINTBEGIN(clang-analyzer-unix.Vfork)
    if (ends[1] == STDOUT_FILENO) syscall(SYS_fcntl, ends[1], F_SETFD, 0);
    syscall(SYS_dup2, ends[1], STDOUT_FILENO);
    syscall(SYS_execve, words[0], words, variables.data());
    // NOLINTEND(clang-analyzer-unix.Vfork)
    _exit(1);
  }
  close(ends[1]);
  std::size_t size = 0;
  for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
    got = read(ends[0], room.data() + size, room.size() - size);
    size += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
  }
  close(ends[0]);
  // A host that reaps every child makes this fail, harmlessly.
  while (helper > 0 && waitpid(helper, nullptr, 0) < 0 && errno == EINTR) {
  }
  return room.first(size < room.size() ? size : 0);
}

int start_by_kind(const char* path, char* const* arguments, List variables, Starter starter) {
  const ProgramKind kind = kind_of_program(path);
  if (kind == ProgramKind::kPlain) return start_plain(variables, starter);
  if (kind == ProgramKind::kNotOurs) return starter.start(starter.context, variables.data());
  const std::span room(static_cast<char*>(alloca(kLargestAnswer)), kLargestAnswer);
  return start_with(variables, ask_shimcheck(path, list_of(arguments), variables, room), starter);
}

}  // namespace

int start_child(const char* path, char* const* arguments, char* const* given, Starter starter) {
  const List variables = list_of(given);
  // The probe helper is to have no preload.
  if (own_path == nullptr || !find(variables, "SHIM_PROBE_DRIVER=").empty())
    return starter.start(starter.context, given);
  if (find(variables, kPreload).find(own_path) != string_view::npos)
    return start_by_kind(path, arguments, variables, starter);
  // A starter that dropped the hook, as `env -i` does, has dropped the user's settings too.
  const List first = list_of(first_variables);
  auto** all = static_cast<char**>(alloca((variables.size() + first.size() + 1) * sizeof(char*)));
  char** end = std::copy(variables.begin(), variables.end(), all);
  end = std::copy_if(first.begin(), first.end(), end, [variables](string_view variable) {
    return (variable.starts_with("CUDNN_SHIM_") ||
            variable.starts_with(kNamedGenerationsVariable)) &&
           find(variables, name_of(variable)).empty();
  });
  *end = nullptr;
  return start_by_kind(path, arguments, {all, end}, starter);
}

}  // namespace cudnn_shim::preload
