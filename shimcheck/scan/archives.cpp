#include "shimcheck/scan/archives.h"

#include <elf.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "capability/search/python_package.h"
#include "shimcheck/scan/zip.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

// A program has no ending.
bool may_be_binary(const ZipEntry& entry) {
  const Path name = entry.name;
  return is_named_like_library(name) || (entry.size > 0 && !name.has_extension());
}

bool is_one_of(const Path& ending, std::initializer_list<std::string_view> endings) {
  return std::ranges::count(endings, to_lower(ending.native())) != 0;
}

bool is_compressed(const Path& file) {
  return is_one_of(file.extension(), {".gz", ".xz", ".bz2", ".zst", ".lz4", ".lzma"});
}

bool is_closed_archive(const Path& file) {
  return is_one_of((is_compressed(file) ? file.stem() : file).extension(),
                   {".tar", ".tgz", ".txz", ".tbz2", ".7z", ".rar", ".cpio", ".deb", ".rpm",
                    ".conda", ".sif", ".simg", ".sqsh", ".squashfs", ".snap", ".ctf"});
}

bool is_zip(const Path& file) {
  return is_one_of(file.extension(), {".zip", ".whl", ".pyz", ".pex", ".aar", ".nupkg"});
}

bool is_gzipped_binary(const Path& file) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> stream(gzopen(file.c_str(), "re"), gzclose);
  std::string start(SELFMAG, '\0');
  return stream != nullptr && gzread(stream.get(), start.data(), SELFMAG) > 0 && start == ELFMAG;
}

// An entry's name is only a label here, so it must not lead out of the folder.
Path harmless(const Path& name) {
  Path path;
  for (const Path& piece : name.relative_path()) path /= piece == ".." ? "up" : piece;
  return path;
}

}  // namespace

bool is_named_like_library(const Path& file) {
  const std::string name = file.filename();
  const std::size_t at = name.rfind(".so");
  return at != std::string::npos &&
         name.find_first_not_of(".0123456789", at + 3) == std::string::npos;
}

bool is_jar(const Path& file) {
  return is_one_of(file.extension(), {".jar", ".war", ".ear", ".egg"});
}

bool may_hide_libraries(const Path& file) {
  if (is_zip(file)) {
    return std::ranges::any_of(zip_entries(BinaryFile(file)), [](const ZipEntry& entry) {
      return is_named_like_library(entry.name) || is_jar(entry.name) || is_zip(entry.name) ||
             is_closed_archive(entry.name) || Path(entry.name).parent_path().filename() == "bin";
    });
  }
  // Many Python packages keep small tables so.
  constexpr std::uint64_t kSmallestWithGpuCode = 1U << 20U;
  if (is_closed_archive(file))
    return package_around(file).empty() || BinaryFile(file).size() >= kSmallestWithGpuCode;
  return is_compressed(file) && (is_named_like_library(file.stem()) || is_gzipped_binary(file));
}

std::vector<Path> Archives::unpack(const Path& jar, const std::string& name) {
  const BinaryFile file(jar);
  std::vector<ZipEntry> entries = zip_entries(file);
  std::erase_if(entries,
                [](const ZipEntry& entry) { return !may_be_binary(entry) && !is_jar(entry.name); });
  if (entries.empty()) return {};
  std::uint64_t bytes = bytes_;
  for (const ZipEntry& entry : entries) bytes += entry.size;
  if (bytes > kMostBytes)
    throw BadFile(concat("would take scan past the ", kMostBytes >> 30U,
                         " GiB that it unpacks; unzip it and scan that folder"));
  bytes_ = bytes;
  if (!folder_) folder_.emplace();
  const Path place = folder_->path() / concat(names_.size(), ".d");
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
  return folder_ && file.native().starts_with(folder_->path().native());
}

std::string Archives::with_their_names(std::string text) const {
  for (const auto& [place, name] : names_) {
    for (std::size_t at = 0; (at = text.find(place, at)) != std::string::npos; at += name.size())
      text.replace(at, place.size(), name);
  }
  return text;
}

}  // namespace cudnn_shim::shimcheck
