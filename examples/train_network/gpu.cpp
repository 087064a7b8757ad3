#include "examples/train_network/gpu.h"

#include <stdexcept>

namespace example {
namespace {

const Driver& driver() {
  static const Driver loaded = [] {
    void* library = dlopen(kDriverSoname, RTLD_NOW);
    if (library == nullptr)
      throw std::runtime_error("no NVIDIA driver is installed, and training needs a GPU");
    return Driver(library);
  }();
  return loaded;
}

void check_driver(int result, const char* doing) {
  if (result != driver_result::kSuccess)
    throw std::runtime_error("CUDA error " + std::to_string(result) + " while " + doing);
}

std::string open_first_gpu() {
  int device = 0;
  Context context = nullptr;
  std::array<char, 128> name{};
  check_driver(driver().cuInit(0), "starting the driver; check that nvidia-smi shows a GPU");
  check_driver(driver().cuDeviceGet(&device, 0), "finding a GPU");
  check_driver(driver().cuDeviceGetName(name.data(), name.size() - 1, device), "naming the GPU");
  check_driver(driver().cuDevicePrimaryCtxRetain(&context, device), "opening the GPU");
  check_driver(driver().cuCtxSetCurrent(context), "opening the GPU");
  return name.data();
}

}  // namespace

void check(Status status, const char* call) {
  if (status == Status::kSuccess) return;
  const std::string text = call;
  throw std::runtime_error("cudnn" + text.substr(0, text.find('(')) +
                           " failed: " + cudnnGetErrorString(status));
}

// MATLAB R2016b makes this check in code of its own, before any call to cuDNN.
void refuse_new_gpu() {
  open_first_gpu();
  int major = 0;
  int minor = 0;
  check_driver(driver().cuDeviceGetAttribute(&major, device_attribute::kCapabilityMajor, 0),
               "asking for the compute capability");
  check_driver(driver().cuDeviceGetAttribute(&minor, device_attribute::kCapabilityMinor, 0),
               "asking for the compute capability");
  if (major < 3 || major >= 6) {
    throw std::runtime_error(
        "training needs a GPU of compute capability 3.0 to 5.x, and this one is " +
        std::to_string(major) + "." + std::to_string(minor));
  }
}

Gpu::Gpu() : name_(open_first_gpu()), handle_(create(cudnnCreate, cudnnDestroy)) {}

Memory allocate(std::size_t bytes) {
  void* address = nullptr;
  if (bytes > 0) check_driver(driver().cuMemAlloc_v2(&address, bytes), "allocating GPU memory");
  return {address, driver().cuMemFree_v2};
}

Array::Array(Shape shape)
    : shape_(shape),
      tensor_(create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor)),
      memory_(allocate(size() * sizeof(float))) {
  CUDNN(SetTensor4dDescriptor(tensor(), TensorFormat::kNchw, DataType::kFloat, shape[0], shape[1],
                              shape[2], shape[3]));
  write(std::vector<float>(size()));
}

std::size_t Array::size() const {
  std::size_t count = 1;
  for (const int extent : shape_) count *= static_cast<std::size_t>(extent);
  return count;
}

void Array::write(const std::vector<float>& values) const {
  check_driver(driver().cuMemcpyHtoD_v2(data(), values.data(), values.size() * sizeof(float)),
               "copying to the GPU");
}

std::vector<float> Array::read() const {
  std::vector<float> values(size());
  check_driver(driver().cuMemcpyDtoH_v2(values.data(), data(), size() * sizeof(float)),
               "copying from the GPU");
  return values;
}

void blend(Handle handle, float factor, const Array& source, float keep, const Array& target) {
  CUDNN(AddTensor(handle, &factor, source.tensor(), source.data(), &keep, target.tensor(),
                  target.data()));
}

}  // namespace example
