// The functions of NCCL 1 and 2, for one rank.
#include <algorithm>
#include <utility>

#include "shim/core/failure.h"
#include "shim/nccl/one_rank.h"
#include "support/postponed_cancellation.h"
#include "symbols/accessories.h"
#include "symbols/nccl.h"

namespace cudnn_shim::nccl {
namespace {

// What differs between the two, apart from ncclAllGather.
struct First {
  using Count = int;
  static constexpr size_t kTypeBytes[] = {1, 4, 2, 4, 8, 8, 8};
  static constexpr int kInvalidArgument = first::kInvalidArgument;
  static constexpr int kRefusal = first::kUnsupportedDeviceCount;
};

struct Second {
  using Count = size_t;
  static constexpr size_t kTypeBytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  static constexpr int kInvalidArgument = static_cast<int>(Status::kInvalidArgument);
  static constexpr int kRefusal = static_cast<int>(Status::kInvalidUsage);
};

template <class Abi>
struct Api {
  using Count = typename Abi::Count;
  using Comm = const Communicator*;

  template <class Work>
  static int guarded(Work work) {
    const PostponedCancellation postponed;
    try {
      work();
      return static_cast<int>(Status::kSuccess);
    } catch (const Failure& failure) {
      if (failure.fault == Fault::kGpuFailed) return static_cast<int>(Status::kCudaError);
      return failure.fault == Fault::kNotSupported ? Abi::kRefusal : Abi::kInvalidArgument;
    } catch (const std::exception&) {
      return static_cast<int>(Status::kSystemError);
    }
  }

  static size_t bytes_of(Count count, int type) {
    require(std::cmp_greater_equal(count, 0) && type >= 0 && type < std::ssize(Abi::kTypeBytes));
    return count * Abi::kTypeBytes[type];
  }

  // A caller that ignores the status is left with no communicator, so its later calls fail too.
  static int create(Comm* made, int ranks, int rank, const int* device) {
    return guarded([&] {
      required(made) = nullptr;
      if (ranks > 1) refuse_usage(kOneRankOnly);
      require(ranks == 1 && rank == 0);
      *made = new Communicator(device != nullptr ? Communicator::on_device(*device)
                                                 : Communicator::on_current_device());
    });
  }
  static int init_rank(Comm* made, int ranks, UniqueId /*id*/, int rank) {
    return create(made, ranks, rank, nullptr);
  }
  static int init_scalable(Comm* made, int ranks, int rank) {
    return create(made, ranks, rank, nullptr);
  }
  static int init_all(Comm* made, int count, const int* devices) {
    constexpr int kFirstDevice = 0;
    if (made != nullptr && count > 0) std::fill_n(made, count, nullptr);
    return create(made, count, 0, devices != nullptr ? devices : &kFirstDevice);
  }
  static int split(Comm comm, int color, int /*key*/, Comm* made) {
    return guarded(
        [&] { required(made) = color == kNoColor ? nullptr : new Communicator(required(comm)); });
  }
  static int destroy(Comm comm) {
    delete comm;
    return 0;
  }

  // There is nobody to find by it.
  static int unique_id(UniqueId* id) {
    return guarded([&] { required(id) = {}; });
  }
  template <int kAnswer>
  static int answer(Comm comm, int* result) {
    return guarded([&] {
      require(comm != nullptr);
      required(result) = kAnswer;
    });
  }
  static int device(Comm comm, int* result) {
    return guarded([&] { required(result) = required(comm).device(); });
  }
  static int nothing_to_do(Comm comm) { return comm != nullptr ? 0 : Abi::kInvalidArgument; }
  static int register_buffer(Comm comm, void* buffer, size_t /*bytes*/, void** handle) {
    store(handle, buffer);
    return nothing_to_do(comm);
  }

  static int reduce(const void* from, void* to, Count count, int type, int operation, int root,
                    Comm comm, Stream stream) {
    return guarded([&] {
      require(operation >= 0 && operation <= kAverage && root == 0);
      required(comm).copy(to, from, bytes_of(count, type), stream);
    });
  }
  static int reduce_for_all(const void* from, void* to, Count count, int type, int operation,
                            Comm comm, Stream stream) {
    return reduce(from, to, count, type, operation, 0, comm, stream);
  }
  static int move(const void* from, void* to, Count count, int type, int root, Comm comm,
                  Stream stream) {
    return reduce(from, to, count, type, 0, root, comm, stream);
  }
  static int move_in_place(void* data, Count count, int type, int root, Comm comm, Stream stream) {
    return move(data, data, count, type, root, comm, stream);
  }
  static int move_for_all(const void* from, void* to, Count count, int type, Comm comm,
                          Stream stream) {
    return move(from, to, count, type, 0, comm, stream);
  }
  static int gather_as_first(const void* from, Count count, int type, void* to, Comm comm,
                             Stream stream) {
    return move_for_all(from, to, count, type, comm, stream);
  }

  template <void (*kPost)(const Message&)>
  static int post(void* data, Count count, int type, int peer, Comm comm, Stream stream) {
    return guarded([&] {
      require(peer == 0 && comm != nullptr);
      kPost({comm, data, bytes_of(count, type), stream});
    });
  }
  template <void (*kAction)()>
  static int perform() {
    return guarded(kAction);
  }

  // A last argument that a function here does not name is a configuration, which is only advice.
  static void* look_up(std::string_view name) {
    const auto erased = [](auto* function) { return reinterpret_cast<void*>(function); };
    const std::pair<std::string_view, void*> functions[] = {
        {"ncclGetUniqueId", erased(unique_id)},
        {"ncclCommInitRank", erased(init_rank)},
        {"ncclCommInitRankConfig", erased(init_rank)},
        {"ncclCommInitRankScalable", erased(init_scalable)},
        {"ncclCommInitAll", erased(init_all)},
        {"ncclCommSplit", erased(split)},
        {"ncclCommFinalize", erased(nothing_to_do)},
        {"ncclCommDestroy", erased(destroy)},
        {"ncclCommAbort", erased(destroy)},
        {"ncclCommCount", erased(answer<1>)},
        {"ncclCommUserRank", erased(answer<0>)},
        {"ncclCommGetAsyncError", erased(answer<0>)},
        {"ncclCommCuDevice", erased(device)},
        {"ncclCommRegister", erased(register_buffer)},
        {"ncclCommDeregister", erased(nothing_to_do)},
        {"ncclReduce", erased(reduce)},
        {"ncclAllReduce", erased(reduce_for_all)},
        {"ncclReduceScatter", erased(reduce_for_all)},
        {"ncclBcast", erased(move_in_place)},
        {"ncclBroadcast", erased(move)},
        {"ncclGather", erased(move)},
        {"ncclScatter", erased(move)},
        {"ncclAlltoAll", erased(move_for_all)},
        {"ncclAllGather",
         std::is_same_v<Abi, First> ? erased(gather_as_first) : erased(move_for_all)},
        {"ncclSend", erased(post<send>)},
        {"ncclRecv", erased(post<receive>)},
        {"ncclGroupStart", erased(perform<start_group>)},
        {"ncclGroupEnd", erased(perform<end_group>)}};
    for (const auto& [its_name, function] : functions) {
      if (its_name == name) return function;
    }
    return nullptr;
  }
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void* cudnn_shim_stand_in_for(
    const char* name, std::span<const std::string_view> all_names) {
  const bool has_groups = std::ranges::find(all_names, kSignOfSecond) != all_names.end();
  return has_groups ? Api<Second>::look_up(name) : Api<First>::look_up(name);
}

}  // namespace cudnn_shim::nccl
