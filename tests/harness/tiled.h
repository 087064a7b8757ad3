// Arrays on the GPU that are too large to make or compare on the CPU. They repeat a short pattern,
// and are compared at the places where a counter or a grid would overflow.
#pragma once

#include <algorithm>

#include "reference/array.h"
#include "tests/harness/devices.h"

namespace cudnn_shim::test {

using cudnn::DataType;

// Past a side of a grid, and past what a side can cover with tiles of 16.
inline constexpr int kLargeSides[] = {70'001, 1'100'003};
inline constexpr int64_t kPastInt = (int64_t{1} << 31) + 1;

// Both ends of a range, and both sides of each limit in it.
inline std::vector<int64_t> probes_below(int64_t count) {
  std::vector<int64_t> places = {0, count / 2, count - 1};
  for (const int64_t limit : {int64_t{65'535}, int64_t{65'535} * 16, int64_t{1} << 20, kPastInt}) {
    for (const int64_t place : {limit - 2, limit + 1}) {
      if (place < count) places.push_back(place);
    }
  }
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

inline bool has_room_past_int() {
  return in_child({}, [] {
           size_t bytes = 0;
           start_driver().cuDeviceTotalMem_v2(&bytes, 0);
           std::cerr << (bytes >= size_t{22} << 30U);
         }) == "1";
}

#define NEEDS_ROOM_PAST_INT() \
  if (!test::has_room_past_int()) GTEST_SKIP() << "needs a GPU with 24 GB"

// Each member waits for the whole GPU.
class Tiled {
 public:
  Tiled(DataType type, int64_t count, std::vector<double> pattern = {0})
      : type_(type), pattern_(std::move(pattern)) {
    const size_t total = count * size_;
    if (driver_.cuMemAlloc_v2(&data_, total) != 0) throw std::runtime_error("cannot allocate");
    size_t done = std::min(total, pattern_.size() * size_);
    write(0, {pattern_.begin(), pattern_.begin() + done / size_});
    for (; done < total; done *= 2)
      driver_.cuMemcpyDtoDAsync_v2(static_cast<char*>(data_) + done, data_,
                                   std::min(done, total - done), nullptr);
    wait();
  }
  Tiled(const Tiled&) = delete;
  Tiled& operator=(const Tiled&) = delete;
  ~Tiled() { driver_.cuMemFree_v2(data_); }

  template <class T = void>
  T* data(int64_t first = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(data_) + first * size_);
  }
  double initial(int64_t index) const { return pattern_[index % pattern_.size()]; }

  void write(int64_t first, const std::vector<double>& values) const {
    const reference::Layout layout{type_, {static_cast<int>(values.size())}, {1}};
    reference::Array array(layout.dims);
    array.values = values;
    std::vector<char> bytes(layout.bytes());
    layout.store(array, bytes.data());
    driver_.cuMemcpyHtoD_v2(data(first), bytes.data(), bytes.size());
    wait();
  }

  double operator[](int64_t index) const {
    double bytes = 0;
    download(&bytes, index);
    return reference::Layout{type_, {1}, {1}}.load(&bytes)[0];
  }

  // For an array of floats in which a call has left integers.
  int integer(int64_t index) const {
    int value = 0;
    download(&value, index);
    return value;
  }

 private:
  void download(void* to, int64_t index) const {
    wait();
    driver_.cuMemcpyDtoH_v2(to, data(index), size_);
  }

  void wait() const {
    if (const int result = driver_.cuCtxSynchronize(); result != 0)
      throw std::runtime_error("the GPU failed with error " + std::to_string(result));
  }

  Driver driver_ = start_driver();
  DataType type_;
  size_t size_ = reference::Layout{type_, {1}, {1}}.bytes();
  std::vector<double> pattern_;
  void* data_ = nullptr;
};

}  // namespace cudnn_shim::test
