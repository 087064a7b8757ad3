#include "shim/guard/exec/variables.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "shim/guard/children.h"
#include "shim/guard/exec/own_place.h"
#include "shim/guard/exec/plain.h"
#include "shim/guard/exec/room.h"
#include "support/unseen_child.h"
#include "symbols/own_files.h"

namespace cudnn_shim::preload {
namespace {

using std::string_view;
using List = std::span<char* const>;

constexpr string_view kPreload = "LD_PRELOAD=";
constexpr string_view kLibraryPath = "LD_LIBRARY_PATH=";
// The helper may have to wait for the driver.
constexpr int kPatientSeconds = 180;

constinit char* const* first_variables = nullptr;

// The loader's lock may be taken for good in a forked child.
[[gnu::constructor]] void note_start(int /*count*/, char** /*arguments*/, char** variables) {
  own_path();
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
char* append_foreign(char* end, string_view variable, string_view separators) {
  variable.remove_prefix(name_of(variable).size());
  for (bool is_last = variable.empty(); !is_last;) {
    const string_view entry = up_to(variable, variable.find_first_of(separators));
    is_last = entry.size() == variable.size();
    variable.remove_prefix(is_last ? 0 : entry.size() + 1);
    if (!entry.starts_with(own_folder())) end = append(append(end, entry), ":");
  }
  return end;
}

// `changes` holds variables, each ended by a zero byte. One without a value is unset.
int start_with(List variables, std::span<char> changes, Starter starter) {
  const auto count = static_cast<std::size_t>(std::count(changes.begin(), changes.end(), '\0'));
  return with_room((count + variables.size() + 1) * sizeof(char*), [&](void* room) {
    auto** const all = static_cast<char**>(room);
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
  });
}

// Our folders make each of the loader's searches slow, so they stay only if they may be needed.
int start_unplanned(List variables, ProgramKind kind, Starter starter) {
  const string_view preload = find(variables, kPreload);
  const string_view path = kind == ProgramKind::kUnknown ? "" : find(variables, kLibraryPath);
  return with_room(preload.size() + path.size() + 3 * own_folder().size() + 128, [&](void* room) {
    char* const changes = static_cast<char*>(room);
    char* end = append(changes, kPreload);
    for (const char* hook : {kExecLibrary, kJitLibrary, kOpenLibrary}) {
      end = append(append(append(end, own_folder()), hook), ":");
      if (kind == ProgramKind::kPlain) break;
    }
    end = append_foreign(end, preload, ": ");
    end[-1] = '\0';
    if (!path.empty()) {
      char* const value = append(end, kLibraryPath);
      end = append_foreign(value, path, ":;");
      if (end == value) ++end;
      end[-1] = '\0';
    }
    return start_with(variables, {changes, end}, starter);
  });
}

// Returns the pipe that holds its answer, or -1.
int ask_shimcheck(const char* path, List arguments, List variables) {
  return with_room(own_folder().size() + kWayToShimcheck.size() + 1, [&](void* room) {
    *append(append(static_cast<char*>(room), own_folder()), kWayToShimcheck) = '\0';
    // Its first arguments may tell who the program is.
    const char* words[8] = {static_cast<char*>(room), kPlanChildCommand, path};
    const List telling = arguments.empty() ? arguments : arguments.subspan(1);
    std::copy_n(telling.begin(), std::min<std::size_t>(telling.size(), 4), &words[3]);
    return run_unseen(words, variables.data(), kPatientSeconds).answer;
  });
}

void say(std::initializer_list<string_view> pieces) {
  for (const string_view piece : pieces) {
    if (write(STDERR_FILENO, piece.data(), piece.size()) < 0) return;
  }
}

int start_planned(const char* path, List arguments, List variables, Starter starter) {
  const int answer = ask_shimcheck(path, arguments, variables);
  int size = 0;
  ioctl(answer, FIONREAD, &size);
  return with_room(static_cast<std::size_t>(size), [&](void* room) {
    const std::span text(static_cast<char*>(room), static_cast<std::size_t>(size));
    const bool is_whole = size > 0 && read(answer, room, text.size()) == size &&
                          text.back() == '\0' && (size == 1 || text[text.size() - 2] == '\0');
    close(answer);
    if (!is_whole) {
      say({"cudnn-shim: warning: ", own_folder(), kWayToShimcheck, " gave no answer, so ", path,
           " is guarded, but gets no library that it lacks\n"});
      return start_unplanned(variables, ProgramKind::kUnknown, starter);
    }
    if (text.front() != kRefusalMark)
      return start_with(variables, text.first(text.size() - 1), starter);
    say({"cudnn-shim: error: ", &text[1], "\n"});
    return starter.start(starter.context, nullptr);
  });
}

int start_by_kind(const char* path, char* const* arguments, List variables, Starter starter) {
  ProgramKind kind = kind_of_program(path);
  const bool has_wishes = !find(variables, kNamedGenerationsVariable).empty() ||
                          !find(variables, "CUDNN_SHIM_REPORT_CC=").empty();
  // That runtime needs an option to come after us.
  const bool has_sanitizer = find(variables, kPreload).find("asan") != string_view::npos;
  if ((kind == ProgramKind::kSelfContained && has_wishes) ||
      (kind != ProgramKind::kUnknown && has_sanitizer))
    kind = ProgramKind::kOther;
  return kind == ProgramKind::kOther ? start_planned(path, list_of(arguments), variables, starter)
                                     : start_unplanned(variables, kind, starter);
}

}  // namespace

bool are_guarded(char* const* variables) {
  return find(list_of(variables), kPreload).find(own_path()) != string_view::npos;
}

int start_child(const char* path, char* const* arguments, char* const* given, Starter starter) {
  const List variables = list_of(given);
  if (are_guarded(given)) return start_by_kind(path, arguments, variables, starter);
  // A starter that dropped the hook, as `env -i` does, has dropped the user's settings too.
  const List first = list_of(first_variables);
  return with_room((variables.size() + first.size() + 1) * sizeof(char*), [&](void* room) {
    auto** const all = static_cast<char**>(room);
    char** end = std::copy(variables.begin(), variables.end(), all);
    end = std::copy_if(first.begin(), first.end(), end, [variables](string_view variable) {
      return (variable.starts_with("CUDNN_SHIM_") || variable.starts_with("SHIMCHECK_")) &&
             find(variables, name_of(variable)).empty();
    });
    *end = nullptr;
    return start_by_kind(path, arguments, {all, end}, starter);
  });
}

}  // namespace cudnn_shim::preload
