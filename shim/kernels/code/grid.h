// Finding elements on the grid, and reading them.
#pragma once

#include "shim/kernels/arguments.h"
#include "shim/kernels/code/ptx.h"

namespace cudnn_shim::kernels::ptx {

// Only the places of its members count. `argument` turns one into the kernel's own.
inline constexpr Arguments kArguments{};
inline constexpr const Side& kInput = kArguments.input;
inline constexpr const Side& kOutput = kArguments.output;

Value place_of_argument(const void* member);
Int argument(const int& member);
Float argument(const float& member);

template <class T>
Long argument(T* const& member) {
  return compute<Long>("ld.param.b64", {place_of_argument(&member)});
}

struct Division {
  Int quotient;
  Int remainder;
};
Division divide(const Int& number, const Divisor& by);

Long float_at(const Long& data, const Int& offset);

inline Long survey_at(const Side& side, const Int& channel) {
  return advanced(argument(side.surveys), channel, int{sizeof(Survey)});
}

// Among a filter gradient's sums of slices.
Long sum_at(const Int& slice, const Int& index, int bytes_each);

// A pixel's offset and a lane's add up to an element's. The element exists if the pixel has all
// the bits that the lane needs.
struct Place {
  Int offset;
  Int bits;
};
Place pixel_at(const Side& side, const Int& index);
Bool exists(const Place& pixel, const Place& lane);

// Leaves an offset of -1 where nothing exists.
Int offset_of(const Place& pixel, const Place& lane);
// Zero for such an offset.
Float load_at(const Long& data, const Int& offset);
void store_at(const Long& data, const Int& offset, const Float& value);

// What a lane's number stands for.
struct LaneParts {
  LaneParts(const Side& of, const Int& index);

  Place place() const;

  const Side& side;
  Bool is_there;
  Int channel;
  std::vector<Int> folds;
};

struct Weight {
  Int offset;  // may be negative, since a true convolution reads its window backwards
  Bool is_there;
};
Weight weight_at(const LaneParts& input, const LaneParts& output, const Int& tap);
Float load(const Weight& weight);

// Entries of type Lane, in global memory or in shared.
struct LaneTable {
  static LaneTable of(const Side& side, const Int& first);

  Place get(int index) const;
  std::vector<Place> pair_at(int index) const;
  void put(const Place& lane) const;

  Value address;
  bool is_shared = false;
};

// Fills the registers with lanes of a pixel, from the one at which the table starts.
void read(const Side& side, const Place& pixel, const LaneTable& table, const Int& first_lane,
          const std::vector<Float>& values);

}  // namespace cudnn_shim::kernels::ptx
