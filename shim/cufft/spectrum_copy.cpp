#include "shim/cufft/spectrum_copy.h"

namespace cudnn_shim::cufft {

SpectrumCopy::SpectrumCopy(const Spectrum& spectrum, Stream stream, const ScratchPool::Share& share)
    : bytes_(spectrum.used_bytes()), stream_(stream) {
  if (!is_capturing(stream) && share.pool() != nullptr)
    pooled_.emplace(*share.pool(), stream, spectrum.padded_bytes());
  if (!pooled_ || pooled_->get() == nullptr) unpooled_.emplace(stream, spectrum.padded_bytes());
}

void* SpectrumCopy::take_from(const void* numbers) const {
  void* copy = unpooled_ ? unpooled_->at(0) : pooled_->get();
  check_driver(loaded_driver().cuMemcpyDtoDAsync_v2(copy, numbers, bytes_, stream_));
  return copy;
}

}  // namespace cudnn_shim::cufft
