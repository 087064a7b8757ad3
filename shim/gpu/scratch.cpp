#include "shim/gpu/scratch.h"

#include <algorithm>

#include "capability/gpu/driver_report.h"
#include "shim/core/front/host.h"
#include "shim/gpu/driver.h"
#include "support/once.h"

namespace cudnn_shim {
namespace {

// CUmemPoolProps.
struct PoolProperties {
  int is_pinned = 1;
  int exportable_as = 0;
  int is_on_device = 1;
  int device;
  void* windows_only = nullptr;
  size_t most_bytes;
  unsigned char reserved[56] = {};
};
static_assert(sizeof(PoolProperties) == 88);

constexpr size_t kLargestDefault = size_t{4} << 30U;
constexpr size_t kKeptForShares = size_t{64} << 20U;

size_t bound_for(int device) {
  size_t total = 0;
  driver_with_context().cuDeviceTotalMem_v2(&total, device);
  return settings().scratch_bytes.value_or(std::min(kLargestDefault, total / 8));
}

}  // namespace

ScratchPool::ScratchPool(int device) : bound_(bound_for(device)) {
  const Driver& driver = driver_with_context();
  const OutsideCapture outside;
  // Drivers before CUDA 12.2 cannot bound a pool, which leaves the bound on each loan.
  for (const size_t most : {bound_, size_t{0}}) {
    const PoolProperties properties{.device = device, .most_bytes = most};
    if (driver.cuMemPoolCreate(&pool_, &properties) == driver_result::kSuccess) break;
    pool_ = nullptr;
  }
}

ScratchPool::~ScratchPool() {
  if (pool_ != nullptr) loaded_driver().cuMemPoolDestroy(pool_);
}

ScratchPool* ScratchPool::of(int device) {
  using Pools = std::array<Once<ScratchPool>, DriverReport::kMostGpus>;
  static constinit ProcessWide<Pools> shared("scratch pools");
  Pools& pools = shared.get();
  if (static_cast<size_t>(device) >= pools.size()) return nullptr;
  ScratchPool& pool = pools[static_cast<size_t>(device)].get(
      [device] { return ScratchPool(device); },
      [](const ScratchPool& made) {
        if (made.pool_ == nullptr && settings().fast)
          log::say(log::Level::kWarn,
                   "CUDNN_SHIM_FAST is ignored: this GPU or driver has no memory pools, which came "
                   "with CUDA 11.2");
      });
  return pool.pool_ != nullptr ? &pool : nullptr;
}

void ScratchPool::keep_up_to(uint64_t bytes) const {
  constexpr int kReleaseThreshold = 4;
  loaded_driver().cuMemPoolSetAttribute(pool_, kReleaseThreshold, &bytes);
  // What is still in use goes back when the host next waits.
  if (bytes == 0) return static_cast<void>(loaded_driver().cuMemPoolTrimTo(pool_, 0));
  // A pool belongs to its device, so a reset alone would leave its memory taken.
  at_end_of_context(const_cast<ScratchPool*>(this), [](Context, void* key, void*) {
    const auto& pool = *static_cast<const ScratchPool*>(key);
    pool.keeps_all_ = false;
    pool.keep_up_to(0);
  });
}

void ScratchPool::keep_memory() const {
  keeps_all_ = true;
  keep_up_to(bound_);
}

ScratchPool::Share::Share() : pool_(of(current_device())) {
  if (pool_ == nullptr) return;
  ++pool_->shares_;
  if (!pool_->keeps_all_) pool_->keep_up_to(kKeptForShares);
}

ScratchPool::Share::~Share() {
  if (pool_ != nullptr && --pool_->shares_ == 0 && !pool_->keeps_all_) pool_->keep_up_to(0);
}

ScratchPool::Loan::Loan(const ScratchPool& pool, Stream stream, size_t bytes) : stream_(stream) {
  if (bytes == 0 || bytes > pool.bound_) return;
  if (loaded_driver().cuMemAllocFromPoolAsync(&memory_, bytes, pool.pool_, stream_) !=
      driver_result::kSuccess)
    memory_ = nullptr;
}

ScratchPool::Loan::~Loan() {
  if (memory_ != nullptr) loaded_driver().cuMemFreeAsync(memory_, stream_);
}

}  // namespace cudnn_shim
