#include "shim/jit/gpu.h"

#include <condition_variable>
#include <csignal>

#include "support/log.h"
#include "support/once.h"
#include "support/record_store.h"
#include "support/turn.h"

namespace cudnn_shim::jit {
namespace {

constexpr std::chrono::seconds kPatience(5);

class OwnStream {
 public:
  OwnStream() { check_driver(loaded_driver().cuStreamCreate(&stream_, /*does not block=*/1)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { loaded_driver().cuStreamDestroy_v2(stream_); }

  Stream get() const { return stream_; }

 private:
  Stream stream_ = nullptr;
};

}  // namespace

std::jthread quiet_thread(std::function<void(const std::stop_token&)> body) {
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  std::jthread thread;
  try {
    thread = std::jthread([body = std::move(body)](const std::stop_token& stop) {
      try {
        body(stop);
      } catch (const std::bad_alloc&) {
        // It must not end the program.
      }
    });
  } catch (const std::exception&) {
    thread = {};
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  return thread;
}

std::jthread say_unless_stopped(std::string message) {
  return quiet_thread([message = std::move(message)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, kPatience, [] { return false; });
    if (!stop.stop_requested()) log::say(log::Level::kWarn, message);
  });
}

void fill_memory(void* memory, size_t size, const std::string& first_bytes) {
  const OwnStream stream;
  if (first_bytes.size() < size)
    check_driver(loaded_driver().cuMemsetD8Async(memory, 0, size, stream.get()));
  if (!first_bytes.empty())
    check_driver(loaded_driver().cuMemcpyHtoDAsync_v2(memory, first_bytes.data(),
                                                      first_bytes.size(), stream.get()));
  check_driver(loaded_driver().cuStreamSynchronize(stream.get()));
}

void copy_memory(void* to, const void* from, size_t size) {
  const OwnStream stream;
  check_driver(loaded_driver().cuMemcpyDtoDAsync_v2(to, from, size, stream.get()));
  check_driver(loaded_driver().cuStreamSynchronize(stream.get()));
}

void point_at(const void* memory, void* module, const std::string& variable) {
  void* holder = nullptr;
  size_t size = 0;
  const int result = loaded_driver().cuModuleGetGlobal_v2(&holder, &size, module, variable.c_str());
  if (result == driver_result::kNotFound) return;
  check_driver(result);
  fill_memory(holder, sizeof(memory), {reinterpret_cast<const char*>(&memory), sizeof(memory)});
}

void* load_module(const std::string& description, const std::function<int(void**)>& load) {
  const auto start = std::chrono::steady_clock::now();
  const std::jthread notice = say_unless_stopped(
      concat("compiling ", description,
             " for this GPU. Later runs will find it in the driver's cache. If it never ends, a "
             "running kernel is waiting for this one: set CUDNN_SHIM_JIT=eager"));
  static constinit Once<const std::filesystem::path> cache;
  const Turn turn(cache.get([] { return cache_folder(Environment::current()); }), description);
  void* module = nullptr;
  check_driver(load(&module));
  log::say(log::Level::kDebug, "loaded ", description, " in ",
           (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1), " ms");
  return module;
}

}  // namespace cudnn_shim::jit
