#include "shim/nccl/one_rank.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "capability/search/loading.h"
#include "shim/core/failure.h"
#include "shim/inject/common.h"
#include "support/log.h"
#include "support/once.h"

namespace cudnn_shim::nccl {
namespace {

const Driver& driver() {
  static constinit Once<const Driver> the_driver;
  return the_driver.get([] { return Driver(load_library(kDriverSoname, RTLD_NOW)); });
}

void expect_success(int result) { require(result == driver_result::kSuccess, Fault::kGpuFailed); }

struct Group {
  int depth = 0;
  std::vector<Message> sent;
  std::vector<Message> received;
};

// Not an object, which would be destroyed before the program's exit handlers run.
constinit thread_local Group* open_group = nullptr;

constexpr std::string_view kUnpaired =
    "With one rank, each ncclSend needs an ncclRecv of the same size and stream in the same group";

Group& group_for_message() {
  if (open_group == nullptr) refuse_usage(kUnpaired);
  return *open_group;
}

}  // namespace

Communicator Communicator::on_current_device() {
  Context context = nullptr;
  if (driver().cuCtxGetCurrent(&context) != driver_result::kSuccess || context == nullptr)
    return on_device(0);
  int device = 0;
  expect_success(driver().cuCtxGetDevice(&device));
  return {context, device};
}

// The runtime shares that context, and keeps it for good as well.
Communicator Communicator::on_device(int device) {
  Context context = nullptr;
  expect_success(driver().cuInit(0));
  expect_success(driver().cuDevicePrimaryCtxRetain(&context, device));
  return {context, device};
}

void Communicator::copy(void* to, const void* from, size_t bytes, Stream stream) const {
  if (to == from || bytes == 0) return;
  require(to != nullptr && from != nullptr);
  expect_success(driver().cuCtxPushCurrent_v2(context_));
  const int result = driver().cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
  Context popped = nullptr;
  driver().cuCtxPopCurrent_v2(&popped);
  expect_success(result);
}

void start_group() {
  if (open_group == nullptr) open_group = new Group;
  ++open_group->depth;
}

void end_group() {
  if (open_group == nullptr) refuse_usage("ncclGroupEnd has no ncclGroupStart before it");
  if (--open_group->depth > 0) return;
  const std::unique_ptr<Group> group(std::exchange(open_group, nullptr));
  std::ranges::stable_sort(group->sent, {}, &Message::communicator);
  std::ranges::stable_sort(group->received, {}, &Message::communicator);
  if (!std::ranges::equal(group->sent, group->received, [](const Message& a, const Message& b) {
        return a.communicator == b.communicator && a.bytes == b.bytes && a.stream == b.stream;
      }))
    refuse_usage(kUnpaired);
  for (size_t i = 0; i < group->sent.size(); ++i) {
    const Message& sent = group->sent[i];
    sent.communicator->copy(group->received[i].data, sent.data, sent.bytes, sent.stream);
  }
}

void send(const Message& message) { group_for_message().sent.push_back(message); }
void receive(const Message& message) { group_for_message().received.push_back(message); }

void refuse_usage(std::string_view reason) {
  preload::settings();
  log::say_once(log::Level::kError,
                "the program's NCCL cannot run on this GPU, so the shim stands in for it. ",
                reason);
  throw Failure(Fault::kNotSupported);
}

}  // namespace cudnn_shim::nccl
