#include "support/record_store.h"

#include <fcntl.h>

#include <cstdlib>

#include "support/file_descriptor.h"
#include "support/text.h"
#include "support/trust.h"
#include "symbols/own_files.h"

namespace cudnn_shim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHeading = "cudnn-shim tuning 1";
// Questions that share a file displace each other, which bounds the folder's size.
constexpr std::uint64_t kMostFiles = 16381;
constexpr std::size_t kLargestRecord = 4096;

}  // namespace

fs::path cache_folder(const Environment& environment) {
  if (const fs::path mounted = environment.get(kMountedVariable); mounted.is_absolute())
    return mounted / "cache";
  return environment.user_folder("XDG_CACHE_HOME", ".cache", "cudnn-shim");
}

bool replace_file(const fs::path& file, const std::string& content) {
  make_folders(file.parent_path());
  std::string name = file.parent_path() / "draft-XXXXXX";
  const FileDescriptor draft(mkostemp(name.data(), O_CLOEXEC));
  if (draft.get() < 0) return false;
  if (draft.write(content) && rename(name.c_str(), file.c_str()) == 0) return true;
  unlink(name.c_str());
  return false;
}

RecordStore::RecordStore(const fs::path& root, std::string owner)
    : folder_(root.empty() ? root : root / concat(fnv_hash(owner))), owner_(std::move(owner)) {}

fs::path RecordStore::file_for(const std::string& question) const {
  return folder_ / concat(fnv_hash(question) % kMostFiles);
}

std::string RecordStore::text_of(const std::string& question,
                                 const std::vector<int>& answer) const {
  std::string text = concat(kHeading, "\n", owner_, "\n", question, "\n");
  for (const int number : answer) text += concat(number, " ");
  return concat(text, "\n", fnv_hash(text), "\n");
}

std::vector<int> RecordStore::read(const std::string& question) const {
  if (folder_.empty()) return {};
  const FileDescriptor file(open(file_for(question).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(kLargestRecord, '\0');
  const ssize_t size = ::read(file.get(), text.data(), text.size());
  text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  const std::vector<std::string> lines = split(text, "\n");
  std::vector<int> answer;
  for (const std::string& word : split(lines.size() > 3 ? lines[3] : "", " "))
    answer.push_back(static_cast<int>(std::strtol(word.c_str(), nullptr, 10)));
  return text == text_of(question, answer) ? answer : std::vector<int>();
}

bool RecordStore::write(const std::string& question, const std::vector<int>& answer) const {
  return !folder_.empty() && replace_file(file_for(question), text_of(question, answer));
}

}  // namespace cudnn_shim
