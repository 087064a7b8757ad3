// A communicator of one rank, for which every collective is a copy. Everything here throws Failure.
//
// NCCL's own code cannot be left to do this. Even for one rank, 1.2.2 launches its kernels for
// every collective, 2.7 for a message to oneself and 2.11 for an average, and 2.9 asks the driver
// about all of them when it makes a communicator.
#pragma once

#include <string_view>

#include "symbols/driver.h"

namespace cudnn_shim::nccl {

class Communicator {
 public:
  static Communicator on_current_device();
  static Communicator on_device(int device);

  int device() const { return device_; }
  void copy(void* to, const void* from, size_t bytes, Stream stream) const;

 private:
  Communicator(Context context, int device) : context_(context), device_(device) {}

  Context context_;
  int device_;
};

// One end of a message that a rank sends to itself.
struct Message {
  const Communicator* communicator;
  void* data;
  size_t bytes;
  Stream stream;
};

// A group belongs to its thread, and may hold groups. The ends of messages meet when the outermost
// one ends, in the order of their calls.
void start_group();
void end_group();
void send(const Message& message);
void receive(const Message& message);

// Says why, and throws.
[[noreturn]] void refuse_usage(std::string_view reason);

}  // namespace cudnn_shim::nccl
