#include "shimcheck/selftest/magma/checks.h"

#include <dlfcn.h>

#include "reference/matrices.h"
#include "shimcheck/layout.h"
#include "support/text.h"
#include "symbols/accessories.h"
#include "symbols/magma/types.h"

namespace cudnn_shim::magma {
namespace {

using namespace shimcheck;
using namespace reference;

constexpr int kMagmaOrder = 100;

// The stand-in is open already. The arguments must have the types of the routine's row.
template <class... Arguments>
void call_routine(const char* name, Arguments... arguments) {
  void* stand_in = dlopen(installed_file(kStandIn).c_str(), RTLD_NOW | RTLD_NOLOAD);
  void* routine = reinterpret_cast<StandInLookUp>(dlsym(stand_in, kStandInLookUp))(name, {});
  if (const int info = reinterpret_cast<int (*)(Arguments...)>(routine)(arguments...); info != 0)
    throw std::runtime_error(concat(name, " returned ", info));
}

DeviceArray uploaded(Device& device, const Array& a) {
  const std::vector<float> narrow(a.values.begin(), a.values.end());
  const Layout layout{DataType::kFloat, a.dims, packed_strides(a.dims)};
  return {layout, device.upload(narrow.data(), layout.bytes()), a};
}

void* batch_of_one(Device& device, void* address) {
  return device.upload(&address, sizeof(address));
}

double solve_system(const OpenedLibrary& /*stand_in*/, Device& device) {
  const DeviceArray a = uploaded(device, invertible_matrix(kMagmaOrder, 1));
  const DeviceArray b = device.random({kMagmaOrder, kMagmaOrder});
  std::vector<int> pivots(kMagmaOrder);
  int info = 0;
  call_routine("magma_sgesv_gpu", kMagmaOrder, kMagmaOrder, a.data, kMagmaOrder, pivots.data(),
               b.data, kMagmaOrder, &info);
  return relative_error(matrix_product(a.values, device.read(b)), b.values);
}

// The matrix is singular, which takes the batch through both cuBLAS and cuSOLVER.
double factor_singular_batch(const OpenedLibrary& /*stand_in*/, Device& device) {
  Array singular = positive_definite_matrix(kMagmaOrder, 2);
  for (int i = 0; i < kMagmaOrder; ++i) at(singular, i, kMagmaOrder / 2) = 0;
  const DeviceArray a = uploaded(device, singular);
  void* pivots = device.allocate(kMagmaOrder * sizeof(int));
  call_routine("magma_sgetrf_batched", kMagmaOrder, kMagmaOrder, batch_of_one(device, a.data),
               kMagmaOrder, batch_of_one(device, pivots), device.allocate(sizeof(int)), 1, Queue());
  const Array rows = device.read({{DataType::kInt32, {kMagmaOrder}, {1}}, pivots, Array()});
  return relative_error(
      product_of_lu(device.read(a), std::vector<int>(rows.values.begin(), rows.values.end())),
      singular);
}

double factor_by_cholesky(const OpenedLibrary& /*stand_in*/, Device& device) {
  const DeviceArray a = uploaded(device, positive_definite_matrix(kMagmaOrder, 3));
  int info = 0;
  call_routine("magma_spotrf_gpu", Triangle::kLower, kMagmaOrder, a.data, kMagmaOrder, &info);
  const Array factor = triangle_of(device.read(a), false);
  return relative_error(matrix_product(factor, transposed(factor)), a.values);
}

constexpr Check kMagmaChecks[] = {{"LU solver", 0, solve_system},
                                  {"singular batched LU", 0, factor_singular_batch},
                                  {"Cholesky factor", 0, factor_by_cholesky}};

}  // namespace

std::span<const shimcheck::Check> checks() { return kMagmaChecks; }

}  // namespace cudnn_shim::magma
