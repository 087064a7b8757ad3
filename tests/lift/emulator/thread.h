// One thread of the emulator, and what the threads of a block share.
#pragma once

#include <optional>

#include "tests/lift/emulator/code.h"

namespace cudnn_shim::test::emulator {

struct BlockState {
  const Code& code;
  const Launch& launch;
  GlobalMemory& global;
  std::string& constants;
  std::vector<std::string>& log;
  unsigned index;
  std::string shared;

  struct Barrier {
    Bits count;
    Bits pending;
    Bits round = 0;
  };
  std::map<Bits, Barrier> barriers{};
};

class Thread {
 public:
  Thread(BlockState& block, const Routine& kernel, unsigned index);

  // Until it exits, comes to a collective, or has run that many statements. Returns how many it
  // ran.
  std::size_t run(std::size_t most_statements);
  bool has_exited() const { return frames_.empty(); }
  // The collective that it waits at, or null.
  const Statement* awaited() const { return awaited_; }
  void resume() { awaited_ = nullptr; }

  Bits get(const Operand& operand) const;
  void set(const Operand& operand, Bits value);
  Bits address_of(const Operand& operand) const {
    return get(operand.parts.at(0)) + operand.number;
  }
  char* memory(std::string_view space, Bits address, Bits size);

 private:
  struct Frame {
    const Routine* routine;
    Bits base;
    std::vector<std::optional<Bits>> registers;
    std::size_t next = 0;
  };

  Bits special(const std::string& name) const;
  char* memory_at(const Statement& statement, const Operand& address, Bits size);
  void enter(const Routine& routine);
  void execute(const Statement& statement);
  void move(const Statement& statement);
  void set_predicates(const Statement& statement);
  void add_with_carry(const Statement& statement);
  void load_or_store(const Statement& statement);
  void atomic(const Statement& statement);
  void convert_address(const Statement& statement);
  void copy_asynchronously(const Statement& statement);
  void finish_copies(std::size_t groups_left);
  void access_image(const Statement& statement);
  void multiply_matrices(const Statement& statement);
  void use_barrier(const Statement& statement);
  void arrive_at(const Operand& barrier);
  void copy_in_bulk(const Statement& statement);
  void multiply_as_team(const Statement& statement);
  void finish_product(const Statement& statement, Bits a, Bits b);
  void call(const Statement& statement);
  void call_driver(const std::string& name, const Operand& results, const Operand& arguments);
  void leave();

  BlockState& block_;
  unsigned index_;
  std::vector<Frame> frames_;
  std::string local_;
  const Statement* awaited_ = nullptr;
  bool carry_ = false;
  bool is_spinning_ = false;
  // Products that have been started, with their two descriptors, by group. The last is still open.
  std::vector<std::vector<std::tuple<const Statement*, Bits, Bits>>> products_{1};
  // The bytes of asynchronous copies, and where they go, by group. The last group is still open.
  std::vector<std::vector<std::pair<Bits, std::string>>> copies_{1};
};

// Sixteen products of halves, added to a float.
Bits tensor_core_sum(const std::array<Bits, 16>& a, const std::array<Bits, 16>& b, Bits addend);

inline Bits mixed(Bits hash, Bits value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29U;
}

}  // namespace cudnn_shim::test::emulator
