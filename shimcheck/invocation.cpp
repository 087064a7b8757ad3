// Turns what the user typed into values.
#include <iostream>

#include "capability/select/advice.h"
#include "shimcheck/commands.h"
#include "shimcheck/layout.h"
#include "support/gpu_names.h"
#include "support/settings_file.h"
#include "support/values.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {
namespace {

Version parsed(std::optional<Version> version, const std::string& text,
               const std::string& complaint, const std::string& doubt = {}) {
  if (!version) throw UsageError(concat(complaint, ", not \"", text, "\"", doubt));
  return *version;
}

}  // namespace

Settings settings_with_errors(const Environment& environment, const Program& program) {
  return read_settings(environment, settings_files(environment, {library_root()}), program);
}

Settings checked_settings(const Environment& environment, const Program& program) {
  Settings settings = settings_with_errors(environment, program);
  for (const std::string& warning : settings.warnings)
    std::cerr << "shimcheck: warning: " << warning << '\n';
  if (!settings.errors.empty()) throw UsageError(join(settings.errors, "\n"));
  if (settings.log_level >= log::Level::kInfo) {
    for (const std::string& note : settings.notes) std::cerr << "shimcheck: " << note << '\n';
  }
  return settings;
}

Machine machine_for(const Imagined& imagined) {
  std::vector<Gpu> gpus;
  gpus.reserve(imagined.gpus.size());
  for (const std::string& text : imagined.gpus) {
    gpus.push_back(
        {"imagined",
         parsed(parse_gpu(unquoted(text)), text,
                "--gpu takes a compute capability such as 6.1 or sm_61, or a name such as H100",
                doubt_about_gpu(unquoted(text)))});
  }
  std::optional<Version> driver;
  if (!imagined.driver.empty()) {
    driver = parsed(parse_driver(unquoted(imagined.driver)), imagined.driver,
                    "--driver takes the CUDA version that nvidia-smi shows, such as 12.2");
  }
  Machine machine = gpus.empty() || !driver ? probe_machine() : Machine();
  if (driver) machine.driver = driver;
  if (!gpus.empty()) machine = {gpus, machine.driver, {}};
  return machine;
}

// A release stands for its generation: 10.2 for 10.
Generation parse_generation(const Library& library, const std::string& text) {
  const std::string given = unquoted(text);
  const std::string number = dotted_release(given);
  // As a file's suffix, 7.0.5 and 7.0.64 are different generations. As one number, 7005 is plain.
  const auto numbered = Version::parse(dotted_or_numbered_release(given));
  const bool is_numbered = is_default(library) && numbered && numbered != Version::parse(number);
  const std::string suffix = is_numbered ? concat(numbered->major) : number;
  const auto name = parse_library_name(concat(library.file_prefix(), ".so.", suffix));
  const Generation generation =
      generation_named(library, suffix).value_or(name ? name->generation : Generation{&library});
  if (generation.has_shim()) return generation;
  std::vector<std::string> known;
  for (const Generation each : generations_of(library)) known.push_back(each.name());
  throw UsageError(concat(generation_flag(library), " takes one of ", join(known, ", "), ", not \"",
                          text, "\""));
}

}  // namespace cudnn_shim::shimcheck
