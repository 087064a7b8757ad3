#include "shimcheck/scan/archives.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>

#include "shimcheck/scan/zip.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

bool is_named_like_library(const Path& file) {
  return file.extension() == ".so" || file.filename().native().find(".so.") != std::string::npos;
}

// An entry's name is only a label here, so it must not lead out of the folder.
Path harmless(const Path& name) {
  Path path;
  for (const Path& piece : name.relative_path()) path /= piece == ".." ? "up" : piece;
  return path;
}

}  // namespace

bool is_jar(const Path& file) {
  const Path kind = file.extension();
  return kind == ".jar" || kind == ".war" || kind == ".egg";
}

bool may_hide_libraries(const Path& file) {
  constexpr std::uint64_t kSmallestWithGpuCode = 1U << 20U;
  const Path kind = file.extension();
  if (kind == ".zip" || kind == ".whl") {
    const std::vector<ZipEntry> entries = zip_entries(BinaryFile(file));
    return std::any_of(entries.begin(), entries.end(),
                       [](const ZipEntry& entry) { return is_named_like_library(entry.name); });
  }
  const bool is_archive = file.stem().extension() == ".tar" || kind == ".tar" || kind == ".tgz" ||
                          kind == ".7z" || kind == ".sif" || kind == ".sqsh" || kind == ".conda";
  return is_archive && BinaryFile(file).size() >= kSmallestWithGpuCode;
}

Archives::~Archives() {
  to_janitor_.reset();
  if (janitor_ > 0) waitpid(janitor_, nullptr, 0);
}

// The janitor waits until we are gone. In a session of its own, no Ctrl-C reaches it.
void Archives::make_folder() {
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "shimcheck-XXXXXX";
  int ends[2];
  if (error || mkdtemp(name.data()) == nullptr || pipe2(ends, O_CLOEXEC) != 0)
    throw BadFile("cannot be unpacked; set TMPDIR to a folder that you can write to");
  const FileDescriptor from_us(ends[0]);
  to_janitor_.emplace(ends[1]);
  folder_ = fs::canonical(name);
  janitor_ = fork();
  if (janitor_ != 0) return;
  setsid();
  to_janitor_.reset();
  for (char nothing = 0; read(from_us.get(), &nothing, 1) != 0;) {
  }
  fs::remove_all(folder_, error);
  _exit(0);
}

std::vector<Path> Archives::unpack(const Path& jar, const std::string& name) {
  const BinaryFile file(jar);
  std::vector<ZipEntry> entries = zip_entries(file);
  std::erase_if(entries, [](const ZipEntry& entry) {
    return !is_named_like_library(entry.name) && !is_jar(entry.name);
  });
  if (entries.empty()) return {};
  std::uint64_t bytes = bytes_;
  for (const ZipEntry& entry : entries) bytes += entry.size;
  if (bytes > kMostBytes)
    throw BadFile(concat("would take scan past the ", kMostBytes >> 30U,
                         " GiB that it unpacks; unzip it and scan that folder"));
  bytes_ = bytes;
  if (folder_.empty()) make_folder();
  const Path place = folder_ / concat(names_.size(), ".d");
  names_[place] = with_their_names(name) + "!";
  std::vector<Path> files;
  for (const ZipEntry& entry : entries) {
    std::error_code error;
    fs::create_directories(files.emplace_back(place / harmless(entry.name)).parent_path(), error);
    unzip(file, entry, files.back());
  }
  return files;
}

bool Archives::holds(const Path& file) const {
  return !folder_.empty() && file.native().starts_with(folder_.native());
}

std::string Archives::with_their_names(std::string text) const {
  for (const auto& [place, name] : names_) {
    for (std::size_t at = 0; (at = text.find(place, at)) != std::string::npos; at += name.size())
      text.replace(at, place.size(), name);
  }
  return text;
}

}  // namespace cudnn_shim::shimcheck
