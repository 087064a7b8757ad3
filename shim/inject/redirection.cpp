#include "shim/inject/redirection.h"

#include <dlfcn.h>

#include "capability/search/loading.h"
#include "capability/startup/judge.h"
#include "capability/startup/static_copies.h"
#include "shim/core/core.h"
#include "shim/inject/common.h"
#include "shim/inject/jumps.h"
#include "shim/inject/last_words.h"
#include "shim/inject/open.h"
#include "support/log.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::preload {
namespace {

// What a function of an accessory does where nothing serves it.
struct Refused {
  const Accessory* accessory;
  std::string function;
};

int refuse(const Refused* refused) {
  const Accessory& accessory = *refused->accessory;
  const std::string message = concat("the program's ", accessory.name,
                                     " cannot run on this GPU, and the shim does not replace ",
                                     refused->function, ". ", accessory.remedy);
  if (!accessory.refusal) end_process(message);
  log::say_once(log::Level::kError, message);
  return *accessory.refusal;
}

// These two throw LoadFailure.
void add_library_jumps(const StaticCopy& copy, Elf64_Addr base, std::vector<Jump>& jumps) {
  void* shim = open_shim(copy.shim, {}, RTLD_LOCAL);
  for (const Symbol& function : copy.functions) {
    void* address = dlsym(shim, function.name.c_str());
    for (const Part& part : copy.shim.parts()) {
      if (address == nullptr)
        address = dlsym(open_shim(copy.shim, part.name, RTLD_LOCAL), function.name.c_str());
    }
    if (address == nullptr)
      throw LoadFailure(concat("the ", copy.shim, " shim has no ", function.name));
    jumps.push_back({base + function.address, address});
  }
  find_core().note_replaced(*copy.library, copy.release);
}

void add_accessory_jumps(const StaticCopy& copy, Elf64_Addr base, std::vector<Jump>& jumps) {
  const auto look_up = reinterpret_cast<StandInLookUp>(
      dlsym(load_library(own_folder() / copy.accessory->stand_in, RTLD_NOW), kStandInLookUp));
  std::vector<std::string_view> names;
  names.reserve(copy.functions.size());
  for (const Symbol& function : copy.functions) names.push_back(function.name);
  for (const Symbol& function : copy.functions) {
    Jump& jump = jumps.emplace_back(Jump{base + function.address});
    jump.to = look_up(function.name.c_str(), names);
    if (jump.to != nullptr) continue;
    jump.to = reinterpret_cast<void*>(&refuse);
    jump.argument = new Refused{copy.accessory, function.name};  // it lasts as the jump does
  }
}

// The path may lead to another file by now, or to the loader if that was started by hand.
bool is_loaded_from(const ElfFile& file, const link_map& object) {
  const Elf64_Shdr* dynamic = file.section_of_type(SHT_DYNAMIC);
  return dynamic != nullptr &&
         object.l_addr + dynamic->sh_addr == reinterpret_cast<Elf64_Addr>(object.l_ld);
}

void report(const CopyPlan& plan, const Path& file) {
  const StaticCopy& copy = *plan.copy;
  const std::string subject = concat(file, " has ", copy, " linked statically");
  switch (plan.fate) {
    case Fate::kFits: return log::say(log::Level::kInfo, subject, ", which fits the GPU");
    case Fate::kRedirected:
      return log::say(log::Level::kInfo, subject, ", and its ", copy.functions.size(),
                      " functions are redirected: ", plan.fault);
    case Fate::kOutOfReach:
      return log::say_once(machine().gpus.empty() ? log::Level::kInfo : log::Level::kWarn, subject,
                           ", which may fail or give wrong results: ", plan.fault,
                           ". None of its calls are redirected, because ", plan.obstacle,
                           ". Use a build that links it dynamically");
  }
}

void redirect(const Path& path, const link_map& object) {
  const ElfFile file(path);
  const std::vector<StaticCopy> copies = find_static_copies(file);
  if (copies.empty() || !is_loaded_from(file, object)) return;
  settings();
  const auto decide = [&path](Generation generation) {
    const Process process = this_process();
    return Judge(process, settings, machine).decide(generation, path);
  };
  std::vector<CopyPlan> plans =
      plan_static_copies(copies, modules_with_kernels(file), machine(), decide);
  try {
    std::vector<Jump> jumps;
    for (const CopyPlan& plan : plans) {
      const auto add = plan.copy->library != nullptr ? add_library_jumps : add_accessory_jumps;
      if (plan.fate == Fate::kRedirected) add(*plan.copy, object.l_addr, jumps);
    }
    write_jumps(jumps);
  } catch (const std::runtime_error& failure) {
    for (CopyPlan& plan : plans) {
      if (plan.fate == Fate::kRedirected)
        plan = {plan.copy, Fate::kOutOfReach, plan.fault, failure.what()};
    }
  }
  dlerror();  // the host must not read our failed look-ups as its own
  for (const CopyPlan& plan : plans) report(plan, path);
}

}  // namespace

void redirect_static_copies(const char* path, const link_map& object) noexcept {
  const PostponedCancellation postponed;
  try {
    warn_if_unfit(std::filesystem::absolute(path));
    redirect(std::filesystem::canonical(path), object);
  } catch (const std::exception&) {
    // Nothing is changed in a file that we cannot read.
  }
}

}  // namespace cudnn_shim::preload
