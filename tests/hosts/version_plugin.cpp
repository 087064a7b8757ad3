// A plug-in that is linked to cuDNN 7 and to some cuBLAS.
#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

std::size_t cudnnGetVersion();
int cublasGetVersion(int* version);
int cudnnCreateTensorDescriptor(void** descriptor);

int cudnn_version() { return static_cast<int>(cudnnGetVersion()); }

int make_descriptor() {
  void* descriptor = nullptr;
  return cudnnCreateTensorDescriptor(&descriptor);
}

int cublas_version() {
  int version = 0;
  cublasGetVersion(&version);
  return version;
}
}
#pragma GCC visibility pop
