#include <numeric>
#include <thread>

#include "symbols/nccl.h"
#include "tests/harness/devices.h"
#include "tests/harness/stand_in.h"

namespace cudnn_shim::nccl {
namespace {

using namespace test;

// These numbers are those of NCCL's headers.
constexpr int kFloatOfNccl2 = 7;
constexpr int kBadArgumentOfNccl2 = 4;
constexpr int kBadUsageOfNccl2 = 5;

// A communicator of one rank, a buffer of numbered bytes, and one of zeros.
struct LoneRank {
  static constexpr size_t kBytes = 256;

  explicit LoneRank(int major)
      : call("libshim-nccl.so", {major == 1 ? "ncclAllGather" : "ncclGroupEnd"}) {
    std::iota(numbered.begin(), numbered.end(), 1);
    driver.cuMemAlloc_v2(&from, kBytes);
    driver.cuMemAlloc_v2(&to, kBytes);
    driver.cuMemcpyHtoD_v2(from, numbered.data(), kBytes);
    driver.cuStreamCreate(&stream, 0);
    take_copied();
    UniqueId id;
    EXPECT_EQ(call("ncclGetUniqueId", &id), 0);
    EXPECT_EQ(call("ncclCommInitRank", &comm, 1, id, 0), 0);
  }

  // How many bytes have arrived. They are cleared.
  size_t take_copied() {
    std::vector<unsigned char> found(kBytes);
    EXPECT_EQ(driver.cuStreamSynchronize(stream), 0);
    driver.cuMemcpyDtoH_v2(found.data(), to, kBytes);
    driver.cuMemcpyHtoD_v2(to, std::vector<char>(kBytes).data(), kBytes);
    return std::ranges::mismatch(found, numbered).in1 - found.begin();
  }

  Driver driver = start_driver();
  StandIn call;
  std::vector<unsigned char> numbered = std::vector<unsigned char>(kBytes);
  void* from = nullptr;
  void* to = nullptr;
  Stream stream = nullptr;
  void* comm = nullptr;
};

using OneNcclRank = ModelOrGpuTest;
ON_MODEL_AND_GPU(OneNcclRank);

TEST_P(OneNcclRank, CopiesInEveryCollectiveOfNccl2) {
  const std::string said = on_device({}, [] {
    LoneRank r(2);
    const size_t count = 5;
    const size_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
    for (int type = 0; type < std::ssize(sizes); ++type) {
      const auto expect_copy = [&](const char* name, auto... more) {
        EXPECT_EQ(r.call(name, r.from, r.to, count, type, more..., r.comm, r.stream), 0) << name;
        EXPECT_EQ(r.take_copied(), count * sizes[type]) << name << " of type " << type;
      };
      for (int operation = 0; operation <= kAverage; ++operation) {
        expect_copy("ncclAllReduce", operation);
        expect_copy("ncclReduceScatter", operation);
        expect_copy("ncclReduce", operation, 0);
      }
      for (const char* name : {"ncclBroadcast", "ncclGather", "ncclScatter"}) expect_copy(name, 0);
      for (const char* name : {"ncclAllGather", "ncclAlltoAll"}) expect_copy(name);
    }
    EXPECT_EQ(r.call("ncclBcast", r.from, count, kFloatOfNccl2, 0, r.comm, r.stream), 0);
    EXPECT_EQ(r.call("ncclCommDestroy", r.comm), 0);
  });
  EXPECT_EQ(said, "");
}

TEST_P(OneNcclRank, HasTheTypesAndArgumentsOfNccl1) {
  on_device({}, [] {
    LoneRank r(1);
    // The upper half of a register that passes an int may hold anything.
    const uint64_t three = 0xdead00000003;
    const size_t sizes[] = {1, 4, 2, 4, 8, 8, 8};
    for (int type = 0; type < std::ssize(sizes); ++type) {
      EXPECT_EQ(r.call("ncclAllReduce", r.from, r.to, three, type, 0, r.comm, r.stream), 0);
      EXPECT_EQ(r.take_copied(), 3 * sizes[type]);
      EXPECT_EQ(r.call("ncclAllGather", r.from, three, type, r.to, r.comm, r.stream), 0);
      EXPECT_EQ(r.take_copied(), 3 * sizes[type]);
    }
    EXPECT_EQ(r.call("ncclAllReduce", r.from, r.to, -1, 0, 0, r.comm, r.stream), 12);
    EXPECT_EQ(r.call("ncclCommInitRank", &r.comm, 2, UniqueId(), 0), 6);
  });
}

TEST_P(OneNcclRank, ServesAThreadWithoutAContext) {
  on_device({}, [] {
    LoneRank r(2);
    std::thread([&] {
      void* comm = nullptr;
      ASSERT_EQ(r.call("ncclCommInitAll", &comm, 1, nullptr), 0);
      for (const auto& [name, due] : {std::pair{"ncclCommCount", 1},
                                      {"ncclCommUserRank", 0},
                                      {"ncclCommCuDevice", 0},
                                      {"ncclCommGetAsyncError", 0}}) {
        int answer = -1;
        EXPECT_EQ(r.call(name, comm, &answer), 0);
        EXPECT_EQ(answer, due) << name;
      }
      EXPECT_EQ(r.call("ncclAllGather", r.from, r.to, size_t{2}, kFloatOfNccl2, comm, r.stream), 0);
    }).join();
    EXPECT_EQ(r.take_copied(), 8);
  });
}

TEST_P(OneNcclRank, DeliversAMessageToItselfWhenTheOutermostGroupEnds) {
  const std::string said = on_device({}, [] {
    LoneRank r(2);
    const auto post = [&](const char* name, void* data, size_t count) {
      return r.call(name, data, count, kFloatOfNccl2, 0, r.comm, r.stream);
    };
    r.call("ncclGroupStart");
    r.call("ncclGroupStart");
    EXPECT_EQ(post("ncclRecv", r.to, 3), 0);
    EXPECT_EQ(r.call("ncclGroupEnd"), 0);
    EXPECT_EQ(post("ncclSend", r.from, 3), 0);
    EXPECT_EQ(r.call("ncclGroupEnd"), 0);
    EXPECT_EQ(r.take_copied(), 12);

    EXPECT_EQ(post("ncclSend", r.from, 3), kBadUsageOfNccl2);
    r.call("ncclGroupStart");
    post("ncclSend", r.from, 3);
    post("ncclRecv", r.to, 2);
    EXPECT_EQ(r.call("ncclGroupEnd"), kBadUsageOfNccl2);
    EXPECT_EQ(r.call("ncclGroupEnd"), kBadUsageOfNccl2);
    EXPECT_EQ(r.take_copied(), 0);
  });
  EXPECT_THAT(said, HasSubstr("each ncclSend needs an ncclRecv"));
}

TEST_P(OneNcclRank, RefusesWhatOneRankCannotMean) {
  const std::string said = on_device({}, [] {
    LoneRank r(2);
    const auto reduce = [&](int type, int operation, int root, void* comm) {
      return r.call("ncclReduce", r.from, r.to, size_t{1}, type, operation, root, comm, r.stream);
    };
    EXPECT_EQ(reduce(99, 0, 0, r.comm), kBadArgumentOfNccl2);
    EXPECT_EQ(reduce(0, kAverage + 1, 0, r.comm), kBadArgumentOfNccl2);
    EXPECT_EQ(reduce(0, 0, 1, r.comm), kBadArgumentOfNccl2);
    EXPECT_EQ(reduce(0, 0, 0, nullptr), kBadArgumentOfNccl2);
    EXPECT_EQ(r.take_copied(), 0);

    void* made[] = {r.comm, r.comm};
    EXPECT_EQ(r.call("ncclCommInitAll", made, 2, nullptr), kBadUsageOfNccl2);
    EXPECT_THAT(made, testing::Each(nullptr));
    EXPECT_EQ(r.call("ncclCommInitRank", made, 2, UniqueId(), 1), kBadUsageOfNccl2);
    EXPECT_EQ(r.call("ncclCommInitRankConfig", made, 2, UniqueId(), 0, nullptr), kBadUsageOfNccl2);
    EXPECT_EQ(r.call("ncclCommInitRank", made, 1, UniqueId(), 1), kBadArgumentOfNccl2);
  });
  EXPECT_THAT(said, HasSubstr("It serves one rank only. For more, install a real NCCL"));
}

}  // namespace
}  // namespace cudnn_shim::nccl
