#include "shimcheck/bundle/content.h"

#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::uint64_t kPiece = 4U << 20U;

}  // namespace

void Content::for_each_piece(const std::function<void(std::string_view)>& take) const {
  if (!start.empty()) {
    const BinaryFile file(start);
    for (std::uint64_t at = 0; at < file.size();) {
      const auto edit = edits.lower_bound(at);
      const std::uint64_t next = edit != edits.end() ? edit->first : file.size();
      const std::string piece =
          next == at ? edit->second : file.read_bytes(at, std::min(kPiece, next - at));
      take(piece);
      at += piece.size();
    }
  }
  take(end);
}

std::string Content::digest() const {
  std::uint64_t size = 0;
  std::uint64_t hash = fnv_hash({});
  for_each_piece([&](std::string_view piece) {
    size += piece.size();
    hash = fnv_hash(piece, hash);
  });
  return concat(size, "-", hash);
}

bool is_plain_file(const Path& file) {
  std::error_code error;
  return is_regular_file(symlink_status(file, error));
}

bool has_digest(const Path& file, const std::string& digest) {
  std::error_code error;
  try {
    return is_plain_file(file) && digest.starts_with(concat(file_size(file, error), "-")) &&
           Content{file}.digest() == digest;
  } catch (const BadFile&) {
    return false;  // closed to us, so none of ours
  }
}

bool have_same_bytes(const BinaryFile& one, std::uint64_t start, const BinaryFile& other,
                     std::uint64_t other_start, std::uint64_t size) {
  for (std::uint64_t done = 0; done < size; done += kPiece) {
    const std::uint64_t count = std::min(kPiece, size - done);
    if (one.read_bytes(start + done, count) != other.read_bytes(other_start + done, count))
      return false;
  }
  return true;
}

bool have_same_bytes(const Path& one, const Path& other) {
  if (!is_plain_file(one) || !is_plain_file(other)) return false;
  try {
    const BinaryFile first(one);
    const BinaryFile second(other);
    return first.size() == second.size() && have_same_bytes(first, 0, second, 0, first.size());
  } catch (const BadFile&) {
    return false;
  }
}

Content labelled(const Path& library, const Path& place) {
  return {.start = library, .end = concat("\ncudnn-shim bundled this as ", place, "\n")};
}

}  // namespace cudnn_shim::shimcheck
