#include "tests/shim/cusparse/bench.h"

#include <cstring>

#include "support/text.h"

namespace cudnn_shim::cusparse {
namespace {

struct Compressed {
  Numbers values;
  std::vector<int> offsets;
  std::vector<int> indices;
};

Compressed compressed(const Matrix& matrix, int base, bool is_reversed = false) {
  Compressed csr{{}, {base}, {}};
  for (int row = 0; row < matrix.rows; ++row) {
    for (int i = 0; i < matrix.columns; ++i) {
      const int column = is_reversed ? matrix.columns - 1 - i : i;
      if (!matrix.at(row, column).is_stored) continue;
      csr.values.push_back(matrix.at(row, column).value);
      csr.indices.push_back(column + base);
    }
    csr.offsets.push_back(static_cast<int>(csr.indices.size()) + base);
  }
  return csr;
}

}  // namespace

Matrix Matrix::after(int op) const {
  if (op == operation::kPlain) return *this;
  Matrix result(columns, rows);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      Entry& entry = result.at(column, row) = at(row, column);
      if (op == operation::kConjugateTranspose) entry.value = std::conj(entry.value);
    }
  }
  return result;
}

Numbers Matrix::padded() const {
  Numbers numbers(static_cast<size_t>(stride()) * columns, kPadding);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column)
      numbers[column * stride() + row] = at(row, column).value;
  }
  return numbers;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows, b.columns);
  for (int row = 0; row < a.rows; ++row) {
    for (int i = 0; i < a.columns; ++i) {
      for (int column = 0; column < b.columns && a.at(row, i).is_stored; ++column) {
        Matrix::Entry& entry = product.at(row, column);
        if (b.at(i, column).is_stored)
          entry = {entry.value + a.at(row, i).value * b.at(i, column).value, true};
      }
    }
  }
  return product;
}

Matrix operator+(Matrix a, const Matrix& b) {
  for (size_t i = 0; i < a.entries.size(); ++i) {
    a.entries[i].value += b.entries[i].value;
    a.entries[i].is_stored |= b.entries[i].is_stored;
  }
  return a;
}

Matrix operator*(Number factor, Matrix a) {
  for (Matrix::Entry& entry : a.entries) entry.value = factor == 0. ? 0 : factor * entry.value;
  return a;
}

Bench::Bench(int generation) : cusparse(open_cusparse(generation)) {
  constexpr unsigned kNonBlocking = 1;
  if (driver.cuStreamCreate(&stream, kNonBlocking) != 0 ||
      cusparse.Create(&handle) != Status::kSuccess)
    throw std::runtime_error("cannot make a stream and a handle");
  EXPECT_OK(cusparse.SetStream(handle, stream));
}

int Bench::type() const {
  using namespace data_type;
  return std::array{kFloat, kDouble, kComplex, kDoubleComplex}[letter_];
}

void Bench::in_each_setting(const std::function<void()>& body) {
  for (letter_ = 0; letter_ < 4; ++letter_) {
    for (const int mode : {pointer_mode::kHost, pointer_mode::kDevice}) {
      for (base = 0; base < 2; ++base) {
        // Each of the eight pairs of type and base is met both ways.
        is_aligned_ = (letter_ + mode + base) % 2 == 0;
        SCOPED_TRACE(concat("type ", std::string(1, "SDCZ"[letter_]), ", pointer mode ", mode,
                            ", base ", base));
        EXPECT_OK(cusparse.SetPointerMode(handle, mode_ = mode));
        body();
        ASSERT_EQ(driver.cuStreamSynchronize(stream), 0);
        for (void* allocation : std::exchange(allocations_, {})) driver.cuMemFree_v2(allocation);
      }
    }
  }
}

Number Bench::number() {
  const auto part = [this] { return static_cast<double>(random_() % 6) / 2 - 1.25; };
  const double real = part();
  return {real, is_complex() ? part() : 0};
}

Matrix Bench::random(int rows, int columns, double density) {
  Matrix matrix(rows, columns);
  for (Matrix::Entry& entry : matrix.entries) {
    if (static_cast<double>(random_() % 1000) < density * 1000) entry = {number(), true};
  }
  return matrix;
}

std::string Bench::bytes_of(const Numbers& numbers) const {
  std::string bytes;
  const auto append = [&](auto part) {
    bytes.append(reinterpret_cast<char*>(&part), sizeof(part));
  };
  for (const Number& value : numbers) {
    is_double() ? append(value.real()) : append(static_cast<float>(value.real()));
    if (is_complex()) is_double() ? append(value.imag()) : append(static_cast<float>(value.imag()));
  }
  return bytes;
}

void* Bench::upload_bytes(const void* bytes, size_t size, size_t element) {
  if (size == 0) return nullptr;
  const size_t skipped = is_aligned_ ? 0 : element;
  void*& allocation = allocations_.emplace_back();
  if (driver.cuMemAlloc_v2(&allocation, size + skipped) != 0)
    throw std::runtime_error("cannot allocate");
  void* start = static_cast<char*>(allocation) + skipped;
  driver.cuMemcpyHtoD_v2(start, bytes, size);
  driver.cuStreamSynchronize(nullptr);
  return start;
}

void Bench::download(void* to, const void* from, size_t size) const {
  int result = driver.cuStreamSynchronize(stream);
  if (result == 0 && size != 0) result = driver.cuMemcpyDtoH_v2(to, from, size);
  // The first keeps the scoped traces, and the second ends the test.
  EXPECT_EQ(result, 0);
  if (result != 0) throw std::runtime_error("the GPU failed");
}

void* Bench::buffer(size_t bytes) {
  const std::string zeros(bytes + 1, 0);
  return upload_bytes(zeros.data(), zeros.size(), 0);
}

void* Bench::upload(const Numbers& numbers) {
  const std::string bytes = bytes_of(numbers);
  return upload_bytes(bytes.data(), bytes.size(), bytes_of({0}).size());
}

int* Bench::upload(const std::vector<int>& indices) {
  return static_cast<int*>(upload_bytes(indices.data(), indices.size() * sizeof(int), sizeof(int)));
}

GpuCsr Bench::upload(const Matrix& matrix, int matrix_base, bool is_reversed) {
  const Compressed csr = compressed(matrix, matrix_base, is_reversed);
  Descr descr = nullptr;
  EXPECT_OK(cusparse.CreateMatDescr(&descr));
  EXPECT_OK(cusparse.SetMatIndexBase(descr, matrix_base));
  return {descr, static_cast<int>(csr.values.size()), upload(csr.values), upload(csr.offsets),
          upload(csr.indices)};
}

GpuCsr Bench::room_for(const Matrix& matrix, int matrix_base) {
  const GpuCsr right = upload(matrix, matrix_base);
  return {right.descr, right.count, upload(Numbers(right.count, kNan)),
          upload(std::vector(matrix.rows + 1, -1)), upload(std::vector(right.count, -1))};
}

const void* Bench::scalar(Number value) {
  if (mode_ == pointer_mode::kDevice) return upload(Numbers{value});
  const std::string bytes = bytes_of({value});
  return std::memcpy(&host_scalars_.emplace_back(), bytes.data(), bytes.size());
}

int* Bench::new_count() {
  return mode_ == pointer_mode::kDevice ? upload(std::vector{-1}) : &host_counts_.emplace_back(-1);
}

int Bench::count_in(const int* count) const {
  return mode_ == pointer_mode::kDevice ? read(count, 1)[0] : *count;
}

std::vector<int> Bench::read(const int* indices, size_t count) const {
  std::vector<int> copy(count);
  download(copy.data(), indices, count * sizeof(int));
  return copy;
}

testing::AssertionResult Bench::holds(const void* on_gpu, const Numbers& expected,
                                      double tolerance) const {
  std::vector<double> parts(expected.size() * (is_complex() ? 2 : 1));
  if (is_double()) {
    download(parts.data(), on_gpu, parts.size() * sizeof(double));
  } else {
    std::vector<float> floats(parts.size());
    download(floats.data(), on_gpu, floats.size() * sizeof(float));
    parts.assign(floats.begin(), floats.end());
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    const Number found = is_complex() ? Number(parts[2 * i], parts[2 * i + 1]) : parts[i];
    if (std::isnan(found.real()) && std::isnan(expected[i].real())) continue;
    if (!(std::abs(found - expected[i]) <= tolerance * (is_double() ? 1e-8 : 1)))
      return testing::AssertionFailure()
             << "number " << i << " is " << found << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Bench::holds(const GpuCsr& on_gpu, const Matrix& expected) const {
  const Compressed csr = compressed(expected, cusparse.GetMatIndexBase(on_gpu.descr));
  if (read(on_gpu.offsets, csr.offsets.size()) != csr.offsets)
    return testing::AssertionFailure() << "the offsets differ";
  if (read(on_gpu.indices, csr.indices.size()) != csr.indices)
    return testing::AssertionFailure() << "the indices differ";
  return holds(on_gpu.values, csr.values);
}

std::string GpuCusparse::over_backend(const std::function<void()>& body) {
  return on_gpu(
      {{"CUDNN_SHIM_CUSPARSE_BACKEND", Environment::current().get("TEST_CUSPARSE_BACKEND")}}, body);
}

void GpuCusparse::in_each_setting(const std::function<void(Bench&)>& body, int generation) {
  over_backend([&] {
    Bench bench(generation);
    bench.in_each_setting([&] { body(bench); });
  });
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << shape.m << " by " << shape.k << " by " << shape.n << " with density "
                << shape.density;
}

}  // namespace cudnn_shim::cusparse
