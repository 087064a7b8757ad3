#include "support/turn.h"

#include <fcntl.h>

#include <thread>

#include "support/text.h"
#include "support/trust.h"

namespace cudnn_shim {
namespace {

// A lock that belongs to the descriptor, not to the process. glibc 2.17 has no name for it.
constexpr int kSetLockOfDescriptor = 37;

int open_file_of_turns(const std::filesystem::path& cache) {
  if (cache.empty() || !make_folders(cache)) return -1;
  return open((cache / "turns").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
}

}  // namespace

Turn::Turn(const std::filesystem::path& cache, std::string_view work)
    : file_(open_file_of_turns(cache)), byte_(static_cast<off_t>(fnv_hash(work) % (1U << 30U))) {
  const auto end = std::chrono::steady_clock::now() + kLongestWait;
  while (!set_lock(F_WRLCK) && errno == EAGAIN && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

// A child that was forked meanwhile shares the descriptor, so closing it would not do.
Turn::~Turn() { set_lock(F_UNLCK); }

bool Turn::set_lock(short kind) const {
  struct flock lock {};
  lock.l_type = kind;
  lock.l_start = byte_;
  lock.l_len = 1;
  return fcntl(file_.get(), kSetLockOfDescriptor, &lock) == 0;
}

}  // namespace cudnn_shim
