#include "shimcheck/compile_cache.h"

#include <unistd.h>

#include "shimcheck/terminal.h"
#include "support/text.h"
#include "support/trust.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kDefaultLimit = std::uint64_t{1} << 30U;
constexpr std::uint64_t kHighestLimit = std::uint64_t{4} << 30U;

}  // namespace

CompileCache::CompileCache(const Environment& environment)
    : folder_(environment.get("CUDA_CACHE_PATH")),
      limit_(kDefaultLimit),
      is_disabled_(environment.get("CUDA_CACHE_DISABLE") == "1") {
  if (const std::string home = environment.get("HOME"); folder_.empty() && !home.empty())
    folder_ = Path(home) / ".nv/ComputeCache";
  if (const std::string size = environment.get("CUDA_CACHE_MAXSIZE"); !size.empty())
    limit_ = std::min<std::uint64_t>(kHighestLimit, std::strtoull(size.c_str(), nullptr, 10));
}

std::uint64_t CompileCache::bytes_used() const {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder_, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code gone;
    const std::uint64_t size = entry->file_size(gone);
    if (!gone) bytes += size;
  }
  return bytes;
}

std::string CompileCache::problem(std::uint64_t bytes) const {
  constexpr const char* kElsewhere = "; set CUDA_CACHE_PATH to another folder, for the program too";
  if (is_disabled_) return "CUDA_CACHE_DISABLE=1 turns the driver's cache off; unset it";
  if (folder_.empty())
    return "with no HOME the driver has no cache; set HOME or CUDA_CACHE_PATH, for the program too";
  if (!make_folders(folder_) || access(folder_.c_str(), W_OK | X_OK) != 0)
    return concat("the driver's cache, ", folder_, ", cannot be written", kElsewhere);
  if (bytes > limit_ && limit_ < kHighestLimit)
    return concat("the driver's cache holds ", megabytes(limit_), " and about ", megabytes(bytes),
                  " is needed; export CUDA_CACHE_MAXSIZE=", kHighestLimit, ", for the program too");
  std::error_code error;
  const fs::space_info space = fs::space(folder_, error);
  if (!error && space.available + bytes_used() < bytes)
    return concat("the disk of ", folder_, " has ", megabytes(space.available), " free and about ",
                  megabytes(bytes), " is needed", kElsewhere);
  return {};
}

}  // namespace cudnn_shim::shimcheck
