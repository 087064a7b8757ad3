// An nvcc that does not know the GPU compiles for an older one, and keeps the PTX for the driver.
#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "capability/gpu/gpu_traits.h"
#include "code/ptx/scheduling.h"
#include "shimcheck/child.h"
#include "shimcheck/commands.h"
#include "shimcheck/compilers/call.h"
#include "shimcheck/compilers/nvcc_line.h"
#include "shimcheck/scratch_folder.h"
#include "support/command.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

using ptx::kFirstWithoutStep;
using ptx::kPascal;

constexpr Version kFirstWithNative{11, 6};

// Compiles beside the caller.
class Trial {
 public:
  Trial(const CompilerCall& call, const NvccLine& line, int architecture) {
    const Command command(line.for_ptx(architecture, folder_.path()), call.environment);
    child_ = fork();
    if (child_ != 0) return;
    const int nowhere = open("/dev/null", O_RDWR);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, standard);
    execve(call.file.c_str(), command.argv(), command.envp());
    _exit(kNotStartable);
  }

  // Of all the sources. Nothing if one does not compile.
  std::optional<std::string> ptx() const {
    if (int status = 0; child_ < 0 || waitpid(child_, &status, 0) != child_ || status != 0)
      return std::nullopt;
    std::string text;
    for (const std::string& name : names_in(folder_.path())) {
      const BinaryFile file(folder_.path() / name);
      text += file.read_bytes(0, file.size());
    }
    return text;
  }

 private:
  ScratchFolder folder_;
  pid_t child_;
};

class TargetFitter {
 public:
  TargetFitter(const CompilerCall& call, const NvccLine& line) : call_(call), line_(line) {}

  std::vector<CodeRequest> known_requests() {
    std::vector<CodeRequest> requests;
    std::set<int> made;
    for (const CodeRequest& request : line_.requests) {
      if (is_known(request)) made.insert(request.machine_code.begin(), request.machine_code.end());
    }
    for (CodeRequest request : line_.requests) {
      if (!is_known(request) && !make_known(request, made)) continue;
      const auto same =
          std::ranges::find(requests, request.architecture, &CodeRequest::architecture);
      if (same == requests.end()) {
        requests.push_back(request);
      } else {
        same->machine_code.merge(request.machine_code);
        same->keeps_ptx = same->keeps_ptx || request.keeps_ptx;
      }
    }
    return requests;
  }

  bool is_known(const CodeRequest& request) const {
    return knows(request.architecture) &&
           std::ranges::all_of(request.machine_code, [this](int number) { return knows(number); });
  }

 private:
  bool knows(int number) const { return knows_target(call_.toolkit, target_of(number)); }

  int nearest(int number) const {
    return std::max(oldest_, number_of_target(nearest_target_of(call_.toolkit, target_of(number))));
  }

  // False if no target that this release has would schedule the threads alike.
  bool make_known(CodeRequest& request, std::set<int>& made) {
    if (request.architecture < oldest_) {
      if (oldest_ >= kFirstWithoutStep && request.architecture < kFirstWithoutStep) return false;
      request.architecture = oldest_;
    } else if (!knows(request.architecture)) {
      request.architecture = lowered(nearest(request.architecture));
    }
    for (const int number : std::exchange(request.machine_code, {})) {
      const int target = knows(number) ? number : nearest(number);
      if (made.insert(target).second) request.machine_code.insert(target);
    }
    request.keeps_ptx = true;
    return true;
  }

  int lowered(int newest) {
    if (newest < kFirstWithoutStep || !knows(kPascal)) return newest;
    if (!runs_in_step_) {
      std::signal(SIGCHLD, SIG_DFL);
      const Trial pascal(call_, line_, kPascal);
      const std::optional<std::string> for_newest = Trial(call_, line_, newest).ptx();
      const std::optional<std::string> for_pascal = pascal.ptx();
      runs_in_step_ =
          for_pascal && (!for_newest || ptx::should_run_in_step(*for_pascal, *for_newest));
    }
    return *runs_in_step_ ? kPascal : newest;
  }

  const CompilerCall& call_;
  const NvccLine& line_;
  const int oldest_ = number_of_target(oldest_target_of(call_.toolkit));
  std::optional<bool> runs_in_step_;
};

// Returns whether it had to.
bool keep_ptx_for(Version gpu, std::vector<CodeRequest>& requests) {
  CodeRequest* newest = nullptr;
  for (CodeRequest& request : requests) {
    if (request.runs_on(gpu)) return false;
    if (target_of(request.architecture) <= gpu &&
        (newest == nullptr || request.architecture > newest->architecture))
      newest = &request;
  }
  if (newest != nullptr) newest->keeps_ptx = true;
  return newest != nullptr;
}

}  // namespace

void fit_nvcc(CompilerCall& call) {
  const Machine machine = probe_machine_in_child();
  std::vector<int> natives;
  for (const int gpu : machine.one_of_each_kind())
    natives.push_back(number_of_target(machine.gpus[gpu].capability));
  const NvccLine line(call.words, natives);
  if (line.requests.empty() || line.has_special_requests) return;

  TargetFitter fitter(call, line);
  bool is_changed = (line.is_native && call.toolkit < kFirstWithNative) ||
                    !std::ranges::all_of(line.requests, [&](const CodeRequest& request) {
                      return fitter.is_known(request);
                    });
  std::vector<CodeRequest> requests = fitter.known_requests();
  if (requests.empty()) return;
  CodeRequest& only = requests.back();
  const CodeRequest& asked = line.requests.back();
  bool as_fat_binary = false;
  if (line.output == NvccLine::Output::kPtx) {
    only = {only.architecture, {}, true};
  } else if (line.output == NvccLine::Output::kCubin) {
    // A cubin is for the GPU that it names, unless the program was only shown that one.
    Version gpu =
        target_of(asked.machine_code.empty() ? asked.architecture : *asked.machine_code.rbegin());
    if (call.settings.report_capability == gpu && !natives.empty()) gpu = target_of(natives[0]);
    only.keeps_ptx = false;
    only.keeps_ptx = as_fat_binary = !only.runs_on(gpu);
    is_changed = is_changed || as_fat_binary;
  } else {
    for (const int gpu : natives) is_changed = keep_ptx_for(target_of(gpu), requests) || is_changed;
  }
  if (is_changed) call.words = line.with(requests, as_fat_binary);
}

}  // namespace cudnn_shim::shimcheck
