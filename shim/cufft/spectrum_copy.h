// The copy of its input that a complex-to-real transform may destroy. Everything here throws
// Failure.
#pragma once

#include <optional>

#include "shim/cufft/hermitian.h"
#include "shim/gpu/driver.h"
#include "shim/gpu/scratch.h"

namespace cudnn_shim::cufft {

// It lasts for the work which is put on the stream while this lives.
class SpectrumCopy {
 public:
  SpectrumCopy(const Spectrum& spectrum, Stream stream, const ScratchPool::Share& share);

  // Gives the copy's address.
  void* take_from(const void* numbers) const;

 private:
  size_t bytes_;
  Stream stream_;
  std::optional<ScratchPool::Loan> pooled_;
  std::optional<StreamScratch> unpooled_;
};

}  // namespace cudnn_shim::cufft
