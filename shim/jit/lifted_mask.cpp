#include "shim/jit/lifted_mask.h"

#include <algorithm>
#include <map>
#include <set>

#include "capability/elf/device_code.h"
#include "capability/lifting/sources.h"
#include "shim/core/front/hook_settings.h"
#include "shim/core/process/rebinding.h"
#include "shim/driver/definitions.h"
#include "shim/jit/calls.h"
#include "shim/jit/lifter.h"
#include "shim/mask/queries.h"
#include "support/fork_safe_lock.h"
#include "support/log.h"
#include "support/once.h"
#include "support/program.h"

namespace cudnn_shim::jit {
namespace {

using FileModules = std::map<Path, std::vector<Module>>;

// Under the ForkSafeLock.
struct MaskState {
  FileModules files;
  std::set<std::pair<Path, Elf64_Addr>> rebound;
  std::map<std::pair<Path, Version>, Version> shown;
};

constinit std::atomic<bool> may_be_needed{false};

MaskState& mask_state() {
  static constinit Once<MaskState> state;
  return state.get([] { return MaskState(); });
}

// The GPU is not known before the driver has started. Most files of today run on all of them.
bool may_be_lifted(const Module& module) {
  return source_to_lift(module.images, {12}) != nullptr && module.fate_on({9}) != Fate::kFromPtx &&
         module.fate_on({12}) != Fate::kNative;
}

// The architecture of the code that runs, and whether that is lifted.
std::optional<std::pair<Version, bool>> running_code(const std::vector<Module>& modules,
                                                     Version truth) {
  const bool is_lifted = Census(modules, truth).is_mostly_dead();
  for (const Module& module : modules) {
    const DeviceImage* image = module.image_for(truth);
    if (is_lifted) image = image == nullptr ? source_to_lift(module.images, truth) : nullptr;
    if (image != nullptr) return std::pair(image->architecture, is_lifted);
  }
  return std::nullopt;
}

// A file without kernels asks for those that it works with, and must not mislead any that are
// newer.
Version decide_for(const Path& caller, Version truth, FileModules files) {
  if (preload::must_see_truth(caller)) return truth;
  if (files.contains(caller) && running_code(files[caller], truth))
    files = {{caller, files[caller]}};
  const Process process = this_process();
  std::pair<Version, bool> newest{};
  for (const auto& [file, modules] : files) {
    if (preload::may_share_answers(caller, file, process))
      newest = std::max(newest, running_code(modules, truth).value_or(newest));
  }
  if (!newest.second) return truth;
  log::say(log::Level::kInfo, caller, " is shown compute capability ", newest.first.short_text(),
           ", since its kernels are lifted from that");
  return newest.first;
}

}  // namespace

// The linker puts a file's own modules before those of NVIDIA's libraries.
void note_file_for_mask(const Path& file) {
  constexpr std::size_t kSurelyOwn = 16;
  if (preload::must_see_truth(file)) return;
  std::vector<Module> modules = read_modules(ElfFile(file), kSurelyOwn);
  std::erase_if(modules, [](const Module& each) { return each.is_empty || each.images.empty(); });
  if (!may_be_needed && std::ranges::any_of(modules, may_be_lifted) && lifts_kernels() &&
      !preload::settings().report_capability && has_means_to_lift())
    may_be_needed = true;
  MaskState& state = mask_state();
  const ForkSafeLock lock;
  state.files[file] = std::move(modules);
}

void note_program_for_mask() {
  static constinit std::atomic<bool> is_noted{false};
  if (is_noted.exchange(true)) return;
  const Path program = own_program();
  const FileModules& files = mask_state().files;
  if (const ForkSafeLock lock; files.contains(program)) return;
  try {
    note_file_for_mask(program);
  } catch (const BadFile&) {
    // Nothing is known of a file that we cannot read.
  }
}

void mask_linked_queries() {
  for (const auto& [file, object] :
       may_be_needed ? loaded_objects() : std::vector<LoadedObject>()) {
    {
      const ForkSafeLock lock;
      if (!mask_state().rebound.emplace(file, object->l_addr).second) continue;
    }
    rebind_imports(const_cast<link_map*>(object), [inside = object->l_ld](std::string_view name) {
      if (preload::row_for(name, preload::capability_rows()) == nullptr)
        return static_cast<void*>(nullptr);
      const std::string whole(name);
      return mask_for(
          {whole.c_str(), preload::linked_definition(whole.c_str(), inside), inside, false});
    });
  }
}

void* mask_for(const preload::LookUp& look_up) {
  return may_be_needed ? preload::masking_hook_for(look_up) : nullptr;
}

bool was_shown(Version capability) {
  if (!may_be_needed) return false;
  const auto& shown = mask_state().shown;
  const ForkSafeLock lock;
  return std::ranges::any_of(shown, [capability](const auto& entry) {
    return entry.second == capability && entry.first.second != capability;
  });
}

}  // namespace cudnn_shim::jit

namespace cudnn_shim::preload {

Version capability_shown_to(const void* return_address, Version truth) {
  try {
    jit::MaskState& state = jit::mask_state();
    const std::pair key(file_containing(return_address), truth);
    jit::FileModules files;
    {
      const ForkSafeLock lock;
      if (state.shown.contains(key)) return state.shown[key];
      files = state.files;
    }
    const Version shown = jit::decide_for(key.first, truth, std::move(files));
    const ForkSafeLock lock;
    return state.shown.try_emplace(key, shown).first->second;
  } catch (const std::exception&) {
    return truth;
  }
}

}  // namespace cudnn_shim::preload
