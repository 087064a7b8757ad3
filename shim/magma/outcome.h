// How a routine's failure reaches its caller.
#pragma once

#include <functional>
#include <optional>

#include "symbols/magma/types.h"

namespace cudnn_shim::magma {

// Where a caller looks: at one `info` on the host, or at one for each matrix of a batch, which the
// GPU can write. Callers often ignore what a routine returns, so that does not count.
struct Report {
  template <class... Arguments>
  static Report among(Arguments... arguments) {
    Report report;
    (report.note(arguments), ...);
    return report;
  }

  void note(Info* place) { info = place; }
  void note(BatchSize size) { batch_size = size; }
  void note(auto /*other*/) {}

  Info* info = nullptr;
  std::optional<int> batch_size;
};

// Each gives what the routine is to return, and writes it to the report. A batch's report is
// written only with a failure. A failure that cannot be reported ends the process.
int conclude(const char* routine, Report report, const std::function<int()>& work);
int refuse(const char* routine, Report report);

// Says what the exception being handled means for the routine, and gives MAGMA's error for it.
int say_failure(const char* routine);

}  // namespace cudnn_shim::magma
