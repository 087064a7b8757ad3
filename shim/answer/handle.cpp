// cudnnCreate: the first moment at which the host is known to want the GPU.
#include "capability/selection.h"
#include "shim/routes.h"

namespace cudnn_shim {
namespace {

// The backend may have been chosen while no GPU was visible, or while another one was.
void require_fitting_gpu(const Backend& backend) {
  static constinit log::SayOnce say;
  const Machine machine = probe_machine();
  if (machine.gpus.empty()) {
    say(log::Level::kError, machine.problem);
    throw Failure(Status::kNotInitialized);
  }
  const Candidate& candidate = backend.candidate();
  const Verdict verdict = judge(candidate, machine, kHostGeneration);
  if (verdict.usable) return;
  say(log::Level::kError, "cuDNN ", candidate.version_text(), " at ", candidate.path,
      " was chosen before this GPU was visible and cannot serve it (", machine,
      "): ", verdict.reason,
      ". Set CUDA_VISIBLE_DEVICES before the program starts, or name a cuDNN in "
      "CUDNN_SHIM_BACKEND");
  throw Failure(Status::kArchMismatch);
}

}  // namespace

Status answer::create_handle(Handle* handle) {
  // A host that ignores the status then passes on a null handle, not a wild one.
  required(handle) = nullptr;
  const Backend* backend = current_backend(DriverUse::kAllowed);
  require(backend != nullptr, Status::kNotInitialized);
  static constinit std::atomic<bool> ready{false};
  if (!ready) {
    require_fitting_gpu(*backend);
    backend->open_late_dependencies();
    ready = true;
  }
  const auto status = call_slot<Status>(ROW_ID(Create, 2), handle);
  return backend->generation() == kHostGeneration ? status : to_hub_status(status);
}

}  // namespace cudnn_shim
