// Built for an older GPU alone, this must behave as it does natively. It prints a line for each
// subject. With PLUGIN it is a library that the program opens.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define MUST(call)                                       \
  if (const int status = (call); status != 0) {          \
    std::printf("FAILED: %s gives %d\n", #call, status); \
    std::fflush(stdout);                                 \
    return 0;                                            \
  }

#ifdef LARGE
// Under a new runtime, the PTX of a small file is left to the driver.
__device__ char ballast[5 << 20] = {1};
#endif

// The plug-in has variables and kernels of the same names.
static __device__ int counter = 40;
static __device__ int* pointer_to_counter = &counter;
static __constant__ int factors[2] = {7, 9};

static __global__ void increment(int* out) { *out = atomicAdd(pointer_to_counter, 1); }
static __global__ void scaled_counter(int* out, int which) { *out = counter * factors[which]; }

template <class... Arguments>
static int result_of(void (*kernel)(int*, Arguments...), Arguments... arguments) {
  int* out = nullptr;
  int result = 0;
  MUST(cudaMalloc(&out, sizeof(int)));
  kernel<<<1, 1>>>(out, arguments...);
  MUST(cudaGetLastError());
  MUST(cudaMemcpy(&result, out, sizeof(int), cudaMemcpyDeviceToHost));
  MUST(cudaFree(out));
  return result;
}

static __global__ void nothing() {}

#ifdef PLUGIN
extern "C" int plugin() { return result_of(increment) + result_of(scaled_counter, 0); }

extern "C" double nanoseconds_a_launch() {
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 128; ++i) nothing<<<1, 1>>>();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         128;
}
#else

static __device__ __noinline__ int twice(int x) { return 2 * x; }
static __device__ int (*chosen)(int) = twice;
static __global__ void call(int* out, int (*function)(int)) { *out = function(21); }
static __global__ void architecture(int* out) {
#ifdef __CUDA_ARCH__
  *out = __CUDA_ARCH__ / 10;
#endif
}
static __global__ void fetch(int* out, cudaTextureObject_t texture) {
  *out = tex1Dfetch<int>(texture, 2);
}
static __global__ void through_shared(int* out) {
  extern __shared__ volatile int words[];
  words[14000] = 5;
  *out = words[14000];
}
static __global__ void captured(int* out, int value) { *out += value; }
static __global__ void in_node(int* out, int value) { *out *= value; }
// Recursion is refused.
static __device__ __noinline__ int tree(int n) { return n < 2 ? n : tree(n - 1) * 3 + tree(n - 2); }
static __global__ void recursive(int* out, int n) { *out = tree(n); }

static bool variables() {
  int value = 13;
  void* address = nullptr;
  const int first = result_of(increment);
  MUST(cudaMemcpyToSymbol(factors, &value, sizeof(int), sizeof(int)));
  const int scaled = result_of(scaled_counter, 1);
  MUST(cudaGetSymbolAddress(&address, counter));
  MUST(cudaMemset(address, 0, sizeof(int)));
  result_of(increment);
  MUST(cudaMemcpyFromSymbol(&value, counter, sizeof(int)));
  return first == 40 && scaled == 41 * 13 && value == 1;
}

static bool function_pointers() {
  int (*function)(int) = nullptr;
  MUST(cudaMemcpyFromSymbol(&function, chosen, sizeof(function)));
  return result_of(call, function) == 42;
}

static bool textures() {
  const int values[] = {10, 20, 30, 40};
  cudaResourceDesc resource{};
  cudaTextureDesc description{};
  cudaTextureObject_t texture = 0;
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {nullptr, {32, 0, 0, 0, cudaChannelFormatKindSigned}, sizeof(values)};
  MUST(cudaMalloc(&resource.res.linear.devPtr, sizeof(values)));
  MUST(cudaMemcpy(resource.res.linear.devPtr, values, sizeof(values), cudaMemcpyHostToDevice));
  MUST(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  return result_of(fetch, texture) == 30;
}

static bool capability() {
  int major = 0;
  int minor = 0;
  MUST(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  MUST(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
  cudaFuncAttributes attributes[2];
  MUST(cudaFuncGetAttributes(attributes, architecture));
  return attributes[0].ptxVersion == result_of(architecture) &&
         attributes[0].binaryVersion == 10 * major + minor;
}

static bool attributes_and_occupancy() {
  constexpr int kBytes = 60000;
  int* out = nullptr;
  int blocks[2] = {};
  MUST(cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  MUST(cudaFuncSetCacheConfig(through_shared, cudaFuncCachePreferShared));
  MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks[0], through_shared, 64, kBytes));
  MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks[1], through_shared, 64, 0));
  MUST(cudaMallocHost(&out, sizeof(int)));
  through_shared<<<1, 1, kBytes>>>(out);
  MUST(cudaGetLastError());
  MUST(cudaDeviceSynchronize());
  return *out == 5 && blocks[0] > 0 && blocks[1] > blocks[0];
}

// Both kernels are first used here.
static bool graphs() {
  int* out = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t nodes[2];
  size_t count = 1;
  MUST(cudaMallocHost(&out, sizeof(int)));
  *out = 1;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  captured<<<1, 1, 0, stream>>>(out, 2);
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphGetNodes(graph, nodes, &count));
  cudaKernelNodeParams node{};
  MUST(cudaGraphKernelNodeGetParams(nodes[0], &node));
  const bool is_described = node.func == reinterpret_cast<void*>(captured);
  int factor = 5;
  void* arguments[] = {&out, &factor};
  node = {reinterpret_cast<void*>(in_node), 1, 1, 0, arguments, nullptr};
  MUST(cudaGraphAddKernelNode(&nodes[1], graph, nodes, 1, &node));
  // Its arguments changed with CUDA 12. What follows the graph may be null in both.
  using Instantiate = int (*)(cudaGraphExec_t*, cudaGraph_t, void*, void*, size_t);
  const auto instantiate = reinterpret_cast<Instantiate>(
      static_cast<cudaError_t (*)(cudaGraphExec_t*, cudaGraph_t, unsigned long long)>(
          cudaGraphInstantiate));
  cudaGraphExec_t instance = nullptr;
  MUST(instantiate(&instance, graph, nullptr, nullptr, 0));
  MUST(cudaGraphLaunch(instance, stream));
  MUST(cudaStreamSynchronize(stream));
  factor = 7;
  MUST(cudaGraphExecKernelNodeSetParams(instance, nodes[1], &node));
  MUST(cudaGraphLaunch(instance, stream));
  MUST(cudaStreamSynchronize(stream));
  return is_described && *out == ((1 + 2) * 5 + 2) * 7;
}

static bool reset_and_threads() {
  MUST(cudaDeviceReset());
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back([] { result_of(increment); });
  for (std::thread& thread : threads) thread.join();
  return result_of(scaled_counter, 1) == 48 * 9;
}

static bool contexts() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* other = nullptr;
  const int before = result_of(increment);
  MUST(reinterpret_cast<int (*)(void**, unsigned, int)>(dlsym(driver, "cuCtxCreate_v2"))(&other, 0,
                                                                                         0));
  const int there = result_of(increment);
  MUST(reinterpret_cast<int (*)(void*)>(dlsym(driver, "cuCtxDestroy_v2"))(other));
  return there == 40 && result_of(increment) == before + 1;
}

// A child cannot use the GPU, but it must be told so and not hang.
static bool forking() {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    nothing<<<1, 1>>>();
    _exit(cudaGetLastError() != cudaSuccess ? 0 : 1);
  }
  int status = 1;
  return wait(&status) == child && status == 0 && result_of(architecture) > 0;
}

static bool plugins() {
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen(std::getenv("PLUGIN"), RTLD_NOW);
    if (reinterpret_cast<int (*)()>(dlsym(library, "plugin"))() != 40 + 41 * 7) return false;
    dlclose(library);
  }
  return result_of(increment) > 41;
}

// Takes two plug-ins in turns, since launches vary more from run to run than between the two.
static void compare_launches(const char* native, const char* lifted) {
  const auto timer_in = [](const char* file) {
    return reinterpret_cast<double (*)()>(dlsym(dlopen(file, RTLD_NOW), "nanoseconds_a_launch"));
  };
  const auto first = timer_in(native), second = timer_in(lifted);
  std::vector<double> times, additions;
  for (int round = 0; round < 501; ++round) {
    times.push_back(first());
    additions.push_back(second() - times.back());
  }
  std::sort(times.begin(), times.end());
  std::sort(additions.begin(), additions.end());
  std::printf("a launch takes %.0f ns, and %.0f ns more if lifted\n", times[250], additions[250]);
}

int main(int count, char** arguments) {
  if (count > 2) return compare_launches(arguments[1], arguments[2]), 0;
  if (count > 1) return std::printf("went on with %d\n", result_of(recursive, 9)), 0;
  bool is_right = true;
#define CHECK(subject)                                                     \
  if (!subject()) std::printf("FAILED: " #subject "\n"), is_right = false; \
  std::fflush(stdout)
  CHECK(capability);
  CHECK(variables);
  CHECK(function_pointers);
  CHECK(textures);
  CHECK(attributes_and_occupancy);
  CHECK(graphs);
  CHECK(reset_and_threads);
  CHECK(contexts);
  CHECK(forking);
  CHECK(plugins);
  return is_right ? 0 : 1;
}
#endif
