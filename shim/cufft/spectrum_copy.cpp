#include "shim/cufft/spectrum_copy.h"

#include "shim/core/front/host.h"
#include "support/once_map.h"

namespace cudnn_shim::cufft {
namespace {

constexpr uint64_t kKeptBytes = uint64_t{64} << 20U;

void* new_pool(int device) {
  // CUmemPoolProps: pinned, not exportable, on this device.
  alignas(8) const int properties[22] = {1, 0, 1, device};
  void* pool = nullptr;
  const OutsideCapture outside;
  return loaded_driver().cuMemPoolCreate(&pool, properties) == driver_result::kSuccess ? pool
                                                                                       : nullptr;
}

void set_kept_bytes(void* pool, uint64_t bytes) {
  constexpr int kReleaseThreshold = 4;
  loaded_driver().cuMemPoolSetAttribute(pool, kReleaseThreshold, &bytes);
}

// What is still in use goes back when the host next waits.
void give_all_back(void* pool) {
  set_kept_bytes(pool, 0);
  loaded_driver().cuMemPoolTrimTo(pool, 0);
}

}  // namespace

struct PoolShare::Pool {
  void* handle;
  std::atomic<int> shares{0};
};

PoolShare::PoolShare() {
  static constinit OnceMap<int, Pool> pools;
  const int device = current_device();
  pool_ = &pools.get(device, [device] { return Pool{new_pool(device)}; });
  if (pool_->handle == nullptr) return;
  ++pool_->shares;
  set_kept_bytes(pool_->handle, kKeptBytes);
  // A reset ends the plans without a call, and the pool belongs to the device.
  at_end_of_context(pool_->handle, [](Context, void* pool, void*) { give_all_back(pool); });
}

PoolShare::~PoolShare() {
  if (pool_->handle != nullptr && --pool_->shares == 0) give_all_back(pool_->handle);
}

void* PoolShare::pool() const { return pool_->handle; }

SpectrumCopy::SpectrumCopy(const Spectrum& spectrum, Stream stream, const PoolShare& share)
    : bytes_(spectrum.used_bytes()), stream_(stream) {
  const Driver& driver = driver_with_context();
  void* pool = is_capturing(stream) ? nullptr : share.pool();
  if (pool != nullptr && driver.cuMemAllocFromPoolAsync(&pooled_, spectrum.padded_bytes(), pool,
                                                        stream) == driver_result::kSuccess)
    return;
  pooled_ = nullptr;
  unpooled_.emplace(stream, spectrum.padded_bytes());
}

SpectrumCopy::~SpectrumCopy() {
  if (pooled_ != nullptr) loaded_driver().cuMemFreeAsync(pooled_, stream_);
}

void* SpectrumCopy::take_from(const void* numbers) const {
  void* copy = unpooled_ ? unpooled_->at(0) : pooled_;
  require(loaded_driver().cuMemcpyDtoDAsync_v2(copy, numbers, bytes_, stream_) ==
              driver_result::kSuccess,
          Fault::kGpuFailed);
  return copy;
}

}  // namespace cudnn_shim::cufft
