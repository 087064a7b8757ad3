#include "shimcheck/images/layers.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <unordered_set>

#include "shimcheck/images/confinement.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

// An engine also makes what a link on the way leads to.
void make_way_to(const Path& folder, int links_left = 4) {
  std::error_code error;
  if (fs::is_directory(folder, error) || links_left == 0) return;
  make_way_to(folder.parent_path(), links_left);
  const Path target = fs::read_symlink(folder, error);
  if (!error) return make_way_to(folder.parent_path() / target, links_left - 1);
  fs::create_directory(folder, error);
}

// It writes to absolute paths, and so must be confined.
class LayerWriter {
 public:
  void add_layer(TarReader& layer) {
    in_this_layer_.clear();
    while (const std::optional<TarEntry> entry = layer.next()) {
      require_within_limits(bytes_ += entry->data.size, ++files_);
      if (entry->path != "/") add(*entry, layer);
    }
  }

 private:
  void add(const TarEntry& entry, TarReader& layer) {
    constexpr std::string_view kRemoved = ".wh.";
    const Path& path = entry.path;
    const std::string name = path.filename();
    std::error_code error;
    if (name == ".wh..wh..opq") return hide_lower_layers(path.parent_path());
    if (name.starts_with(kRemoved)) {
      if (name.find_first_not_of('.', kRemoved.size()) != std::string::npos)
        fs::remove_all(path.parent_path() / name.substr(kRemoved.size()), error);
      return;
    }
    for (Path each = path; each != "/" && in_this_layer_.insert(fnv_hash(each.native())).second;)
      each = each.parent_path();
    const fs::file_status old = fs::symlink_status(path, error);
    if (S_ISDIR(entry.mode) && is_directory(old)) return;
    if (exists(old)) fs::remove_all(path, error);
    make_way_to(path.parent_path());
    if (entry.is_hard_link) {
      fs::create_hard_link("/" / Path(entry.link), path, error);
    } else if (S_ISLNK(entry.mode)) {
      fs::create_symlink(entry.link, path, error);
    } else if (S_ISDIR(entry.mode)) {
      fs::create_directory(path, error);
    } else if (S_ISREG(entry.mode)) {
      write_file(entry, layer);
    }
  }

  void hide_lower_layers(const Path& folder) const {
    for (const std::string& name : names_in(folder)) {
      std::error_code error;
      if (!in_this_layer_.contains(fnv_hash((folder / name).native()))) {
        fs::remove_all(folder / name, error);
      } else if (is_directory(fs::symlink_status(folder / name, error))) {
        hide_lower_layers(folder / name);
      }
    }
  }

  static void write_file(const TarEntry& entry, TarReader& layer) {
    constexpr std::uint64_t kLargestText = 4U << 20U;
    const FileDescriptor file(open(entry.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                   (entry.mode & 0111) | 0644));
    std::span<const char> piece = layer.read();
    const std::string_view start(piece.data(), piece.size());
    const bool is_read_whole =
        entry.data.size <= kLargestText || start.starts_with(ELFMAG) || start.starts_with("PK");
    bool is_written = file.get() >= 0;
    while (is_written && !piece.empty()) {
      is_written = file.write(piece);
      piece = is_read_whole ? layer.read() : std::span<const char>();
    }
    if (!is_written ||
        (!is_read_whole && ftruncate(file.get(), static_cast<off_t>(entry.data.size)) != 0))
      throw BadFile(concat("cannot be unpacked at ", entry.path, " (",
                           std::generic_category().message(errno),
                           "); if room is short, set TMPDIR to a larger disk"));
  }

  std::unordered_set<std::uint64_t> in_this_layer_;  // by the hashes of their paths
  std::uint64_t bytes_ = 0;
  std::uint64_t files_ = 0;
};

}  // namespace

void require_within_limits(std::uint64_t bytes, std::uint64_t files) {
  if (bytes > kMostImageBytes || files > kMostImageFiles)
    throw BadFile(concat("is past the limit of ", kMostImageBytes >> 30U, " GiB and ",
                         kMostImageFiles, " files; unpack it, and give that folder"));
}

void unpack_layers(const BinaryFile& archive, const std::vector<ByteRange>& layers,
                   const Path& root) {
  in_confinement([&root] { return root; },
                 [&] {
                   umask(022);
                   LayerWriter writer;
                   try {
                     for (const ByteRange range : layers) {
                       TarReader layer(archive, range);
                       writer.add_layer(layer);
                     }
                   } catch (const BadFile& problem) {
                     throw UsageError(concat("the image ", problem.what()));
                   }
                   return Json();
                 });
}

}  // namespace cudnn_shim::shimcheck
