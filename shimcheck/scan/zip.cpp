#include "shimcheck/scan/zip.h"

#include <zlib.h>

#include <cstring>
#include <fstream>
#include <memory>

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::size_t kEndRecordBytes = 22;
constexpr std::size_t kEntryBytes = 46;
constexpr std::size_t kPieceBytes = 1U << 20U;

[[noreturn]] void throw_unreadable() {
  throw BadFile(
      "is damaged, or an archive of a kind that scan cannot read; unzip it and scan that folder");
}

template <class T>
T number_at(const std::string& bytes, std::size_t at) {
  T number = 0;
  if (at + sizeof(T) > bytes.size()) throw_unreadable();
  std::memcpy(&number, &bytes[at], sizeof(T));
  return number;
}

}  // namespace

std::vector<ZipEntry> zip_entries(const BinaryFile& archive) {
  const std::uint64_t tail_start =
      archive.size() - std::min<std::uint64_t>(archive.size(), kEndRecordBytes + UINT16_MAX);
  const std::string tail = archive.read_bytes(tail_start, archive.size() - tail_start);
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos) throw_unreadable();
  const auto bytes = number_at<std::uint32_t>(tail, end + 12);
  const auto stated_start = number_at<std::uint32_t>(tail, end + 16);
  // With more than 65,535 entries, two further records stand before the last.
  constexpr std::size_t kFurtherBytes = 56 + 20;
  const bool is_long = end >= kFurtherBytes && tail.compare(end - 20, 4, "PK\6\7") == 0;
  const std::uint64_t directory_end = tail_start + end - (is_long ? kFurtherBytes : 0);
  if (std::uint64_t{bytes} + stated_start > directory_end) throw_unreadable();
  // A jar that can be started has a script in front, which its offsets may not count.
  const std::uint64_t shift = directory_end - bytes - stated_start;
  const std::string directory = archive.read_bytes(stated_start + shift, bytes);
  std::vector<ZipEntry> entries;
  for (std::size_t at = 0; at < directory.size();) {
    const std::size_t name_bytes = number_at<std::uint16_t>(directory, at + 28);
    const std::uint64_t offset = number_at<std::uint32_t>(directory, at + 42) + shift;
    if (directory.compare(at, 4, "PK\1\2") != 0) throw_unreadable();
    entries.push_back({directory.substr(at + kEntryBytes, name_bytes),
                       number_at<std::uint16_t>(directory, at + 10), offset,
                       number_at<std::uint32_t>(directory, at + 20),
                       number_at<std::uint32_t>(directory, at + 24)});
    at += kEntryBytes + name_bytes + number_at<std::uint16_t>(directory, at + 30) +
          number_at<std::uint16_t>(directory, at + 32);
  }
  return entries;
}

void unzip(const BinaryFile& archive, const ZipEntry& entry, const Path& target) {
  const std::uint64_t start = entry.offset + 30 + archive.read<std::uint16_t>(entry.offset + 26) +
                              archive.read<std::uint16_t>(entry.offset + 28);
  z_stream stream{};
  if ((entry.method != 0 && entry.method != Z_DEFLATED) ||
      inflateInit2(&stream, -MAX_WBITS) != Z_OK)
    throw_unreadable();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::ofstream file(target, std::ios::binary);
  std::uint64_t written = 0;
  const auto write = [&](const std::string& bytes, std::size_t count) {
    if ((written += count) > entry.size) throw_unreadable();
    file.write(bytes.data(), static_cast<std::streamsize>(count));
  };
  std::string plain(kPieceBytes, '\0');
  for (std::uint64_t at = 0; at < entry.packed_size; at += kPieceBytes) {
    std::string packed = archive.read_bytes(
        start + at, std::min<std::uint64_t>(kPieceBytes, entry.packed_size - at));
    if (entry.method == 0) {
      write(packed, packed.size());
      continue;
    }
    stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_in = packed.size();
    do {
      stream.next_out = reinterpret_cast<Bytef*>(plain.data());
      stream.avail_out = plain.size();
      inflate(&stream, Z_NO_FLUSH);
      write(plain, plain.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  }
  if (written != entry.size) throw_unreadable();
  if (!file.flush()) throw BadFile("cannot be unpacked; set TMPDIR to a folder with more room");
}

}  // namespace cudnn_shim::shimcheck
