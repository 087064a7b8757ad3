#pragma once

#include <cstdint>

namespace cudnn_shim::cusparse {

// The backend's kernels spread a dense matrix's columns over a side of their grid that ends at
// 65,535. Some wrap around beyond it, and return success. A multiple of 256 keeps each slice as
// well aligned as the first.
inline constexpr int kSliceColumns = 255 * 256;

// Where a slice starts. Neighbouring columns are `column_bytes` apart.
inline void* from_column(const void* values, int64_t column, int64_t column_bytes) {
  return static_cast<char*>(const_cast<void*>(values)) + column * column_bytes;
}

}  // namespace cudnn_shim::cusparse
