// For work that must not go on, where a status cannot be given or would be overlooked.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "support/postponed_cancellation.h"
#include "support/text.h"

namespace cudnn_shim::preload {

// The message goes to standard error whatever the log's settings are. Aborting lets a debugger, or
// Python's faulthandler, show where the call came from.
template <class... Pieces>
[[noreturn]] void end_process(const Pieces&... pieces) {
  const PostponedCancellation postponed;
  std::fflush(stdout);
  std::fputs(concat("cudnn-shim: error: ", pieces...,
                    ". The process ends here, because it would go on with wrong numbers\n")
                 .c_str(),
             stderr);
  std::fflush(stderr);
  std::abort();
}

template <class... Pieces>
[[noreturn]] void end_unfit_process(const Pieces&... pieces) {
  end_process(pieces..., ", or set CUDNN_SHIM_UNFIT=allow to go on at your own risk");
}

}  // namespace cudnn_shim::preload
