// Whoever calls ptxas wants machine code, which only a release that knows the GPU can make.
#include <iostream>

#include "capability/gpu/machine.h"
#include "shimcheck/compilers/call.h"
#include "shimcheck/compilers/installed.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

// The first version of PTX that has the target.
std::string_view ptx_version_for(int target) {
  constexpr std::pair<int, std::string_view> kVersions[] = {
      {80, "7.0"},  {86, "7.1"},  {87, "7.4"},  {90, "7.8"}, {101, "8.6"},
      {103, "8.8"}, {110, "9.0"}, {120, "8.7"}, {121, "8.8"}};
  for (const auto& [newest, version] : kVersions) {
    if (target <= newest) return version;
  }
  return {};
}

// Triton writes the GPU's target beside the version of PTX that its own ptxas has.
std::string with_version_for_target(std::string text) {
  const auto word_after = [&text](std::string_view directive) {
    const std::size_t at = text.find(concat("\n", directive));
    const std::size_t start =
        at == std::string::npos ? at : text.find_first_not_of(" \t", at + 1 + directive.size());
    if (start == std::string::npos) return std::string_view();
    return std::string_view(text).substr(start, text.find_first_of(" ,\t\r\n", start) - start);
  };
  text.insert(0, "\n");
  const std::string_view version = word_after(".version");
  const std::string_view needed = ptx_version_for(number_in_target(word_after(".target")));
  // Older targets have older versions than the table's first, and never need this.
  if (version.empty() || number_in_target(word_after(".target")) < 80 ||
      Version::parse(version) >= Version::parse(needed))
    return {};
  return text.replace(version.data() - text.data(), version.size(), needed).erase(0, 1);
}

void raise_version_of_input(CompilerCall& call, const MemoryFile& input) {
  for (std::string& word : call.words) {
    if (word.starts_with('-') || !word.ends_with(".ptx")) continue;
    try {
      const BinaryFile file(word);
      const std::string text = with_version_for_target(file.read_bytes(0, file.size()));
      if (text.empty() || !input.write(text)) continue;
      word = concat("/dev/fd/", dup(input.descriptor()));
      return;
    } catch (const BadFile&) {
      // ptxas says what is wrong with it.
    }
  }
}

}  // namespace

void fit_ptxas(CompilerCall& call, const MemoryFile& input) {
  for (std::size_t i = 1; i < call.words.size(); ++i) {
    const auto value = value_of_option(call.words, i, {"-arch", "--gpu-name"});
    if (!value || !value->text.starts_with("sm_")) continue;
    Version target = target_of(number_in_target(value->text));
    // The program has named the capability that it was shown.
    if (call.settings.report_capability == target) {
      const Machine machine = probe_machine();
      if (!machine.gpus.empty()) target = machine.gpus[0].capability;
      std::string& word = call.words[i + value->word_count - 1];
      word.replace(word.rfind("sm_"), std::string::npos, concat("sm_", number_of_target(target)));
    }
    const std::optional<Version> driver = version_of_driver();
    if (can_assemble_for(call.toolkit, target, driver)) return;
    const Path other = assembler_for(target, driver, call.environment);
    if (other.empty()) {
      if (call.settings.log_level >= log::Level::kWarn)
        std::cerr << concat("cudnn-shim: warning: ", call.file, " is from CUDA ",
                            call.toolkit.short_text(),
                            ", and makes no code that runs here. To install one that does, run "
                            "`shimcheck fetch --ptxas`\n");
      return;
    }
    call.words[0] = call.file = other;
    return raise_version_of_input(call, input);
  }
}

}  // namespace cudnn_shim::shimcheck
