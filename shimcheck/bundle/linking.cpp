#include "shimcheck/bundle/linking.h"

#include <algorithm>

#include "shimcheck/bundle/elf_tables.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::uint64_t kPage = 4096;

std::uint64_t on_next_page(std::uint64_t place) { return (place + kPage - 1) / kPage * kPage; }

class Relinker {
 public:
  explicit Relinker(const Path& path)
      : path_(path),
        elf_(path),
        header_(elf_.file().read<Elf64_Ehdr>(0)),
        segments_(segments_of(elf_.file())),
        sections_(sections_of(elf_.file())) {
    const Elf64_Shdr* dynamic = elf_.section_of_type(SHT_DYNAMIC);
    if (dynamic == nullptr) throw BadFile("is linked statically");
    if (carries_data(elf_))
      throw BadFile("carries data at its end, which it may read from its own file");
    names_ = elf_.contents(elf_.section_at(dynamic->sh_link));
    entries_ = elf_.file().read_array<Elf64_Dyn>(dynamic->sh_offset, dynamic->sh_size);
    entries_.erase(std::find_if(entries_.begin(), entries_.end(),
                                [](const Elf64_Dyn& entry) { return entry.d_tag == DT_NULL; }),
                   entries_.end());
  }

  Content add(const MoreLinks& more) {
    add_folders(more);
    auto place = entries_.begin();
    for (const std::string& library : more.libraries)
      place = entries_.insert(place, {DT_NEEDED, {add_name(library)}}) + 1;
    entries_.push_back({DT_NULL, {0}});
    const Elf64_Phdr segment = add_segment();
    const std::uint64_t table_size = entries_.size() * sizeof(Elf64_Dyn);
    for (Elf64_Dyn& entry : entries_) {
      if (entry.d_tag == DT_STRTAB) entry.d_un.d_ptr = segment.p_vaddr + table_size;
      if (entry.d_tag == DT_STRSZ) entry.d_un.d_val = names_.size();
    }
    point_headers_at(segment, table_size);
    return {path_,
            {{header_.e_phoff, bytes_of(segments_)}, {header_.e_shoff, bytes_of(sections_)}},
            std::string(segment.p_offset - elf_.file().size(), '\0') + bytes_of(entries_) + names_};
  }

 private:
  Elf64_Xword add_name(const std::string& name) {
    const Elf64_Xword place = names_.size();
    names_.append(name).push_back('\0');
    return place;
  }

  void add_folders(const MoreLinks& more) {
    if (!more.folders.empty() && std::none_of(entries_.begin(), entries_.end(), is_folder_list))
      entries_.push_back({DT_RUNPATH, {add_name("")}});
    for (Elf64_Dyn& entry : entries_) {
      if (!is_folder_list(entry) && (entry.d_tag != DT_NEEDED || more.old_origin.empty())) continue;
      std::vector<std::string> items = entries_of_path(text_at(names_, entry.d_un.d_val), ":");
      for (std::string& item : items) {
        for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
          if (more.old_origin.empty() || !item.starts_with(token)) continue;
          item.replace(0, token.size(), more.old_origin);
          break;
        }
      }
      if (is_folder_list(entry))
        items.insert(items.end(), more.folders.begin(), more.folders.end());
      const std::string text = join(items, ":");
      if (text != text_at(names_, entry.d_un.d_val)) entry.d_un.d_val = add_name(text);
    }
  }

  // The loader wants the segments that it maps in rising order. It needs no note, and the first is
  // usually one that another header repeats.
  Elf64_Phdr add_segment() {
    const auto note =
        std::find_if(segments_.begin(), segments_.end(),
                     [](const Elf64_Phdr& segment) { return segment.p_type == PT_NOTE; });
    if (note == segments_.end()) throw BadFile("has no header to spare");
    segments_.erase(note);
    std::uint64_t address = 0;
    auto after_last = segments_.begin();
    for (auto segment = segments_.begin(); segment != segments_.end(); ++segment) {
      if (segment->p_type != PT_LOAD) continue;
      address = std::max(address, on_next_page(segment->p_vaddr + segment->p_memsz));
      after_last = segment + 1;
    }
    const std::uint64_t size = entries_.size() * sizeof(Elf64_Dyn) + names_.size();
    return *segments_.insert(after_last, {PT_LOAD, PF_R | PF_W, on_next_page(elf_.file().size()),
                                          address, address, size, size, kPage});
  }

  void point_headers_at(const Elf64_Phdr& added, std::uint64_t table_size) {
    for (Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_DYNAMIC)
        segment = {PT_DYNAMIC,    added.p_flags, added.p_offset, added.p_vaddr,
                   added.p_paddr, table_size,    table_size,     alignof(Elf64_Dyn)};
    }
    const auto place = [&added](Elf64_Shdr& section, std::uint64_t start, std::uint64_t size) {
      section.sh_offset = added.p_offset + start;
      section.sh_addr = added.p_vaddr + start;
      section.sh_size = size;
    };
    for (Elf64_Shdr& section : sections_) {
      if (section.sh_type != SHT_DYNAMIC) continue;
      place(section, 0, table_size);
      place(sections_.at(section.sh_link), table_size, names_.size());
    }
  }

  Path path_;
  ElfFile elf_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Dyn> entries_;
  std::string names_;
};

}  // namespace

Content with_more_links(const Path& file, const MoreLinks& more) {
  return Relinker(file).add(more);
}

}  // namespace cudnn_shim::shimcheck
