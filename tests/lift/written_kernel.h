// A kernel that is written as the decoder's text, so that no compiler or decoder is needed.
#pragma once

#include <string>
#include <vector>

namespace cudnn_shim::test {

struct WrittenKernel {
  // Instructions, each ended by ";" or a new line. ">3" is the address of the fourth. A "*" in
  // front lists a collective as the source's, and a "$" starts a subroutine.
  std::string code;
  int architecture = 75;
  std::string name = "k";
  // For these instructions, a relocation of that type against the kernel.
  std::vector<std::pair<unsigned, unsigned>> relocations{};

  // It has one parameter of 16 bytes, and a stack of 64.
  std::string cubin() const;
  // What the decoder would print for it.
  std::string listing() const;
  // Throws lift::Refusal.
  std::string lifted(std::string_view last_pass = {}) const;
};

}  // namespace cudnn_shim::test
