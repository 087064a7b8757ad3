// A cubin: the ELF file that holds one module's machine code for one architecture.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "code/module.h"

namespace cudnn_shim {

// Its e_machine. The headers of glibc 2.17 have no name for it.
inline constexpr std::uint16_t kCubinMachine = 190;

// what() completes a sentence that starts with the cubin's name.
struct BadCubin : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// It refers to the bytes that it was given. All of its functions may throw BadCubin.
class Cubin {
 public:
  struct Section {
    std::string_view name;
    std::string_view bytes;  // none if it only reserves room
    std::uint64_t size = 0;
    std::uint32_t info = 0;
  };

  struct Symbol {
    std::string_view name;
    std::uint8_t type = 0;
    bool is_kernel = false;
    bool is_managed = false;
    std::uint32_t section = 0;  // 0 if the driver supplies it
    std::uint64_t value = 0;
    std::uint64_t size = 0;
  };

  struct Relocation {
    std::uint32_t type;
    std::uint32_t symbol;
    std::optional<std::int64_t> addend;  // or else it stands in the place itself
  };
  using Relocations = std::map<std::uint64_t, Relocation>;

  // A record of an .nv.info section.
  struct Attribute {
    std::uint8_t id;
    std::vector<std::uint32_t> words;
  };

  explicit Cubin(std::string_view image);

  int architecture() const { return architecture_; }  // 75 for sm_75
  // What its PTX was written for; 0 if it does not say.
  int virtual_architecture() const { return virtual_architecture_; }
  bool is_linked() const { return is_linked_; }

  const std::vector<Section>& sections() const { return sections_; }
  const std::vector<Symbol>& symbols() const { return symbols_; }
  // An empty one if there is none of that name.
  const Section& section(std::string_view name) const;
  Relocations relocations_of(std::string_view section_name) const;
  std::vector<Attribute> attributes_in(std::string_view section_name) const;

 private:
  void read_symbols(std::string_view table, std::string_view names);

  int architecture_ = 0;
  int virtual_architecture_ = 0;
  bool is_linked_ = false;
  std::vector<Section> sections_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::vector<Symbol> symbols_;
};

// The cubin that starts at this address, as a module of one image. Nothing if none does.
std::optional<Module> cubin_at(const char* address);

}  // namespace cudnn_shim
