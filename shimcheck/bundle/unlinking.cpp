#include "shimcheck/bundle/unlinking.h"

#include <algorithm>

#include "shimcheck/bundle/elf_tables.h"
#include "support/text.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {
namespace {

bool leads_to_bundle_folder(const std::string& name) {
  return concat(name, "/").find(concat("/", kBundleFolder, "/")) != std::string::npos;
}

bool holds_links(const Elf64_Dyn& entry) {
  return entry.d_tag == DT_NEEDED || is_folder_list(entry);
}

// Read as the loader reads it, since the table of sections may have been stripped too.
class DynamicTable {
 public:
  explicit DynamicTable(const Path& path)
      : path_(path),
        file_(path),
        segments_(file_.read_bytes(0, 5) == ELFMAG "\2" ? segments_of(file_)
                                                        : std::vector<Elf64_Phdr>()) {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      start_ = segment.p_offset;
      entries_ = file_.read_array<Elf64_Dyn>(start_, segment.p_filesz);
    }
    entries_.erase(find(DT_NULL), entries_.cend());
    if (find(DT_STRTAB) == entries_.end() || find(DT_STRSZ) == entries_.end())
      throw BadFile("is not linked dynamically");
    names_start_ = offset_of(find(DT_STRTAB)->d_un.d_ptr);
    names_size_ = find(DT_STRSZ)->d_un.d_val;
  }

  // The libraries that it asks for, and the folders that it names.
  std::vector<std::string> links() const {
    std::vector<std::string> all;
    for (const Elf64_Dyn& entry : entries_) {
      if (!holds_links(entry)) continue;
      const std::vector<std::string> items = items_of(entry);
      all.insert(all.end(), items.begin(), items.end());
    }
    return all;
  }

  bool has_name(const std::string& name) const {
    return file_.read_bytes(names_start_, names_size_).find(name + '\0') != std::string::npos;
  }

  Content without_ours() const {
    Content content{path_};
    std::vector<Elf64_Dyn> kept;
    for (const Elf64_Dyn& entry : entries_) {
      std::vector<std::string> items;
      if (holds_links(entry)) items = items_of(entry);
      const bool has_ours = std::erase_if(items, is_our_link) > 0;
      if (!has_ours || !items.empty()) kept.push_back(entry);
      if (!has_ours || items.empty()) continue;
      std::string text = join(items, ":");
      text.resize(text_of(entry).size());
      content.edits[names_start_ + entry.d_un.d_val] = text;
    }
    kept.resize(entries_.size(), {DT_NULL, {0}});
    content.edits[start_] = bytes_of(kept);
    return content;
  }

 private:
  std::vector<Elf64_Dyn>::const_iterator find(Elf64_Sxword tag) const {
    return std::find_if(entries_.begin(), entries_.end(),
                        [tag](const Elf64_Dyn& entry) { return entry.d_tag == tag; });
  }

  std::uint64_t offset_of(std::uint64_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
        return segment.p_offset + (address - segment.p_vaddr);
    }
    throw BadFile("has a damaged dynamic table");
  }

  // One at a time: the whole table of a framework's library runs to tens of megabytes.
  std::string text_of(const Elf64_Dyn& entry) const {
    const std::uint64_t at = entry.d_un.d_val;
    if (at >= names_size_) throw BadFile("has a damaged string table");
    return std::string(
        text_at(file_.read_bytes(names_start_ + at, std::min(kLongestName, names_size_ - at)), 0));
  }

  // An empty entry of a list stays empty, so that the list never grows.
  std::vector<std::string> items_of(const Elf64_Dyn& entry) const {
    std::vector<std::string> items(1);
    for (const char character : text_of(entry)) {
      if (character == ':' && is_folder_list(entry)) {
        items.emplace_back();
      } else {
        items.back() += character;
      }
    }
    return items;
  }

  Path path_;
  BinaryFile file_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Dyn> entries_;
  std::uint64_t start_ = 0;
  std::uint64_t names_start_ = 0;
  std::uint64_t names_size_ = 0;
};

bool has_link(const Path& file, bool (*is_wanted)(const std::string&)) {
  try {
    const std::vector<std::string> links = DynamicTable(file).links();
    return std::any_of(links.begin(), links.end(), is_wanted);
  } catch (const BadFile&) {
    return false;
  }
}

std::vector<std::string> links_of_its_own(const Path& file) {
  std::vector<std::string> links = DynamicTable(file).links();
  std::erase_if(links, is_our_link);
  return links;
}

}  // namespace

bool is_our_link(const std::string& name) {
  return leads_to_bundle_folder(name) || name == kOpenLibrary || name == kMaskLibrary ||
         name == kJitLibrary || name == kVariablesLibrary;
}

bool is_our_library(const Path& file) {
  try {
    return DynamicTable(file).has_name(kShimMarker);
  } catch (const BadFile&) {
    return false;
  }
}

bool links_bundle_folder(const Path& file) { return has_link(file, leads_to_bundle_folder); }
bool has_our_links(const Path& file) { return has_link(file, is_our_link); }

bool is_stripped_copy(const Path& file, const Path& original) {
  try {
    const ElfFile copy(file);
    const BinaryFile whole(original);
    const std::vector<Elf64_Shdr> known = sections_of(whole);
    for (const Elf64_Shdr& section : sections_of(copy.file())) {
      const auto is_same = [&](const Elf64_Shdr& other) {
        return other.sh_addr == section.sh_addr && other.sh_size == section.sh_size &&
               have_same_bytes(copy.file(), section.sh_offset, whole, other.sh_offset,
                               other.sh_size);
      };
      if (section.sh_type == SHT_PROGBITS && std::none_of(known.begin(), known.end(), is_same))
        return false;
    }
    return !carries_data(copy) && links_of_its_own(file) == links_of_its_own(original);
  } catch (const BadFile&) {
    return false;
  }
}

Content without_our_links(const Path& file) { return DynamicTable(file).without_ours(); }

}  // namespace cudnn_shim::shimcheck
