// The copy of its input that a complex-to-real transform may destroy. Everything here throws
// Failure.
#pragma once

#include <optional>

#include "shim/cufft/hermitian.h"

namespace cudnn_shim::cufft {

// The driver's own pool gives its memory back whenever the host waits, and taking it again costs
// far more than a small transform. The shim's pool keeps some, for as long as a plan has a share.
class PoolShare {
 public:
  // Of the current device's pool.
  PoolShare();
  PoolShare(const PoolShare&) = delete;
  PoolShare& operator=(const PoolShare&) = delete;
  ~PoolShare();

  // Null where there are no pools.
  void* pool() const;

 private:
  struct Pool;
  Pool* pool_;
};

// It lasts for the work which is put on the stream while this lives.
class SpectrumCopy {
 public:
  SpectrumCopy(const Spectrum& spectrum, Stream stream, const PoolShare& share);
  SpectrumCopy(const SpectrumCopy&) = delete;
  SpectrumCopy& operator=(const SpectrumCopy&) = delete;
  ~SpectrumCopy();

  // Gives the copy's address.
  void* take_from(const void* numbers) const;

 private:
  size_t bytes_;
  Stream stream_;
  void* pooled_ = nullptr;
  std::optional<StreamScratch> unpooled_;
};

}  // namespace cudnn_shim::cufft
