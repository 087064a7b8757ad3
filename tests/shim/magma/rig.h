// MAGMA's stand-in in one precision, and matrices on the GPU to call it with.
#pragma once

#include "reference/matrices.h"
#include "symbols/magma/types.h"
#include "tests/harness/devices.h"
#include "tests/harness/stand_in.h"

namespace cudnn_shim::magma {

using reference::Array;
using Matrices = std::vector<Array>;

inline constexpr int kPast16Bits = 70000;
inline constexpr int kPast20Bits = (1 << 20) + 77;
// As a batch's size: the routine for one matrix is called.
inline constexpr int kNoBatch = 0;

class Rig {
 public:
  explicit Rig(char letter) : letter_(letter) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() {
    for (void* memory : allocated_) driver.cuMemFree_v2(memory);
  }

  bool is_double() const { return letter_ == 'd'; }
  reference::DataType type() const {
    return is_double() ? reference::DataType::kDouble : reference::DataType::kFloat;
  }
  double tolerance() const { return is_double() ? 1e-11 : 1e-4; }

  // A star in the name stands for the precision's letter.
  template <class... Arguments>
  int call(std::string name, Arguments... arguments) const {
    std::ranges::replace(name, '*', letter_);
    return stand_in_(name, arguments...);
  }
  // For a routine that ends in `info`, which it must also return.
  template <class... Arguments>
  int info_of(const std::string& name, Arguments... arguments) const {
    int info = 12345;
    const int returned = call(concat("magma_*", name), arguments..., &info);
    EXPECT_EQ(returned, info) << name;
    return info;
  }

  void* upload(const void* bytes, size_t size) {
    void*& memory = allocated_.emplace_back();
    EXPECT_EQ(driver.cuMemAlloc_v2(&memory, size + 1), 0);
    EXPECT_EQ(driver.cuMemcpyHtoD_v2(memory, bytes, size), 0);
    return memory;
  }

  const Driver driver = test::start_driver();

 private:
  char letter_;
  test::StandIn stand_in_{"libshim-magma.so"};
  std::vector<void*> allocated_;
};

// A batch that goes round a few kinds of matrix, so that a million cost the CPU little. Rows that
// belong to no matrix lie between the columns.
class Stored {
 public:
  Stored(Rig& rig, const Matrices& kinds, int size, reference::DataType type, int gap)
      : stride(rows_of(kinds[0]) + gap),
        rig_(rig),
        shape_(kinds[0].dims),
        size_(std::max(size, 1)),
        kinds_(std::min<int>(size_, static_cast<int>(kinds.size()))),
        layout_{type, {shape_[0] * size_, shape_[1]}, {stride, 1}},
        bytes_(reference::Layout{type, {shape_[0] * size_, stride}, {stride, 1}}.bytes(), 'g') {
    layout_.store(reference::repeated(kinds, size_), bytes_.data());
    data = rig.upload(bytes_.data(), bytes_.size());
    std::vector<char*> addresses(size_);
    const size_t step = bytes_.size() / size_;
    for (int i = 0; i < size_; ++i) addresses[i] = static_cast<char*>(data) + i * step;
    array = rig.upload(addresses.data(), size_ * sizeof(void*));
  }
  Stored(Rig& rig, const Matrices& kinds, int size = kNoBatch)
      : Stored(rig, kinds, size, rig.type(), 1) {}

  // One matrix of each kind, which the others must equal.
  Matrices read() {
    std::string found(bytes_.size(), 0);
    EXPECT_EQ(rig_.driver.cuMemcpyDtoH_v2(found.data(), data, found.size()), 0);
    const Array all = layout_.load(found.data());
    layout_.store(Array(all.dims), found.data());
    layout_.store(Array(all.dims), bytes_.data());
    EXPECT_TRUE(found == bytes_) << "something was written between the columns";
    Matrices kinds(kinds_, Array(shape_));
    for (int i = 0; i < kinds_; ++i)
      std::copy_n(&all.values[i * kinds[i].size()], kinds[i].size(), kinds[i].values.begin());
    if (size_ > kinds_) {
      EXPECT_LE(largest_error(all, reference::repeated(kinds, size_)), rig_.tolerance());
    }
    return kinds;
  }

  int stride;
  void* data = nullptr;
  void* array = nullptr;

 private:
  Rig& rig_;
  reference::Dims shape_;
  int size_;
  int kinds_;
  reference::Layout layout_;
  std::string bytes_;
};

// So many for each matrix of a batch.
class StoredIntegers : public Stored {
 public:
  StoredIntegers(Rig& rig, int count, const Matrices& kinds, int size, int gap = 0)
      : Stored(rig, Matrices(kinds.size(), Array({1, count}, 54321)), size,
               reference::DataType::kInt32, gap) {}

  std::vector<std::vector<int>> lists() {
    std::vector<std::vector<int>> all;
    for (const Array& kind : read()) all.emplace_back(kind.values.begin(), kind.values.end());
    return all;
  }
  std::vector<int> firsts() {
    std::vector<int> all;
    for (const Array& kind : read()) all.push_back(static_cast<int>(kind[0]));
    return all;
  }
};

// A batch has four, which divides the length of no piece that the stand-in cuts.
inline Matrices kinds_for(int size, const std::function<Array(unsigned seed)>& make) {
  Matrices kinds;
  for (int i = 0; i < std::clamp(size, 1, 4); ++i) kinds.push_back(make(i));
  return kinds;
}

class GpuMagma : public test::GpuTest {
 protected:
  template <class Case>
  static std::string for_each_case(std::initializer_list<Case> cases,
                                   const std::function<void(Rig&, const Case&)>& body) {
    return on_gpu({}, [&] {
      for (const char letter : {'s', 'd'}) {
        for (const Case& each : cases) {
          SCOPED_TRACE(concat(std::string(1, letter), " ", testing::PrintToString(each)));
          Rig rig(letter);
          body(rig, each);
        }
      }
    });
  }
};

// Rows, columns and the batch's size.
using Shape = std::tuple<int, int, int>;

#define EXPECT_SAME_MATRIX(rig, actual, expected) \
  EXPECT_LE(reference::largest_error(actual, expected), (rig).tolerance())

}  // namespace cudnn_shim::magma
