// A later NVRTC compiles as the program's own would have.
#include <algorithm>
#include <list>

#include "capability/gpu/gpu_traits.h"
#include "code/ptx/scheduling.h"
#include "generated/nvrtc/routes.h"
#include "shim/nvrtc/options.h"
#include "support/text.h"

namespace cudnn_shim::nvrtc {
namespace {

// What every release before 13 takes if it is told none.
constexpr int kDefaultOfOldReleases = 52;

bool names_a_dialect(const char* option) {
  const std::string_view text = option != nullptr ? trim(option) : "";
  return text.starts_with("-std") || text.starts_with("--std");
}

// The shim refuses what that release would refuse, so that the lowering chooses the scheduling.
// Later releases say themselves which architectures they know.
bool is_too_new_for_host(int architecture) {
  return kHostGeneration < 112 && target_of(architecture) > newest_target_of(shown_version());
}

}  // namespace

Status answer::version(int* major, int* minor) {
  required(major) = shown_version().major;
  required(minor) = shown_version().minor;
  return Status::kSuccess;
}

const char* answer::error_string(Status status) { return status_name(status); }

Status answer::create_program(Program* program, const char* source, const char* name, int count,
                              const char* const* headers, const char* const* header_names) {
  backend_for_handle();
  return native::CreateProgram(program, source, name, count, headers, header_names);
}

Status upgrade::compile_program(Program program, int count, const char* const* options) {
  require(count <= 0 || options != nullptr);
  std::vector<const char*> passed(options, options + std::max(count, 0));
  const int oldest = number_of_target(oldest_target_of(*loaded_backend().candidate().version));
  const std::vector<Request> requests = requests_in(passed);
  const int wanted = requests.empty() ? kDefaultOfOldReleases : requests.back().architecture;
  if (is_too_new_for_host(wanted)) return Status::kInvalidOption;
  if (wanted < ptx::kFirstWithoutStep && oldest >= ptx::kFirstWithoutStep) {
    log::say_once(log::Level::kError, "the program compiles for compute_", wanted, ", and NVRTC ",
                  loaded_backend().candidate().version_text(),
                  " has no target that schedules threads alike. Run `shimcheck fetch --nvrtc 12`");
    return Status::kInvalidOption;
  }
  std::list<std::string> raised;
  for (const Request& request : requests) {
    if (request.architecture < oldest)
      passed[request.position] =
          raised.emplace_back(concat(request.flag, "compute_", oldest)).c_str();
  }
  // CUDA 12 made C++17 the default, which has other keywords.
  if (kHostGeneration < 120 && std::ranges::none_of(passed, names_a_dialect))
    passed.push_back("-std=c++03");
  return native::CompileProgram(program, static_cast<int>(passed.size()), passed.data());
}

}  // namespace cudnn_shim::nvrtc
