#include "shimcheck/images/tar_reader.h"

#include <dlfcn.h>

#include "capability/search/loading.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::size_t kTarPieceBytes = 1U << 18U;
constexpr int kEndOfArchive = 1;
constexpr int kOnlyAWarning = -20;

// It is opened, not linked, since no other command needs it.
void* libarchive() {
  try {
    static void* const library = load_library("libarchive.so.13", RTLD_NOW);
    return library;
  } catch (const LoadFailure&) {
    throw BadFile(
        "is an archive, and reading it needs libarchive.so.13; install that, or unpack it");
  }
}

template <class Result = int, class... Arguments>
Result archive_call(const char* name, Arguments... arguments) {
  void* function = dlsym(libarchive(), concat("archive_", name).c_str());
  return function != nullptr ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...)
                             : Result();
}

std::string text_of_entry(const char* name, void* entry) {
  const char* text = archive_call<const char*>(name, entry);
  return text != nullptr ? text : "";
}

}  // namespace

TarReader::TarReader(const BinaryFile& file, ByteRange range, Form form)
    : file_(file),
      unread_(range),
      input_(kTarPieceBytes),
      output_(kTarPieceBytes),
      archive_(archive_call<void*>("read_new")) {
  archive_call(form == Form::kTar ? "read_support_format_tar" : "read_support_format_raw",
               archive_);
  archive_call("read_support_filter_gzip", archive_);
  // Without its own decoder it would start a program, which might be the image's.
  if (archive_call<const char*>("libzstd_version") != nullptr)
    archive_call("read_support_filter_zstd", archive_);
  const auto skip = [](void* /*archive*/, TarReader* self, std::int64_t wanted) {
    const std::uint64_t count = std::min<std::uint64_t>(wanted, self->unread_.size);
    self->unread_ = {self->unread_.offset + count, self->unread_.size - count};
    return static_cast<std::int64_t>(count);
  };
  const auto read = [](void* /*archive*/, TarReader* self, const void** bytes) -> ssize_t {
    const std::uint64_t count = std::min(kTarPieceBytes, self->unread_.size);
    try {
      self->file_.read_into(self->input_.data(), self->unread_.offset, count);
    } catch (const BadFile&) {
      return -1;
    }
    self->unread_ = {self->unread_.offset + count, self->unread_.size - count};
    *bytes = self->input_.data();
    return static_cast<ssize_t>(count);
  };
  // A failure shows at the first entry.
  archive_call("read_open2", archive_, this, nullptr, +read, +skip, nullptr);
}

TarReader::~TarReader() { archive_call("read_free", archive_); }

void TarReader::fail() const {
  throw BadFile(concat("is damaged or cut short (", text_of_entry("error_string", archive_),
                       "); save it again"));
}

std::optional<TarEntry> TarReader::next() {
  void* entry = nullptr;
  const int status = archive_call("read_next_header", archive_, &entry);
  if (status == kEndOfArchive) return std::nullopt;
  if (status != 0 && status != kOnlyAWarning) fail();
  const std::string original = text_of_entry("entry_hardlink", entry);
  const Path path = ("/" / Path(text_of_entry("entry_pathname", entry)) / "").lexically_normal();
  return TarEntry{path.parent_path(),
                  archive_call<mode_t>("entry_mode", entry),
                  {archive_call<std::uint64_t>("filter_bytes", archive_, 0),
                   archive_call<std::uint64_t>("entry_size", entry)},
                  original.empty() ? text_of_entry("entry_symlink", entry) : original,
                  !original.empty()};
}

std::span<const char> TarReader::read() {
  const auto count = archive_call<ssize_t>("read_data", archive_, output_.data(), output_.size());
  if (count < 0) fail();
  return std::span(output_).first(static_cast<std::size_t>(count));
}

bool TarReader::is_compressed() const { return archive_call("filter_count", archive_) > 1; }

}  // namespace cudnn_shim::shimcheck
