#include "shim/kernels/contest.h"

#include <cmath>
#include <limits>

#include "shim/gpu/driver.h"
#include "shim/gpu/timing.h"
#include "shim/kernels/kernels.h"
#include "support/log.h"

namespace cudnn_shim::kernels {
namespace {

// The backend's own long sums are off by up to 5e-5.
constexpr double kTolerance = 2e-4;
constexpr double kToleranceOfRounded = 1e-2;

// The squares of the differences, and of the reference.
using Squares = std::array<double, 2>;

Squares compare(void* kernel, const Contest& contest, void* result, void* reference, void* sums) {
  constexpr unsigned kBlocks = 1024;
  const Driver& driver = loaded_driver();
  Comparison comparison{result, reference, contest.result_bytes / sizeof(float), sums};
  std::array<void*, 1> arguments = {&comparison};
  Squares squares{};
  check_driver(driver.cuLaunchKernel(kernel, kBlocks, 1, 1, kPlainThreads, 1, 1, 0, contest.stream,
                                     arguments.data(), nullptr));
  check_driver(driver.cuMemcpyDtoHAsync_v2(squares.data(), sums, sizeof(squares), contest.stream));
  wait_for_stream(contest.stream);
  return squares;
}

}  // namespace

std::optional<bool> ours_win(const Contest& contest) {
  void* comparison = function_of({Variant::Kind::kComparison}, "compare");
  const size_t room = aligned_size(contest.result_bytes);
  const size_t bytes = 2 * room + sizeof(Squares);
  const ScratchPool::Loan loan(contest.pool, contest.stream, bytes);
  auto* const ours = static_cast<char*>(loan.get());
  if (comparison == nullptr || ours == nullptr) return std::nullopt;
  char* const theirs = ours + room;

  check_driver(loaded_driver().cuMemsetD8Async(ours, 0, bytes, contest.stream));
  if (!contest.theirs(theirs) || !contest.ours(ours)) return std::nullopt;
  const auto [differences, reference] = compare(comparison, contest, ours, theirs, theirs + room);
  if (differences == 0 && reference == 0) return std::nullopt;
  const double error = std::sqrt(differences / reference);
  if (!(error <= (contest.are_theirs_rounded ? kToleranceOfRounded : kTolerance))) {
    log::say(log::Level::kInfo, "the shim's own kernels and the backend differ by ",
             std::to_string(error), " of a result's norm, so the backend is used for it");
    return false;
  }

  const Stopwatch stopwatch(contest.stream);
  const auto our_time =
      stopwatch.time([&] { return contest.ours(ours); }, std::numeric_limits<float>::infinity());
  const auto their_time =
      our_time ? stopwatch.time([&] { return contest.theirs(theirs); }, *our_time) : std::nullopt;
  if (!our_time || !their_time) return std::nullopt;
  log::say(log::Level::kDebug, "the shim's own kernels take ", std::to_string(*our_time),
           " ms, and the backend ", std::to_string(*their_time));
  return *our_time < *their_time;
}

std::string question_about(const Plan& plan, const std::string& work) {
  return concat("own kernels ", fnv_hash(ptx_of({plan.variant})), " ", work);
}

}  // namespace cudnn_shim::kernels
