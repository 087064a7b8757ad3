// A program that makes a descriptor and then a handle, which reach the driver in different ways.
#include <cstdio>

#include "generated/cudnn/cudnn7.h"

int main() {
  using namespace cudnn_shim::cudnn;
  static TensorDescriptor tensor = nullptr;
  static Handle handle = nullptr;
  std::printf("descriptor %s\n", cudnnGetErrorString(cudnnCreateTensorDescriptor(&tensor)));
  std::printf("handle %s\n", cudnnGetErrorString(cudnnCreate(&handle)));
}
