// Runs PTX on the CPU, so that a kernel's source and its lifted form can be compared without a GPU.
//
// It is as unkind as PTX allows: a thread runs alone until it must wait for others. Approximations
// are correctly rounded, and textures and matrix products are hashes of their inputs. So it shows
// that two programs mean the same, and not what a GPU would compute.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace cudnn_shim::test::emulator {

// An access out of bounds, a trap, a deadlock, or PTX that is not understood.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class GlobalMemory {
 public:
  std::uint64_t allocate(std::string bytes);
  // Null unless one allocation holds them all.
  char* find(std::uint64_t address, std::uint64_t size);
  const std::string& at(std::uint64_t address) const { return allocations_.at(address); }

 private:
  std::map<std::uint64_t, std::string> allocations_;
};

struct Launch {
  std::string kernel;
  unsigned blocks = 1;
  unsigned threads = 32;
  unsigned dynamic_shared_bytes = 0;
  std::vector<std::string> parameters{};
  // Reading a register that was never written is then a fault.
  bool is_strict = false;
  // Products of halves are then worked out, and cut off as Tensor Cores do it.
  bool multiplies = false;
};

struct Code;

class Module {
 public:
  Module(const std::string& ptx, GlobalMemory& memory);
  ~Module();

  // Does nothing if it has no such constant.
  void set_constant(const std::string& name, std::uint64_t value);
  // Returns a line for each call of printf and each store to a surface, sorted.
  std::vector<std::string> run(const Launch& launch);

 private:
  std::unique_ptr<Code> code_;
  GlobalMemory& memory_;
};

}  // namespace cudnn_shim::test::emulator
