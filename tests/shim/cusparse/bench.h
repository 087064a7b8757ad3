// Random matrices on the CPU and the GPU, for one type, pointer mode and index base at a time.
#pragma once

#include <complex>
#include <deque>
#include <random>

#include "tests/harness/devices.h"
#include "tests/shim/cusparse/client.h"

namespace cudnn_shim::cusparse {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// What lies between a dense matrix's columns, and must stay there.
inline constexpr double kPadding = 77;

struct Matrix {
  struct Entry {
    Number value;
    bool is_stored = false;
  };

  Matrix(int m, int n) : rows(m), columns(n), entries(static_cast<size_t>(m) * n) {}
  Entry& at(int row, int column) { return entries[column * rows + row]; }
  const Entry& at(int row, int column) const { return entries[column * rows + row]; }

  Matrix after(int op) const;
  // By columns, with two numbers of padding after each.
  Numbers padded() const;
  int stride() const { return rows + 2; }

  int rows;
  int columns;
  std::vector<Entry> entries;
};

// An entry is stored wherever a stored one contributes to it, even if it comes to zero.
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator+(Matrix a, const Matrix& b);
// A factor of zero ignores even NaN.
Matrix operator*(Number factor, Matrix a);

struct GpuCsr {
  Descr descr = nullptr;
  int count = 0;
  void* values = nullptr;
  int* offsets = nullptr;
  int* indices = nullptr;
};

// In half of the settings its arrays are aligned only to their elements. Its stream is not ordered
// with the default one.
class Bench {
 public:
  explicit Bench(int generation);

  template <class T>
  auto pick(T s, T d, T c, T z) const {
    const T chosen = std::array{s, d, c, z}[letter_];
    return [this, chosen](auto... arguments) { return (cusparse.*chosen)(handle, arguments...); };
  }
  int type() const;
  void in_each_setting(const std::function<void()>& body);

  // Small multiples of a quarter, so that sums are exact and often cancel.
  Number number();
  Matrix random(int rows, int columns, double density = 1);

  // Null if there are none, as programs have it.
  void* upload(const Numbers& numbers);
  int* upload(const std::vector<int>& indices);
  // Reversed, each row has its last column first.
  GpuCsr upload(const Matrix& matrix, int matrix_base, bool is_reversed = false);
  // With offsets, values and indices that are all wrong.
  GpuCsr room_for(const Matrix& matrix, int matrix_base);
  void* buffer(size_t bytes);
  // These are where the pointer mode says.
  const void* scalar(Number value);
  int* new_count();
  int count_in(const int* count) const;

  std::vector<int> read(const int* indices, size_t count) const;
  testing::AssertionResult holds(const void* on_gpu, const Numbers& expected,
                                 double tolerance = 0) const;
  testing::AssertionResult holds(const GpuCsr& on_gpu, const Matrix& expected) const;

  Driver driver = test::start_driver();
  Functions cusparse;
  Handle handle = nullptr;
  Stream stream = nullptr;
  int base = 0;

 protected:
  void* upload_bytes(const void* bytes, size_t size, size_t element);
  void download(void* to, const void* from, size_t size) const;

 private:
  bool is_complex() const { return letter_ >= 2; }
  bool is_double() const { return letter_ % 2 == 1; }
  std::string bytes_of(const Numbers& numbers) const;

  size_t letter_ = 0;  // S, D, C, Z
  int mode_ = pointer_mode::kHost;
  bool is_aligned_ = true;
  std::mt19937 random_{2019};
  std::deque<DoubleComplex> host_scalars_;
  std::deque<int> host_counts_;
  std::vector<void*> allocations_;
};

#define TYPED(bench, name) \
  (bench).pick(&Functions::S##name, &Functions::D##name, &Functions::C##name, &Functions::Z##name)

// Uses the cuSPARSE that the shim chooses, or the one in TEST_CUSPARSE_BACKEND.
class GpuCusparse : public test::GpuTest {
 protected:
  static std::string over_backend(const std::function<void()>& body);
  static void in_each_setting(const std::function<void(Bench&)>& body, int generation = 100);
};

struct Shape {
  int m;
  int k;
  int n;
  double density;
};
// Single entries, none at all, mostly empty rows, and rows and columns longer than a block.
inline constexpr Shape kShapes[] = {{1, 1, 1, 1},       {5, 7, 3, 0},      {9, 4, 6, 0.4},
                                    {70, 45, 33, 0.02}, {37, 130, 5, 0.6}, {2100, 6, 2, 0.7},
                                    {4, 12, 2500, 0.5}, {3, 2500, 2, 0.7}};
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace cudnn_shim::cusparse
