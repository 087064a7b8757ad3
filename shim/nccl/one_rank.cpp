#include "shim/nccl/one_rank.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "shim/core/front/hook_settings.h"
#include "shim/gpu/driver.h"
#include "support/log.h"

namespace cudnn_shim::nccl {
namespace {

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
  Context context = current_context();
  return context != nullptr ? Communicator{context, current_device()} : on_device(0);
}

Communicator Communicator::on_device(int device) { return {primary_context(device), device}; }

void Communicator::copy(void* to, const void* from, size_t bytes, Stream stream) const {
  if (to == from || bytes == 0) return;
  require(to != nullptr && from != nullptr);
  const InContext in_context(context_);
  check_driver(loaded_driver().cuMemcpyDtoDAsync_v2(to, from, bytes, stream));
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
