// A program linked to cuDNN CUDNN_GENERATION. It prints what it reached, and uses cuDNN again from
// an exit handler that was registered before its first call.
#include <cstdio>
#include <cstdlib>

#include "generated/cudnn/cudnn7.h"

namespace cudnn_shim::cudnn {
namespace {

// They last as long as the process, where LeakSanitizer can see them.
TensorDescriptor descriptors[2];
int descriptors_made = 0;

void use_a_descriptor() {
  TensorDescriptor& tensor = descriptors[descriptors_made++];
  std::printf("descriptor %s\n", cudnnGetErrorString(cudnnCreateTensorDescriptor(&tensor)));
}

}  // namespace
}  // namespace cudnn_shim::cudnn

int main(int argc, char** argv) {
  std::atexit(cudnn_shim::cudnn::use_a_descriptor);
  std::printf("version %zu\n", cudnn_shim::cudnn::cudnnGetVersion());
  for (int i = 1; i < argc; ++i) std::printf("argument %s\n", argv[i]);
  cudnn_shim::cudnn::use_a_descriptor();
  return argc - 1;
}
