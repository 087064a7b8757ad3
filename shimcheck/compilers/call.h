// One start of nvcc or ptxas, and how it is changed so that the GPU can run what it makes.
#pragma once

#include "capability/elf/binary_file.h"
#include "support/memory_file.h"
#include "support/settings.h"

namespace cudnn_shim::shimcheck {

struct CompilerCall {
  Path file;
  Version toolkit;
  std::vector<std::string> words;  // with its name first
  Environment environment;
  Settings settings;
};

// Where an option's value lies, in "-arch=sm_90" or in "-arch sm_90".
struct OptionValue {
  std::string text;
  std::size_t word_count;
};
// Nothing unless the word at that position is the option.
std::optional<OptionValue> value_of_option(const std::vector<std::string>& words,
                                           std::size_t position,
                                           std::initializer_list<std::string_view> spellings);

void fit_nvcc(CompilerCall& call);
// `input` must last until the assembler has started.
void fit_ptxas(CompilerCall& call, const MemoryFile& input);

}  // namespace cudnn_shim::shimcheck
