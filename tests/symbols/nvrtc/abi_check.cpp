// Holds our enum values and prototypes to a real header. It only has to compile.
// The header below includes these, which must stay outside our namespaces.
#include <cxxabi.h>

#include <cstdlib>
#include <string>
#include <typeinfo>

#include "symbols/nvrtc/types.h"
#include "tests/symbols/alike.h"

namespace fallback {

#include "generated/nvrtc/absent.inc"

namespace real {

#include <nvrtc.h>

using namespace cudnn_shim;
using namespace cudnn_shim::nvrtc;

constexpr int kGeneration = std::is_same_v<decltype(nvrtcGetLTOIR), Absent> ? 112 : 130;

template <class Theirs, class Ours>
constexpr bool agrees(int first, int last) {
  return agrees_exactly<Theirs, Ours>(first <= kGeneration && kGeneration <= last);
}

#include "generated/nvrtc/agreement.inc"

#define SAME(ours, theirs) static_assert(static_cast<int>(Status::ours) == NVRTC_##theirs, #theirs)
SAME(kSuccess, SUCCESS);
SAME(kOutOfMemory, ERROR_OUT_OF_MEMORY);
SAME(kInvalidInput, ERROR_INVALID_INPUT);
SAME(kInvalidOption, ERROR_INVALID_OPTION);
SAME(kInternalError, ERROR_INTERNAL_ERROR);

}  // namespace real
}  // namespace fallback
