#include "shim/guard/exec/plain.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string_view>

namespace cudnn_shim::preload {
namespace {

using std::string_view;

// A larger program may be one that starts others without the C library, as those in Go do.
constexpr off_t kLargestPlainFile = 2 << 20;
constexpr std::size_t kMostNames = 256 << 10;

constexpr string_view kPlainLibraries[] = {
    "ld-linux", "libc.",    "libm.",   "libdl.",      "librt.",       "libpthread.", "libstdc++.",
    "libgcc_s", "libtinfo", "libacl.", "libattr.",    "libcap.",      "libselinux.", "libpcre",
    "libgmp.",  "libmpfr.", "libz.",   "libsigsegv.", "libreadline.", "libcrypt."};
// They can open plug-ins, but not for a GPU.
constexpr string_view kShells[] = {"sh", "bash", "zsh", "ksh", "make", "gmake", "awk", "gawk"};

bool is_plain_library(string_view soname) {
  return std::any_of(std::begin(kPlainLibraries), std::end(kPlainLibraries),
                     [soname](string_view start) { return soname.starts_with(start); });
}

class ProgramFile {
 public:
  explicit ProgramFile(const char* path) : file_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  ProgramFile(const ProgramFile&) = delete;
  ProgramFile& operator=(const ProgramFile&) = delete;
  ~ProgramFile() {
    if (file_ >= 0) close(file_);
  }

  ProgramKind kind(string_view name, bool may_be_script) {
    struct stat status {};
    if (fstat(file_, &status) != 0 || !S_ISREG(status.st_mode)) return ProgramKind::kUnknown;
    const std::span start = read(std::span(start_.text).first(sizeof(start_.text) - 1), 0);
    if (start.size() > 2 && start[0] == '#' && start[1] == '!' && may_be_script) {
      char* interpreter = &start[2] + std::strspn(&start[2], " \t");
      interpreter[std::strcspn(interpreter, " \t\n")] = '\0';
      return kind_of(interpreter, false);
    }
    if (std::memcmp(start_.text, ELFMAG, SELFMAG) != 0) return ProgramKind::kUnknown;
    // Python's scripts and packages have settings and quirks of their own.
    if (name.starts_with("python") || !has_plain_links()) return ProgramKind::kOther;
    const bool is_shell =
        std::find(std::begin(kShells), std::end(kShells), name) != std::end(kShells);
    if (status.st_size <= kLargestPlainFile && (is_shell || !imports("dlopen")))
      return ProgramKind::kPlain;
    return imports("execv") ? ProgramKind::kSelfContained : ProgramKind::kOther;
  }

  static ProgramKind kind_of(const char* path, bool may_be_script) {
    const char* slash = std::strrchr(path, '/');
    return ProgramFile(path).kind(slash != nullptr ? slash + 1 : path, may_be_script);
  }

 private:
  template <class T, std::size_t Count>
  std::span<T> read(std::span<T, Count> room, Elf64_Off offset) const {
    const ssize_t bytes = pread(file_, room.data(), room.size_bytes(), static_cast<off_t>(offset));
    return room.first(bytes > 0 ? static_cast<std::size_t>(bytes) / sizeof(T) : 0);
  }

  bool has_plain_links() {
    const Elf64_Ehdr& header = start_.header;
    if (header.e_phoff != sizeof(header) ||
        header.e_phnum > (sizeof(start_) - sizeof(header)) / sizeof(Elf64_Phdr))
      return false;
    const std::span segments(reinterpret_cast<const Elf64_Phdr*>(&header + 1), header.e_phnum);
    const auto first_of = [segments](Elf64_Word type) {
      return std::find_if(segments.begin(), segments.end(),
                          [type](const Elf64_Phdr& segment) { return segment.p_type == type; });
    };
    const auto dynamic = first_of(PT_DYNAMIC);
    const auto first = first_of(PT_LOAD);
    if (dynamic == segments.end() || first == segments.end()) return false;
    std::array<Elf64_Dyn, 48> room;
    const std::span entries = read(std::span(room), dynamic->p_offset);
    const auto end = std::find_if(entries.begin(), entries.end(),
                                  [](const Elf64_Dyn& entry) { return entry.d_tag == DT_NULL; });
    const std::span used(entries.begin(), end);
    for (const Elf64_Dyn& entry : used) {
      if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) return false;
      if (entry.d_tag == DT_STRTAB) names_ = entry.d_un.d_ptr - first->p_vaddr;
      if (entry.d_tag == DT_STRSZ) names_size_ = entry.d_un.d_val;
    }
    if (end == entries.end() || names_ >= first->p_filesz || names_size_ > kMostNames) return false;
    // Our libraries cannot be loaded beside another C library, such as musl.
    bool has_glibc = false;
    for (const Elf64_Dyn& entry : used) {
      if (entry.d_tag != DT_NEEDED) continue;
      std::array<char, 16> text;
      const std::span name = read(std::span(text), names_ + entry.d_un.d_val);
      if (!is_plain_library({name.data(), name.size()})) return false;
      has_glibc = has_glibc || string_view(name.data(), name.size()).starts_with("libc.so.6");
    }
    return has_glibc;
  }

  // Whether a name starts so. Pieces overlap, so that none is cut.
  bool imports(string_view start) const {
    std::array<char, 4096> room;
    for (Elf64_Xword at = 0; at < names_size_; at += room.size() - start.size()) {
      const std::span piece =
          read(std::span(room).first(std::min(room.size(), names_size_ - at)), names_ + at);
      if (memmem(piece.data(), piece.size(), start.data(), start.size()) != nullptr) return true;
    }
    return false;
  }

  Elf64_Off names_ = 0;
  Elf64_Xword names_size_ = 0;
  int file_;
  union {
    char text[1024];
    Elf64_Ehdr header;
  } start_ = {};
};

}  // namespace

ProgramKind kind_of_program(const char* path) { return ProgramFile::kind_of(path, true); }

}  // namespace cudnn_shim::preload
