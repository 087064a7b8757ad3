#pragma once

#include <unwind.h>

namespace cudnn_shim {

// A file's own copy of the unwinder fills a table when it first walks a stack. Until then it aborts
// on meeting what another copy has thrown: another file's exception, or a cancellation.
inline void prepare_unwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

}  // namespace cudnn_shim
