#include "capability/lifting/lifted_code.h"

#include <zstd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "support/record_store.h"
#include "support/text.h"

extern "C" const char cudnn_shim_lifter_id[];

namespace cudnn_shim {
namespace {

namespace fs = std::filesystem;

// A pack starts with the number of these, then has them in order, and then their entries.
struct PackRow {
  std::uint64_t hash;
  std::uint64_t offset;
  std::uint64_t size;
};

std::string file_name_of(const LiftedKey& key) { return concat(fnv_hash(key.name)); }
std::uint64_t hash_in_pack(const std::string& group, const std::string& file_name) {
  return fnv_hash(concat(group, "/", file_name));
}
std::string heading_of(const LiftedKey& key) { return concat(key.group, " ", key.name, "\n"); }

std::optional<std::string> text_of_entry(const std::string& entry, const LiftedKey& key) {
  const std::uint64_t size = ZSTD_getFrameContentSize(entry.data(), entry.size());
  if (size > BinaryFile::kLargestRead) return std::nullopt;
  std::string text(size, '\0');
  if (ZSTD_decompress(text.data(), size, entry.data(), entry.size()) != size ||
      !text.starts_with(heading_of(key)))
    return std::nullopt;
  return text.erase(0, heading_of(key).size());
}

// Empty if it cannot be read.
std::string content_of(const Path& path) {
  try {
    const BinaryFile file(path);
    return file.read_bytes(0, file.size());
  } catch (const BadFile&) {
    return {};
  }
}

}  // namespace

std::string group_of_image(std::string_view image) {
  return concat(fnv_hash(image, fnv_hash(cudnn_shim_lifter_id)), "-", image.size());
}

std::string group_of_file(const ElfFile& file) {
  constexpr std::uint64_t kSample = 1U << 16U;
  const Elf64_Shdr* code = file.section(".nv_fatbin");
  if (code == nullptr) throw BadFile("has no GPU code");
  Elf64_Shdr start = *code;
  start.sh_size = std::min(code->sh_size, kSample);
  Elf64_Shdr end = start;
  end.sh_offset += code->sh_size - end.sh_size;
  return group_of_image(concat(code->sh_size, file.contents(start), file.contents(end)));
}

Path LiftedCache::folder_for(const Environment& environment) {
  const Path root = cache_folder(environment);
  return root.empty() ? root : root / kFolderName;
}

std::optional<std::string> LiftedCache::read(const LiftedKey& key) const {
  if (folder_.empty()) return std::nullopt;
  return text_of_entry(content_of(folder_ / key.group / file_name_of(key)), key);
}

bool LiftedCache::write(const LiftedKey& key, const std::string& text) const {
  const std::string plain = heading_of(key) + text;
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string entry(ZSTD_compressBound(plain.size()), '\0');
  entry.resize(
      ZSTD_compress2(context.get(), entry.data(), entry.size(), plain.data(), plain.size()));
  return !folder_.empty() && replace_file(folder_ / key.group / file_name_of(key), entry);
}

void LiftedCache::trim(std::uint64_t most_bytes) const {
  std::error_code error;
  std::multimap<fs::file_time_type, std::string, std::greater<>> groups;
  for (std::string& group : names_in(folder_))
    groups.emplace(fs::last_write_time(folder_ / group, error), group);
  std::uint64_t bytes = 0;
  for (const auto& [time, group] : groups) {
    // A file takes whole blocks.
    for (const std::string& name :
         bytes <= most_bytes ? names_in(folder_ / group) : std::vector<std::string>())
      bytes += (fs::file_size(folder_ / group / name, error) + 4095) / 4096 * 4096;
    if (bytes > most_bytes) fs::remove_all(folder_ / group, error);
  }
}

std::string LiftedCache::pack(const std::vector<std::string>& groups) const {
  std::map<std::uint64_t, Path> files;
  for (const std::string& group : folder_.empty() ? std::vector<std::string>() : groups) {
    for (const std::string& name : names_in(folder_ / group))
      files[hash_in_pack(group, name)] = folder_ / group / name;
  }
  if (files.empty()) return {};
  const std::uint64_t count = files.size();
  std::string pack(reinterpret_cast<const char*>(&count), sizeof(count));
  std::size_t place = pack.size();
  pack.resize(place + count * sizeof(PackRow));
  for (const auto& [hash, file] : files) {
    const std::string entry = content_of(file);
    const PackRow row{hash, pack.size(), entry.size()};
    pack.replace(place, sizeof(row), reinterpret_cast<const char*>(&row), sizeof(row)) += entry;
    place += sizeof(row);
  }
  return pack;
}

std::optional<std::string> read_from_pack(const Path& pack, const LiftedKey& key) {
  try {
    const BinaryFile file(pack);
    const std::vector<PackRow> rows = file.read_array<PackRow>(
        sizeof(std::uint64_t), file.read<std::uint64_t>(0) * sizeof(PackRow));
    const auto row = std::ranges::lower_bound(rows, hash_in_pack(key.group, file_name_of(key)), {},
                                              &PackRow::hash);
    if (row == rows.end()) return std::nullopt;
    return text_of_entry(file.read_bytes(row->offset, row->size), key);
  } catch (const BadFile&) {
    return std::nullopt;
  }
}

}  // namespace cudnn_shim
