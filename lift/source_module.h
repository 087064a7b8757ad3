// What all kernels of one cubin share. It is gathered once, so that lifting a kernel takes no time
// that grows with the module.
#pragma once

#include <set>

#include "code/cubin.h"
#include "lift/listing.h"

namespace cudnn_shim::lift {

// Each kernel becomes a module of its own, so the variables of its source module lie in one
// allocation. Whoever loads the kernel stores that allocation's address in this constant.
inline constexpr std::string_view kVariablesPointer = "lifted_variables";

// What the allocation holds at first.
struct Variables {
  struct Named {
    std::string_view name;
    std::uint64_t offset;
    std::uint64_t size;
  };

  std::uint64_t size = 0;
  std::string initial_bytes;  // zeros follow them
  // The 64-bit words at these offsets are offsets too, to which the address must be added.
  std::vector<std::uint64_t> pointers;
  std::vector<Named> named;

  // The initial bytes, once the allocation lies at that address.
  std::string first_bytes_at(std::uint64_t address) const;
};

class SourceModule {
 public:
  // It refers to the bytes. Throws BadCubin.
  explicit SourceModule(std::string_view image);

  const Cubin& cubin() const { return cubin_; }
  // Their symbols.
  const std::vector<std::uint32_t>& kernels() const { return kernels_; }
  std::optional<std::uint32_t> kernel_named(std::string_view name) const;
  // Adds the code of these kernels, and of all that they may call.
  void add_code_to(Listing& listing, const std::vector<std::uint32_t>& kernels) const;
  // Throws Refusal.
  Variables variables() const;

  // Where a section of variables starts in the allocation. Nothing for any other section.
  std::optional<std::uint64_t> place_of(std::string_view section) const;
  // What stands for the address of a function.
  static std::uint32_t token_of(std::uint32_t symbol) { return 0xF0000000 + symbol; }
  // The functions that a pointer may lead to.
  const std::set<std::uint32_t>& pointed_at() const { return pointed_at_; }
  // Whether the section holds a function that any kernel may call.
  bool is_shared_code(std::uint32_t section) const;
  // The symbols of a section's functions, by their offsets.
  const std::map<std::uint64_t, std::uint32_t>& functions_in(std::uint32_t section) const;
  // The table of addresses in constant bank 4.
  const Cubin::Relocations& addresses() const { return addresses_; }
  const std::vector<std::uint64_t>& entries_of_functions() const { return entries_of_functions_; }
  // What .nv.info says of a function; 0 if nothing.
  std::uint32_t fact_of(std::uint32_t symbol, std::uint8_t attribute) const;

 private:
  void note_pointers_in(std::string_view section);

  Cubin cubin_;
  std::vector<std::uint32_t> kernels_;
  std::set<std::uint32_t> shared_code_;  // the sections of functions that are not kernels
  std::map<std::uint32_t, std::map<std::uint64_t, std::uint32_t>> functions_;
  std::set<std::uint32_t> pointed_at_;
  Cubin::Relocations addresses_;
  std::vector<std::uint64_t> entries_of_functions_;
  std::map<std::pair<std::uint32_t, std::uint8_t>, std::uint32_t> facts_;
};

// The types of relocation that are understood.
namespace relocation {
inline constexpr std::uint32_t kWhole = 2;
inline constexpr std::uint32_t kGeneric = 4;
inline constexpr std::uint32_t kTexture = 6;
inline constexpr std::uint32_t kSurface = 52;
inline constexpr std::uint32_t kLowHalf = 56;
inline constexpr std::uint32_t kHighHalf = 57;
inline constexpr std::uint32_t kCall = 58;
inline constexpr std::uint32_t kCallFrom90 = 75;
}  // namespace relocation

}  // namespace cudnn_shim::lift
