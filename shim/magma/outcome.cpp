#include "shim/magma/outcome.h"

#include "shim/core/front/hook_settings.h"
#include "shim/core/front/last_words.h"
#include "shim/magma/call.h"
#include "support/log.h"

namespace cudnn_shim::magma {
namespace {

struct Problem {
  int error;
  std::string message;
};

Problem problem_of_exception(const char* routine) {
  const auto problem = [routine](int error, const auto&... cause) {
    return Problem{error, concat("MAGMA's ", routine, " failed: ", cause..., ". ", kRemedy)};
  };
  try {
    throw;
  } catch (const Refusal<cusolver::Status>& refusal) {
    return problem(kUnknownError, "cuSOLVER returned ", cusolver::status_name(refusal.status));
  } catch (const Refusal<cublas::Status>& refusal) {
    return problem(kUnknownError, "cuBLAS returned ", cublas::status_name(refusal.status));
  } catch (const Failure& failure) {
    switch (failure.fault) {
      case Fault::kOutOfMemory: return problem(kDeviceAllocFailed, "the GPU is out of memory");
      case Fault::kBadArgument:
      case Fault::kNotSupported:
        return problem(kNotSupported, "the shim does not serve these arguments");
      default: return problem(kUnknownError, "the driver reports an error");
    }
  } catch (const std::bad_alloc&) {
    return problem(kHostAllocFailed, "the host is out of memory");
  } catch (const std::exception& failure) {
    return problem(kUnknownError, failure.what());
  }
}

int say(const Problem& problem) {
  preload::settings();
  log::say_once(log::Level::kError, problem.message);
  return problem.error;
}

int deliver(const Problem& problem, Report report) {
  if (report.info == nullptr) preload::end_process(problem.message);
  if (!report.batch_size) {
    *report.info = static_cast<Info>(problem.error);
    return say(problem);
  }
  try {
    const std::vector<int> errors(std::max(*report.batch_size, 0), problem.error);
    copy_bytes(report.info, errors.data(), errors.size() * sizeof(int));
    wait_for_work();
  } catch (const std::exception&) {
    preload::end_process(problem.message);
  }
  return say(problem);
}

}  // namespace

int conclude(const char* routine, Report report, const std::function<int()>& work) {
  const PostponedCancellation postponed;
  try {
    const int info = work();
    if (report.info != nullptr && !report.batch_size) *report.info = static_cast<Info>(info);
    return info;
  } catch (const std::exception&) {
    return deliver(problem_of_exception(routine), report);
  }
}

int refuse(const char* routine, Report report) {
  const PostponedCancellation postponed;
  return deliver({kNotSupported, concat("the program's MAGMA cannot run on this GPU, and the shim "
                                        "does not replace ",
                                        routine, ". ", kRemedy)},
                 report);
}

int say_failure(const char* routine) { return say(problem_of_exception(routine)); }

}  // namespace cudnn_shim::magma
