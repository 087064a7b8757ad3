// What the real library does while no profiler is attached.
#include "generated/nvtx/routes.h"

namespace cudnn_shim::nvtx::answer {

void ignore(const void* /*subject*/) {}
void ignore_pair(const void* /*subject*/, const void* /*detail*/) {}
void ignore_name(unsigned /*number*/, const void* /*name*/) {}
void ignore_name_in_domain(const void* /*domain*/, unsigned /*number*/, const void* /*name*/) {}

Handle create(const void* /*name*/) { return nullptr; }
Handle create_in_domain(const void* /*domain*/, const void* /*detail*/) { return nullptr; }

int depth(const void* /*subject*/) { return kNotTracked; }
int DomainRangePushEx(const void* /*domain*/, const void* /*attributes*/) { return kNotTracked; }
int RangePop() { return kNotTracked; }

uint64_t start(const void* /*subject*/) { return 0; }
uint64_t DomainRangeStartEx(const void* /*domain*/, const void* /*attributes*/) { return 0; }
void RangeEnd(uint64_t /*range*/) {}
void DomainRangeEnd(const void* /*domain*/, uint64_t /*range*/) {}

}  // namespace cudnn_shim::nvtx::answer
