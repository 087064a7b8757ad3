#include "reference/array.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace cudnn_shim::reference {
namespace {

struct Half {
  explicit Half(double value) {
    const double magnitude = std::fabs(value);
    const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
    // The leading bit of the rounded mantissa carries into the exponent's field.
    const auto mantissa = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    bits = static_cast<std::uint16_t>((value < 0 ? 0x8000 : 0) + (exponent + 14) * 1024 + mantissa);
  }

  explicit operator double() const {
    const int exponent = bits / 1024 % 32;
    const int mantissa = bits % 1024;
    if (exponent == 31) return std::numeric_limits<double>::quiet_NaN();
    const double magnitude =
        exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(1024 + mantissa, exponent - 25);
    return bits >= 0x8000 ? -magnitude : magnitude;
  }

  std::uint16_t bits;
};

// Calls `use` with a value of the element type.
template <class Use>
auto with_element_type(DataType type, Use use) {
  switch (type) {
    case DataType::kFloat: return use(0.0F);
    case DataType::kDouble: return use(0.0);
    case DataType::kHalf: return use(Half(0));
    case DataType::kInt32: return use(std::int32_t{});
    default: return use(std::int8_t{});
  }
}

}  // namespace

size_t element_count(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), size_t{1}, std::multiplies<>());
}

Dims packed_strides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

Dims channels_last_strides(const Dims& dims) {
  Dims strides = packed_strides(dims);
  for (size_t axis = 2; axis < dims.size(); ++axis) strides[axis] *= dims[1];
  strides[1] = 1;
  return strides;
}

std::vector<size_t> offsets(const Dims& dims, const Dims& strides) {
  std::vector<size_t> result{0};
  result.reserve(element_count(dims));
  for (size_t axis = dims.size(); axis-- > 0;) {
    const size_t inner = result.size();
    for (size_t step = 1; step < static_cast<size_t>(dims[axis]); ++step) {
      for (size_t i = 0; i < inner; ++i)
        result.push_back(result[i] + step * static_cast<size_t>(strides[axis]));
    }
  }
  return result;
}

std::vector<size_t> broadcast_indices(const Dims& part, const Dims& whole) {
  Dims strides = packed_strides(part);
  for (size_t axis = 0; axis < part.size(); ++axis) {
    if (part[axis] == 1) strides[axis] = 0;
  }
  return offsets(whole, strides);
}

Array blend(double alpha, const Array& source, double beta, Array target) {
  const auto from = broadcast_indices(source.dims, target.dims);
  for (size_t i = 0; i < target.size(); ++i)
    target[i] = alpha * source[from[i]] + (beta == 0 ? 0 : beta * target[i]);
  return target;
}

Array sum_to(const Array& source, const Dims& dims) {
  Array sums(dims);
  const auto into = broadcast_indices(dims, source.dims);
  for (size_t i = 0; i < source.size(); ++i) sums[into[i]] += source[i];
  return sums;
}

double dot(const Array& a, const Array& b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

double relative_error(const Array& actual, const Array& expected) {
  if (actual.size() != expected.size()) return std::numeric_limits<double>::infinity();
  Array difference = expected;
  for (size_t i = 0; i < difference.size(); ++i) difference[i] -= actual[i];
  return std::sqrt(dot(difference, difference) / dot(expected, expected));
}

size_t Layout::bytes() const {
  size_t last = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis)
    last += static_cast<size_t>(dims[axis] - 1) * static_cast<size_t>(strides[axis]);
  return (last + 1) * with_element_type(type, [](auto element) { return sizeof(element); });
}

Array Layout::load(const void* memory) const {
  Array array(dims);
  const auto at = offsets(dims, strides);
  with_element_type(type, [&]<class Element>(Element /*sample*/) {
    for (size_t i = 0; i < at.size(); ++i)
      array[i] = static_cast<double>(static_cast<const Element*>(memory)[at[i]]);
  });
  return array;
}

void Layout::store(const Array& array, void* memory) const {
  const auto at = offsets(dims, strides);
  with_element_type(type, [&]<class Element>(Element /*sample*/) {
    for (size_t i = 0; i < at.size(); ++i)
      static_cast<Element*>(memory)[at[i]] = static_cast<Element>(array[i]);
  });
}

}  // namespace cudnn_shim::reference
