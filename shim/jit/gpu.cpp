#include "shim/jit/gpu.h"

#include <condition_variable>
#include <csignal>
#include <thread>

#include "capability/gpu/module_loading.h"
#include "support/log.h"
#include "support/once.h"

namespace cudnn_shim::jit {
namespace {

constexpr std::chrono::seconds kPatience(5);

class OwnStream {
 public:
  OwnStream() { must(driver().cuStreamCreate(&stream_, /*does not block=*/1)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the driver was found before this was made
  ~OwnStream() { driver().cuStreamDestroy_v2(stream_); }

  Stream get() const { return stream_; }

 private:
  Stream stream_ = nullptr;
};

// The thread takes none of the program's signals. Without one, the wait is only silent.
std::jthread say_unless_stopped(const std::string& description) {
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  std::jthread thread;
  try {
    thread = std::jthread(
        [message =
             concat("compiling ", description,
                    " for this GPU. Later runs will find it in the driver's cache. If it never "
                    "ends, a running kernel is waiting for this one: set CUDNN_SHIM_JIT=eager")](
            const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, stop, kPatience, [] { return false; });
          if (!stop.stop_requested()) log::say(log::Level::kWarn, message);
        });
  } catch (const std::exception&) {
    thread = {};
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  return thread;
}

}  // namespace

const Driver& driver() {
  static constinit Once<const Driver> the_driver;
  return the_driver.get([] {
    void* library = dlopen(kDriverSoname, RTLD_NOW | RTLD_NOLOAD);
    if (library == nullptr) throw DriverError(driver_result::kNotInitialized);
    const Driver found(library);
    dlerror();  // the host must not read our failed look-ups as its own
    return found;
  });
}

Context current_context() {
  Context context = nullptr;
  must(driver().cuCtxGetCurrent(&context));
  return context;
}

Version capability_of_context() {
  int device = 0;
  Version capability;
  must(driver().cuCtxGetDevice(&device));
  must(
      driver().cuDeviceGetAttribute(&capability.major, device_attribute::kCapabilityMajor, device));
  must(
      driver().cuDeviceGetAttribute(&capability.minor, device_attribute::kCapabilityMinor, device));
  return capability;
}

InContext::InContext(Context context) {
  must(driver().cuCtxPushCurrent_v2(context));
  driver().cuThreadExchangeStreamCaptureMode(&capture_mode_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the driver was found before this was made
InContext::~InContext() {
  Context popped = nullptr;
  driver().cuThreadExchangeStreamCaptureMode(&capture_mode_);
  driver().cuCtxPopCurrent_v2(&popped);
}

void fill_memory(void* memory, size_t size, const std::string& first_bytes) {
  const OwnStream stream;
  if (first_bytes.size() < size) must(driver().cuMemsetD8Async(memory, 0, size, stream.get()));
  if (!first_bytes.empty())
    must(driver().cuMemcpyHtoDAsync_v2(memory, first_bytes.data(), first_bytes.size(),
                                       stream.get()));
  must(driver().cuStreamSynchronize(stream.get()));
}

void copy_memory(void* to, const void* from, size_t size) {
  const OwnStream stream;
  must(driver().cuMemcpyDtoDAsync_v2(to, from, size, stream.get()));
  must(driver().cuStreamSynchronize(stream.get()));
}

void* load_module(const fat_binary::Wrapper* wrapper, const std::string& description) {
  const auto start = std::chrono::steady_clock::now();
  const std::jthread notice = say_unless_stopped(description);
  void* module = nullptr;
  must(load_registered_code(driver(), &module, *wrapper));
  log::say(log::Level::kDebug, "loaded ", description, " in ",
           (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1), " ms");
  return module;
}

}  // namespace cudnn_shim::jit
