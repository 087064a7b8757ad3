// Multiplies matrices with cuBLAS, and compares a sample of each product with the CPU's.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

extern "C" {
int cudaMalloc(void** address, std::size_t bytes);
int cudaFree(void* address);
int cudaMemcpy(void* to, const void* from, std::size_t bytes, int direction);
int cublasCreate_v2(void** handle);
int cublasGetVersion_v2(void* handle, int* version);
int cublasSgemm_v2(void* handle, int transa, int transb, int m, int n, int k, const float* alpha,
                   const float* a, int lda, const float* b, int ldb, const float* beta, float* c,
                   int ldc);
int cublasDgemm_v2(void* handle, int transa, int transb, int m, int n, int k, const double* alpha,
                   const double* a, int lda, const double* b, int ldb, const double* beta,
                   double* c, int ldc);
}

namespace {

constexpr int kToDevice = 1;
constexpr int kToHost = 2;

void check(int status, const char* doing) {
  if (status == 0) return;
  std::printf("FAILED: status %d from %s\n", status, doing);
  std::exit(1);
}

template <class T>
struct Matrix {
  Matrix(int rows, int columns, std::mt19937& random)
      : values(static_cast<std::size_t>(rows) * columns) {
    for (T& value : values) value = std::uniform_real_distribution<T>(-1, 1)(random);
    void* address = nullptr;
    check(cudaMalloc(&address, bytes()), "cudaMalloc");
    device.reset(static_cast<T*>(address));
    check(cudaMemcpy(address, values.data(), bytes(), kToDevice), "cudaMemcpy");
  }
  std::size_t bytes() const { return values.size() * sizeof(T); }

  std::vector<T> values;
  std::unique_ptr<T, int (*)(void*)> device{nullptr, cudaFree};
};

template <class T, class Gemm>
bool is_right(const char* name, Gemm gemm, void* handle, int m, int n, int k, double tolerance) {
  std::mt19937 random(1);
  const Matrix<T> a(m, k, random);
  const Matrix<T> b(k, n, random);
  Matrix<T> c(m, n, random);
  const T one = 1;
  const T zero = 0;
  check(gemm(handle, 0, 0, m, n, k, &one, a.device.get(), m, b.device.get(), k, &zero,
             c.device.get(), m),
        name);
  check(cudaMemcpy(c.values.data(), c.device.get(), c.bytes(), kToHost), "cudaMemcpy");

  double error = 0;
  double norm = 0;
  // A prime step visits every row and every column.
  const std::size_t step = c.values.size() > 100'000 ? 37 : 1;
  for (std::size_t at = 0; at < c.values.size(); at += step) {
    long double sum = 0;
    for (int i = 0; i < k; ++i)
      sum += static_cast<long double>(a.values[at % m + i * m]) * b.values[i + at / m * k];
    error += std::pow(static_cast<double>(c.values[at] - sum), 2);
    norm += std::pow(static_cast<double>(sum), 2);
  }
  error = std::sqrt(error / norm);
  std::printf("%s %dx%dx%d: error %.1e\n", name, m, n, k, error);
  return error <= tolerance;
}

}  // namespace

int main() {
  const auto start = std::chrono::steady_clock::now();
  void* handle = nullptr;
  int version = 0;
  check(cublasCreate_v2(&handle), "cublasCreate");
  check(cublasGetVersion_v2(handle, &version), "cublasGetVersion");
  std::printf("cuBLAS %d started in %.1f s\n", version,
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  constexpr int kShapes[][3] = {{8, 8, 8}, {64, 500, 800}, {1024, 1024, 1024}, {128, 4096, 9216}};
  bool passed = true;
  for (const auto& [m, n, k] : kShapes) {
    passed = is_right<float>("SGEMM", cublasSgemm_v2, handle, m, n, k, 1e-5) && passed;
    passed = is_right<double>("DGEMM", cublasDgemm_v2, handle, m, n, k, 1e-13) && passed;
  }
  std::puts(passed ? "passed" : "FAILED");
  return passed ? 0 : 1;
}
