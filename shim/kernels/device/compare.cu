// Adds up the squares of a result's errors, and those of its reference. A number that is not finite
// counts only if the other one is.
extern "C" __global__ void compare(const float* result, const float* reference, long long count,
                                   double* squares) {
  double sums[2] = {};
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x) {
    const double expected = reference[i];
    if (!isfinite(expected) && !isfinite(result[i])) continue;
    sums[0] += (result[i] - expected) * (result[i] - expected);
    sums[1] += expected * expected;
  }
  for (int i = 0; i < 2; ++i) {
    for (int distance = 16; distance > 0; distance /= 2)
      sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
    if (threadIdx.x % 32 == 0) atomicAdd(squares + i, sums[i]);
  }
}
