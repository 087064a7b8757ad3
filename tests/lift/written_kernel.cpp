#include "tests/lift/written_kernel.h"

#include <elf.h>

#include <cstdlib>
#include <sstream>

#include "lift/lift.h"
#include "support/text.h"

namespace cudnn_shim::test {
namespace {

// What nvdisasm 13.5 prints for the words that every listing starts with.
constexpr std::string_view kSampleTexts[] = {"@P0 BRA 0x10",
                                             "IMAD.MOV.U32 R1, RZ, RZ, c[0x0][0x28]",
                                             "S2R R2, SR_TID.X",
                                             "IMAD.WIDE.U32 R2, R2, R3, c[0x0][0x160]",
                                             "LOP3.LUT R0, R6, 0x1, RZ, 0xc0, !PT",
                                             "ISETP.NE.U32.AND P0, PT, R0, 0x1, PT",
                                             "SHFL.IDX PT, R7, R6, RZ, 0x1f"};

template <class T>
std::string record(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string attribute_of(std::uint8_t id, const std::vector<std::uint32_t>& words) {
  std::string bytes = record(static_cast<std::uint32_t>(4 | id << 8U | 4 * words.size() << 16U));
  for (const std::uint32_t word : words) bytes += record(word);
  return bytes;
}

std::vector<std::string> lines_of(const std::string& code) {
  std::vector<std::string> lines;
  for (const std::string& line : split(code, ";\n")) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return lines;
}

// The first section holds all names, and the second the symbols.
std::string elf_of(std::string names,
                   const std::vector<std::pair<std::string, std::string>>& sections,
                   int architecture) {
  std::string table = record(Elf64_Shdr{});
  std::vector<Elf64_Word> name_offsets;
  for (const auto& [name, bytes] : sections) {
    name_offsets.push_back(names.size());
    names += name + '\0';
  }
  std::string body;
  for (std::size_t i = 0; i < sections.size(); ++i) {
    const std::string& bytes = i == 0 ? names : sections[i].second;
    table += record(Elf64_Shdr{name_offsets[i], SHT_PROGBITS, 0, 0,
                               sizeof(Elf64_Ehdr) + body.size(), bytes.size(), 1, 0, 1, 0});
    body += bytes;
  }
  const Elf64_Ehdr header{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                          ET_EXEC,
                          kCubinMachine,
                          1,
                          0,
                          0,
                          sizeof(Elf64_Ehdr) + body.size(),
                          static_cast<Elf64_Word>(architecture << 16 | architecture),
                          sizeof(Elf64_Ehdr),
                          0,
                          0,
                          sizeof(Elf64_Shdr),
                          static_cast<Elf64_Half>(sections.size() + 1),
                          1};
  return record(header) + body + table;
}

}  // namespace

std::string WrittenKernel::cubin() const {
  constexpr Elf64_Half kCodeSection = 3;
  std::string symbols =
      record(Elf64_Sym{}) + record(Elf64_Sym{1, STT_FUNC, 0x10, kCodeSection, 0, 0});
  std::string words;
  std::vector<std::uint32_t> collectives;
  for (const std::string& line : lines_of(code)) {
    const auto offset = static_cast<std::uint32_t>(words.size());
    if (line[0] == '*') collectives.push_back(offset);
    if (line[0] == '$') symbols += record(Elf64_Sym{0, STT_FUNC, 0, kCodeSection, offset, 0});
    const std::size_t last_number = line.rfind(" 0x");
    const std::uint64_t immediate =
        last_number != std::string::npos ? std::strtoull(&line[last_number], nullptr, 16) : 0;
    words += record(immediate << 32U | offset) + record(std::uint64_t{0});
  }
  std::string relocated;
  for (const auto& [instruction, type] : relocations)
    relocated += record(Elf64_Rel{16ULL * instruction, ELF64_R_INFO(1, type)});
  return elf_of('\0' + name + '\0',
                {{".shstrtab", ""},
                 {".symtab", symbols},
                 {".text." + name, words},
                 {".rel.text." + name, relocated},
                 {".nv.info", attribute_of(0x12, {1, 64})},
                 {".nv.info." + name,
                  attribute_of(0x17, {0, 0, 16U << 18U}) + attribute_of(0x28, collectives)}},
                architecture);
}

std::string WrittenKernel::listing() const {
  std::vector<std::string> lines = lines_of(code);
  lines.insert(lines.begin(), std::begin(kSampleTexts), std::end(kSampleTexts));
  std::ostringstream text;
  text << std::hex;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string line = lines[i].substr(lines[i][0] == '*' || lines[i][0] == '$' ? 1 : 0);
    const std::size_t target = line.find('>');
    text << "/*" << 16 * i << "*/ " << line.substr(0, target);
    if (target != std::string::npos)
      text << "0x" << 16 * (std::strtoul(&line[target + 1], nullptr, 10) + std::size(kSampleTexts));
    text << " ;\n";
  }
  return text.str();
}

std::string WrittenKernel::lifted(std::string_view last_pass) const {
  const std::string image = cubin();
  const lift::SourceModule module(image);
  lift::Listing decoded(architecture);
  module.add_code_to(decoded, module.kernels());
  decoded.take_output(listing());
  return lift::lift_kernel(module, module.kernels().at(0), decoded, last_pass);
}

}  // namespace cudnn_shim::test
