// The matrices of a batch, which may lie anywhere, in one block of the GPU's memory without gaps.
#pragma once

#include "shim/magma/call.h"

namespace cudnn_shim::magma {

using Addresses = std::vector<void*>;

// From an array that the GPU can read.
Addresses addresses_in(const void* array, int size);

class Packed {
 public:
  // An element has four or eight bytes.
  Packed(Call& call, size_t element_bytes, int rows, int columns, int size);

  // A null address skips its matrix.
  void gather(Matrix batch) const { move(batch, true); }
  void scatter(Matrix batch) const { move(batch, false); }

  void* data() const { return block_.get(); }
  template <class Element>
  std::vector<Element> read() const {
    return on_host<Element>(data(), words_ * kWordBytes / sizeof(Element));
  }
  template <class Element>
  void write(const std::vector<Element>& elements) const {
    copy_bytes(data(), elements.data(), words_ * kWordBytes);
  }

 private:
  static constexpr size_t kWordBytes = 4;

  void move(Matrix batch, bool is_inward) const;

  void* kernel_;
  size_t element_words_;
  size_t column_words_;
  size_t columns_;
  size_t words_;
  GpuMemory block_;
};

// Those of a batch of square matrices, one after another.
std::vector<double> diagonals_of(Call& call, int n, Matrix batch, int size);

// The first place where the condition holds, counted from 1 as LAPACK does, or else 0.
int first_column_where(std::span<const double> diagonal, bool (*condition)(double));

}  // namespace cudnn_shim::magma
