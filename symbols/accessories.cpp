#include "symbols/accessories.h"

#include <algorithm>

#include "symbols/magma/types.h"
#include "symbols/nccl.h"

namespace cudnn_shim {
namespace {

// Its helpers too, since they would be handed our queues.
bool is_taken_from_magma(std::string_view function) {
  constexpr std::string_view kHarmless[] = {"magma_version", "magma_strerror", "magma_wtime"};
  return (function.starts_with("magma_") || function.starts_with("magmablas_")) &&
         std::ranges::find(kHarmless, function) == std::end(kHarmless);
}

// All that makes or takes a communicator. A name with a dot is a piece that the compiler split off.
bool is_taken_from_nccl(std::string_view function) {
  constexpr std::string_view kStarts[] = {
      "ncclAll",         "ncclBcast",  "ncclBroadcast", "ncclComm",      "ncclDevComm",
      "ncclGetUniqueId", "ncclGather", "ncclGroup",     "ncclPutSignal", "ncclRecv",
      "ncclRedOp",       "ncclReduce", "ncclScatter",   "ncclSend",      "ncclSignal",
      "ncclWaitSignal",  "ncclWin"};
  return function.find('.') == std::string_view::npos &&
         std::ranges::any_of(kStarts, [&](auto start) { return function.starts_with(start); });
}

constexpr Accessory kAccessories[] = {
    {.name = "MAGMA",
     .stem = "magma",
     .first_call = "magma_queue_create_internal",
     .is_taken_over = is_taken_from_magma,
     .stand_in = magma::kStandIn,
     .computes_through =
         [] {
           return std::vector{magma::kBlas, magma::kSolver};
         },
     .limit = {},
     .refusal = std::nullopt,
     .remedy = magma::kRemedy,
     .can_be_lifted = true},
    {.name = "NCCL",
     .stem = "nccl",
     .first_call = "ncclCommInitRank",
     .is_taken_over = is_taken_from_nccl,
     .stand_in = "libshim-nccl.so",
     .computes_through = [] { return std::vector<Generation>(); },
     .limit = nccl::kOneRankOnly,
     .refusal = static_cast<int>(nccl::Status::kInvalidUsage),
     .remedy = "Use a build whose NCCL has code for this GPU, or do without that call",
     .shared_soname = nccl::kSoname,
     .sign_of_shared_abi = nccl::kSignOfSecond},
};

}  // namespace

std::span<const Accessory> accessories() { return kAccessories; }

}  // namespace cudnn_shim
