// lifted_driver_host CUBIN: a program that links the driver, and loads machine code by each way.
#include <cuda.h>

#include <cstdio>
#include <fstream>
#include <sstream>

int main(int /*count*/, char** arguments) {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  for (int way = 0; way < 3; ++way) {
    CUmodule module = nullptr;
    {
      std::ostringstream code;
      code << std::ifstream(arguments[1]).rdbuf();
      const int status = way == 0   ? cuModuleLoad(&module, arguments[1])
                         : way == 1 ? cuModuleLoadData(&module, code.str().data())
                                    : cuModuleLoadDataEx(&module, code.str().data(), 0, {}, {});
      if (status != 0) return std::printf("FAILED: way %d gives %d\n", way, status);
    }
    CUfunction kernel = nullptr;
    CUdeviceptr total = 0;
    int blocks = 0;
    int value = 5;
    void* parameters[] = {&value};
    if (cuModuleGetFunction(&kernel, module, "absent") != CUDA_ERROR_NOT_FOUND ||
        cuModuleGetFunction(&kernel, module, "add") != 0 ||
        cuOccupancyMaxPotentialBlockSize(&blocks, &blocks, kernel, nullptr, 0, 0) != 0 ||
        cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, nullptr, parameters, nullptr) != 0 ||
        cuModuleGetGlobal(&total, nullptr, module, "total") != 0 ||
        cuMemcpyDtoH(&value, total, sizeof(value)) != 0 || value != 23 ||
        cuModuleUnload(module) != 0)
      return std::printf("FAILED: way %d ends with %d\n", way, value);
  }
}
