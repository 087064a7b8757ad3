// Holds our prototypes to a real header. It only has to compile.
#define NVTX_NO_IMPL
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <nvtx3/nvToolsExtSync.h>

#include "symbols/nvtx/types.h"
#include "tests/symbols/alike.h"

namespace fallback {

using namespace cudnn_shim::nvtx;

template <class Theirs, class Ours>
constexpr bool agrees(int /*first*/, int /*last*/) {
  return same_call<true>(std::add_pointer_t<Theirs>{}, std::add_pointer_t<Ours>{});
}

// These need the headers of OpenCL, and have the form of those for the driver.
#define FOR_OPENCL(object) decltype(nvtxNameCuStreamA) nvtxNameCl##object##A, nvtxNameCl##object##W
FOR_OPENCL(CommandQueue);
FOR_OPENCL(Context);
FOR_OPENCL(Device);
FOR_OPENCL(Event);
FOR_OPENCL(MemObject);
FOR_OPENCL(Program);
FOR_OPENCL(Sampler);

#include "generated/nvtx/agreement.inc"

static_assert(kNotTracked == NVTX_NO_PUSH_POP_TRACKING);

}  // namespace fallback
