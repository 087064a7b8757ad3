#include "shimcheck/fetch/workshop.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <fstream>
#include <iostream>
#include <random>
#include <thread>

#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

// Discovery passes over names that start with a dot. A name goes on with these fields, and a plus
// sign before each: subject, boot, a random number, process, machine.
constexpr std::string_view kUnfinished = ".unfinished-";
constexpr std::size_t kFieldsOfWorkshop = 6;
constexpr std::string_view kCondemned = ".unfinished-dead";

constexpr std::chrono::seconds kPulse{5};
constexpr std::time_t kSecondsUntilDead = 600;
constexpr std::chrono::milliseconds kLongestPause{2000};

// Containers on one machine share it, as they share their locks.
std::string boot_of_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot.empty() ? "unknown" : boot;
}

std::string name_of_workshop(const std::string& prefix) {
  utsname machine{};
  uname(&machine);
  return concat(prefix, boot_of_machine(), "+", std::random_device()(), "+", getpid(), "+",
                join(split(machine.nodename, "/+"), "-"));
}

std::string worker_in(const std::string& name) {
  const std::vector<std::string> fields = split(name, "+");
  return fields.size() == kFieldsOfWorkshop ? concat("process ", fields[4], " on ", fields[5])
                                            : "another process";
}

FileDescriptor open_workshop(const Path& folder) {
  return FileDescriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// By the disk's clock too, since this machine's may be wrong.
bool has_long_been_silent(const Path& folder) {
  const Path home = folder.parent_path();
  struct stat then {};
  struct stat now {};
  return lstat(folder.c_str(), &then) == 0 && time(nullptr) - then.st_mtime > kSecondsUntilDead &&
         utimensat(AT_FDCWD, home.c_str(), nullptr, 0) == 0 && stat(home.c_str(), &now) == 0 &&
         now.st_mtime - then.st_mtime > kSecondsUntilDead;
}

// It is renamed first, so that a fetch that was only asleep cannot install half of it.
void remove_if_dead(const Path& folder) {
  const std::string name = folder.filename();
  const FileDescriptor opened = open_workshop(folder);
  const bool is_unlocked = flock(opened.get(), LOCK_SH | LOCK_NB) == 0;
  if (!is_unlocked && errno == EWOULDBLOCK) return;
  const std::string boot = boot_of_machine();
  const bool is_from_here = boot != "unknown" && name.find(boot) != std::string::npos;
  std::error_code error;
  if ((is_unlocked && is_from_here) || has_long_been_silent(folder))
    fs::rename(folder, folder.parent_path() / concat(kCondemned, fnv_hash(name)), error);
}

FileDescriptor make_workshop(const Path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0)
    throw fs::filesystem_error("cannot make a folder", folder, {errno, std::generic_category()});
  FileDescriptor opened = open_workshop(folder);
  flock(opened.get(), LOCK_EX);
  return opened;
}

}  // namespace

void Workshop::sweep(const Path& home) {
  for (const std::string& name : names_in(home, kUnfinished)) {
    if (!name.starts_with(kCondemned)) remove_if_dead(home / name);
  }
  std::error_code error;
  for (const std::string& name : names_in(home, kCondemned)) fs::remove_all(home / name, error);
}

// A fetch has its turn when its folder is the only one. Of several that appear together, all but
// the first by name withdraw.
std::unique_ptr<Workshop> Workshop::take_turn(const Path& home, const std::string& subject,
                                              const std::function<bool()>& is_needless) {
  const std::string prefix = concat(kUnfinished, "+", fnv_hash(subject), "+");
  std::unique_ptr<Workshop> own;
  std::string awaited;
  for (std::chrono::milliseconds pause{20};; pause = std::min(2 * pause, kLongestPause)) {
    sweep(home);
    if (own && !own->is_intact()) own.reset();
    if (!own && names_in(home, prefix).empty())
      own = std::make_unique<Workshop>(home / name_of_workshop(prefix));
    std::vector<std::string> others = names_in(home, prefix);
    if (own) std::erase(others, own->folder().filename());
    if (is_needless()) return nullptr;
    if (others.empty() && own && own->is_intact()) return own;
    if (others.empty()) continue;
    if (own && others.front() < own->folder().filename()) own.reset();
    if (own) own->show_life();
    if (!own && std::exchange(awaited, others.front()) != others.front())
      std::cerr << concat("Waiting for ", worker_in(awaited), ", which is downloading ", subject,
                          "\n");
    std::this_thread::sleep_for(pause);
  }
}

Workshop::Workshop(Path folder) : folder_(std::move(folder)), lock_(make_workshop(folder_)) {}

Workshop::~Workshop() {
  // What has just been killed may still finish making a file.
  std::error_code error;
  for (int attempt = 0; attempt < 3; ++attempt) fs::remove_all(folder_, error);
}

void Workshop::show_life() {
  const auto now = std::chrono::steady_clock::now();
  if (now - shown_ < kPulse) return;
  shown_ = now;
  futimens(lock_.get(), nullptr);
}

bool Workshop::is_intact() const {
  struct stat held {};
  struct stat named {};
  return fstat(lock_.get(), &held) == 0 && stat(folder_.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

}  // namespace cudnn_shim::shimcheck
