// lifted_driver_host CUBIN: a program that links the driver, and loads machine code by each way.
#include <cuda.h>

#include <cstdio>
#include <fstream>
#include <sstream>

namespace {

std::string contents_of(const char* path) {
  std::ostringstream code;
  code << std::ifstream(path).rdbuf();
  return code.str();
}

// Four threads add 5 each.
bool reaches(int expected, CUfunction kernel, CUdeviceptr total) {
  int value = 5;
  void* parameters[] = {&value};
  return cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, nullptr, parameters, nullptr) == 0 &&
         cuMemcpyDtoH(&value, total, sizeof(value)) == 0 && value == expected;
}

bool works_as_module(int way, const char* path) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr total = 0;
  int blocks = 0;
  const int status = way == 0   ? cuModuleLoad(&module, path)
                     : way == 1 ? cuModuleLoadData(&module, contents_of(path).data())
                                : cuModuleLoadDataEx(&module, contents_of(path).data(), 0, {}, {});
  return status == 0 && cuModuleGetFunction(&kernel, module, "absent") == CUDA_ERROR_NOT_FOUND &&
         cuModuleGetFunction(&kernel, module, "add") == 0 &&
         cuOccupancyMaxPotentialBlockSize(&blocks, &blocks, kernel, nullptr, 0, 0) == 0 &&
         cuModuleGetGlobal(&total, nullptr, module, "total") == 0 && reaches(23, kernel, total) &&
         cuModuleUnload(module) == 0;
}

// Each context has variables of its own.
bool works_in_other_context(CUlibrary library, CUkernel kernel) {
  CUcontext other = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr total = 0;
  return cuCtxCreate(&other, nullptr, 0, 0) == 0 && cuKernelGetFunction(&function, kernel) == 0 &&
         cuLibraryGetGlobal(&total, nullptr, library, "total") == 0 &&
         reaches(23, function, total) && cuCtxDestroy(other) == 0;
}

bool works_as_library(int way, const char* path) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUmodule module = nullptr;
  CUfunction functions[2] = {};
  CUdeviceptr total = 0;
  int threads = 0;
  const int status =
      way == 0 ? cuLibraryLoadFromFile(&library, path, {}, {}, 0, {}, {}, 0)
               : cuLibraryLoadData(&library, contents_of(path).data(), {}, {}, 0, {}, {}, 0);
  return status == 0 && cuLibraryGetKernel(&kernel, library, "absent") == CUDA_ERROR_NOT_FOUND &&
         cuLibraryGetKernel(&kernel, library, "add") == 0 &&
         cuKernelGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, 0) == 0 &&
         threads == 1024 && cuLibraryGetGlobal(&total, nullptr, library, "total") == 0 &&
         reaches(23, reinterpret_cast<CUfunction>(kernel), total) &&
         cuKernelGetFunction(&functions[0], kernel) == 0 && reaches(43, functions[0], total) &&
         cuLibraryGetModule(&module, library) == 0 &&
         cuModuleGetFunction(&functions[1], module, "add") == 0 &&
         reaches(63, functions[1], total) && works_in_other_context(library, kernel) &&
         cuLibraryUnload(library) == 0;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  for (int way = 0; way < 5; ++way) {
    if (!(way < 3 ? works_as_module(way, arguments[1]) : works_as_library(way - 3, arguments[1])))
      return std::printf("FAILED: way %d\n", way);
  }
}
