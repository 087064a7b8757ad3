// The fault sweep over the routines of MAGMA that take memory. Callers look only at `info`.
#include "generated/cublas/client.h"
#include "generated/cusolver/client.h"
#include "support/settings.h"
#include "symbols/magma/types.h"
#include "tests/fakes/recorder.h"
#include "tests/harness/faults.h"
#include "tests/harness/rows.h"
#include "tests/harness/stand_in.h"
#include "tests/harness/stories.h"
#include "tests/harness/willing_backend.h"

namespace cudnn_shim::magma {
namespace {

using namespace test;

// Every matrix has one number, and every factorization succeeds.
int solve_single_numbers(const RecordedCall& call) {
  static char object;
  if (creates_an_object(call.id)) *call.argument<void**>(0) = &object;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const auto [type, name] = parameters_of(call.id)[i];
    const bool is_positive =
        name.find("piv") != std::string_view::npos || name.find("work") != std::string_view::npos;
    if (type == "int*" && call.arguments[i] != 0) *call.argument<int*>(i) = is_positive ? 1 : 0;
    if (type == "size_t*") *call.argument<size_t*>(i) = 64;
  }
  return 0;
}

std::vector<faults::Story> stories_of_magma(const StandIn& call) {
  static float numbers[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  static int pivot = 1;
  static int info = 0;
  static float* const a = numbers;
  static float* const b = numbers + 2;
  static float* const c = numbers + 4;
  static float* const work = numbers + 6;
  static float* const batch_a[] = {a};
  static float* const batch_b[] = {b};
  static int* const batch_pivots[] = {&pivot};
  const auto story = [&call](const char* name, auto... arguments) {
    return faults::Story{name, [=, &call](faults::Statuses& ok) {
                           info = 0;
                           call(name, arguments...);
                           ok(std::min(info, 0));  // a positive one describes the matrix
                         }};
  };
  constexpr Triangle kLower = Triangle::kLower;
  return {
      story("magma_sgesv_gpu", 1, 1, a, 1, &pivot, b, 1, &info),
      story("magma_sgetri_gpu", 1, a, 1, &pivot, work, 1, &info),
      story("magma_spotrf_gpu", kLower, 1, a, 1, &info),
      story("magma_spotrs_gpu", kLower, 1, 1, a, 1, b, 1, &info),
      story("magma_spotri_gpu", kLower, 1, a, 1, &info),
      story("magma_sgeqrf2_gpu", 1, 1, a, 1, b, &info),
      story("magma_sorgqr_gpu", 1, 1, 1, a, 1, b, c, 1, &info),
      story("magma_sgels_gpu", Transpose::kNo, 1, 1, 1, a, 1, b, 1, work, 1, &info),
      story("magma_ssyevd_gpu", Vectors::kWanted, kLower, 1, a, 1, b, c, 1, work, 1, &pivot, 1,
            &info),
      story("magma_sgesdd", Vectors::kAll, 1, 1, a, 1, b, c, 1, c + 1, 1, work, 1, &pivot, &info),
      story("magma_sgesv_batched", 1, 1, batch_a + 0, 1, batch_pivots + 0, batch_b + 0, 1, &info, 1,
            Queue()),
      story("magma_sgetri_outofplace_batched", 1, batch_a + 0, 1, batch_pivots + 0, batch_b + 0, 1,
            &info, 1, Queue()),
      story("magma_spotrf_batched", kLower, 1, batch_a + 0, 1, &info, 1, Queue())};
}

TEST(FaultsInObjects, OfMagma) {
  const Variables variables = {
      {backend_variable(*kBlas.library), fake_cublas_folder(130)},
      {backend_variable(*kSolver.library), fake_folder({kSolver.library, 120})},
      {"CUDNN_SHIM_LOG", "off"}};
  faults::expect_faults_in(over_fake(9, variables, [] {
    recorder().script_for_the_rest = solve_single_numbers;
    // The backends are chosen once, here, and not in each process of the sweep.
    cublas::Handle blas = nullptr;
    cusolver::Dense solver = nullptr;
    ASSERT_OK(cublas::Functions({kBlas, {shim_library(kBlas)}}).Create_v2(&blas));
    ASSERT_OK(cusolver::Functions({kSolver, {shim_library(kSolver)}}).DnCreate(&solver));
    const StandIn call(kStandIn);
    // The first message opens the log, which then stays.
    int info = 0;
    call("magma_cpotrf_gpu", Triangle::kLower, 1, nullptr, 1, &info);
    faults::watch_with_driver(hook_file(kStandIn));
    // A thread whose context cannot be found is given one.
    faults::sweep(stories_of_magma(call), {"cuCtxGetCurrent", "mqr_bufferSize"});
  }));
}

}  // namespace
}  // namespace cudnn_shim::magma
