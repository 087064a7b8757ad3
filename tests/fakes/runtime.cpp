// As much of a CUDA runtime as tells the capability. Like the real ones, it asks the driver by
// dlsym.
#include "symbols/driver.h"

#pragma GCC visibility push(default)
extern "C" {

int cudaDeviceGetAttribute(int* value, int attribute, int device) {
  const cudnn_shim::Driver driver(dlopen(cudnn_shim::kDriverSoname, RTLD_NOW));
  return driver.cuDeviceGetAttribute(value, attribute, device);
}

// Device 0 is described in the layout of CUDA 9, and any other in that of CUDA 10.
int cudaGetDeviceProperties(int* properties, int device) {
  const cudnn_shim::Driver driver(dlopen(cudnn_shim::kDriverSoname, RTLD_NOW));
  properties[328 / 4] = 1024;
  int* capability = properties + (device == 0 ? 328 : 360) / 4;
  return driver.cuDeviceGetAttribute(capability, cudnn_shim::device_attribute::kCapabilityMajor,
                                     device) +
         driver.cuDeviceGetAttribute(capability + 1, cudnn_shim::device_attribute::kCapabilityMinor,
                                     device);
}
}
#pragma GCC visibility pop
