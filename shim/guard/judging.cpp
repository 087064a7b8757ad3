#include "shim/guard/judging.h"

#include <dlfcn.h>

#include <algorithm>

#include "capability/search/loading.h"
#include "capability/startup/copies.h"
#include "shim/core/core.h"
#include "shim/core/front/hook_settings.h"
#include "shim/core/front/last_words.h"
#include "shim/guard/jumps.h"
#include "shim/guard/open.h"
#include "shim/guard/start_hook.h"
#include "support/fork_safe_lock.h"
#include "support/log.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"
#include "symbols/driver.h"

namespace cudnn_shim::preload {
namespace {

constexpr std::string_view kFirstDriverCall = "cuInit";

// What a function of an accessory does where nothing serves it.
struct Refused {
  const Accessory* accessory;
  std::string function;
};

int refuse_call(const Refused* refused) {
  const Accessory& accessory = *refused->accessory;
  const std::string message = concat("the program's ", accessory.name,
                                     " cannot run on this GPU, and the shim does not replace ",
                                     refused->function, ". ", accessory.remedy);
  if (!accessory.refusal) end_process(message);
  log::say_once(log::Level::kError, message);
  return *accessory.refusal;
}

// Null if the stand-in must do.
void* open_shared_library_for(const StaticCopy& copy, const link_map& object) {
  if (copy.accessory->shared_soname.empty()) return nullptr;
  const Process process = this_process();
  const Path file =
      Judge(process, settings, machine).shared_library_for(copy, file_containing(object.l_ld));
  if (file.empty()) return nullptr;
  try {
    void* library = load_library(file, RTLD_NOW);
    log::say(log::Level::kInfo, file, " takes the place of the static ", copy);
    return library;
  } catch (const LoadFailure& failure) {
    log::say(log::Level::kInfo, "cannot load ", file, " (", failure.what(), ")");
    return nullptr;
  }
}

// These two throw LoadFailure.
void add_library_jumps(const StaticCopy& copy, const link_map& object, std::vector<Jump>& jumps) {
  void* shim = open_shim(copy.shim, {}, RTLD_LOCAL);
  for (const Symbol& function : copy.functions) {
    void* address = dlsym(shim, function.name.c_str());
    for (const Part& part : copy.shim.parts()) {
      if (address == nullptr)
        address = dlsym(open_shim(copy.shim, part.name, RTLD_LOCAL), function.name.c_str());
    }
    if (address == nullptr)
      throw LoadFailure(concat("the ", copy.shim, " shim has no ", function.name));
    jumps.push_back({object.l_addr + function.address, address});
  }
  if (copy.release.version) find_core().note_replaced(*copy.library, copy.release);
}

void add_accessory_jumps(const StaticCopy& copy, const link_map& object, std::vector<Jump>& jumps) {
  void* const shared = open_shared_library_for(copy, object);
  const auto look_up =
      shared != nullptr
          ? nullptr
          : reinterpret_cast<StandInLookUp>(dlsym(
                load_library(own_folder() / copy.accessory->stand_in, RTLD_NOW), kStandInLookUp));
  std::vector<std::string_view> names;
  names.reserve(copy.functions.size());
  for (const Symbol& function : copy.functions) names.push_back(function.name);
  for (const Symbol& function : copy.functions) {
    Jump& jump = jumps.emplace_back(Jump{object.l_addr + function.address});
    const char* name = function.name.c_str();
    jump.to = shared != nullptr ? dlsym(shared, name) : look_up(name, names);
    if (jump.to != nullptr) continue;
    jump.to = reinterpret_cast<void*>(&refuse_call);
    jump.argument = new Refused{copy.accessory, function.name};  // it lasts as the jump does
  }
}

int end_with(const std::string* message) { end_unfit_process(*message); }

// The message lasts as the jumps do. Throws std::system_error.
void write_refusals(const std::vector<std::uintptr_t>& addresses, const std::string& message) {
  const auto* lasting = new std::string(message);
  std::vector<Jump> jumps;
  jumps.reserve(addresses.size());
  for (const std::uintptr_t address : addresses)
    jumps.push_back({address, reinterpret_cast<void*>(&end_with), lasting});
  write_jumps(jumps);
}

// All GPU work starts with this call. Until then the program may do all that it likes on the CPU.
void refuse_the_gpu(const std::string& message) {
  void* library = load_driver();
  if (library == nullptr) return;
  const Driver driver(library);
  if (int count = 0; driver.cuDeviceGetCount(&count) == driver_result::kSuccess)
    end_unfit_process(message);
  // Not by dlsym, which would give a hook's.
  const Path file = file_containing(reinterpret_cast<void*>(driver.cuDeviceGetCount));
  for (const Symbol& symbol : symbols_starting_with(ElfFile(file), std::array{kFirstDriverCall})) {
    if (symbol.name == kFirstDriverCall && symbol.is_defined)
      write_refusals({static_cast<link_map*>(library)->l_addr + symbol.address}, message);
  }
}

void refuse(const JudgedCopies& copies, const CopyPlan& plan, const link_map& object,
            bool has_run) {
  const StaticCopy& copy = *plan.copy;
  const std::string message =
      concat(copies.subject(copy), ", which may fail or give wrong results: ", plan.fault,
             ". None of its calls are redirected, because ", plan.obstacle,
             copies.is_shared() ? ". `shimcheck scan` says what would work; do that"
                                : ". Use a build that links it dynamically");
  // An accessory lacks only kernels, and the launch of one stops the program.
  const bool is_harmless = machine().gpus.empty() || (copy.can_be_lifted() && settings().lifts);
  if (is_harmless || settings().allows_unfit || copy.library == nullptr)
    return log::say_once(is_harmless ? log::Level::kInfo : log::Level::kWarn, message);
  if (has_run) end_unfit_process(message);
  std::vector<std::uintptr_t> gates;
  gates.reserve(copy.gates.size());
  for (const Symbol& gate : copy.gates) gates.push_back(object.l_addr + gate.address);
  try {
    write_refusals(gates, message);
    if (!copies.is_shared() &&
        std::ranges::find(copy.gates, copy.library->first_call, &Symbol::name) == copy.gates.end())
      refuse_the_gpu(message);
  } catch (const std::runtime_error&) {
    end_unfit_process(message);
  }
}

// Returns why that failed, if it did.
std::string redirect(const std::vector<CopyPlan>& plans, const link_map& object) {
  try {
    std::vector<Jump> jumps;
    for (const CopyPlan& plan : plans) {
      const auto add = plan.copy->library != nullptr ? add_library_jumps : add_accessory_jumps;
      if (plan.fate == CopyFate::kRedirected) add(*plan.copy, object, jumps);
    }
    write_jumps(jumps);
    return {};
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

// A file whose code has run may hold a handle of its own copy, so it cannot be redirected.
void judge_file(const Path& path, const link_map& object, bool has_run) {
  const ElfFile file(path);
  if (!file.is_loaded_as(object)) return;
  std::optional<Process> process;
  std::optional<Judge> judge;
  const JudgedCopies copies(file, path, [&]() -> const Judge& {
    return judge ? *judge : judge.emplace(process.emplace(this_process()), settings, machine);
  });
  if (copies.plans().empty()) return;
  settings();
  const std::string failure =
      has_run ? "the shim could not act before the file ran" : redirect(copies.plans(), object);
  for (CopyPlan plan : copies.plans()) {
    if (plan.fate == CopyFate::kRedirected && !failure.empty())
      plan = {plan.copy, CopyFate::kOutOfReach, plan.fault, failure};
    if (plan.fate == CopyFate::kOutOfReach) {
      refuse(copies, plan, object, has_run);
    } else {
      log::say(log::Level::kInfo, copies.subject(*plan.copy),
               plan.fate == CopyFate::kFits ? ", which fits the GPU"
                                            : concat(", and its ", plan.copy->functions.size(),
                                                     " functions are redirected: ", plan.fault));
    }
  }
  dlerror();  // the host must not read our failed look-ups as its own
}

// A name that the program gave may be a link, or lack what tells the library.
Path telling_path(const Path& path) {
  std::error_code error;
  const Path real = std::filesystem::canonical(path, error);
  if (error) return path;  // a file in memory, or a deleted one, has only a descriptor
  return parse_library_name(real.filename().native()) ||
                 !parse_library_name(path.filename().native())
             ? real
             : std::filesystem::absolute(path);
}

constinit thread_local std::uint64_t folder_of_backend = 0;

bool is_new(const Path& file) {
  static constinit Once<std::set<std::string>> seen;
  std::set<std::string>& files = seen.get([] { return std::set<std::string>(); });
  const ForkSafeLock lock;
  return files.insert(file).second;
}

bool slips_by(const ElfFile& file) {
  const std::vector<Symbol> hooks = symbols_starting_with(file, std::array{kStartHook});
  // A program that is built for profiling has its own.
  return hooks.empty() || !is_shim(file_containing(dlsym(RTLD_DEFAULT, "__gmon_start__")));
}

}  // namespace

void note_backend(const Path& file) { folder_of_backend = fnv_hash(file.parent_path().native()); }

void judge_files_that_slipped_by() {
  for (const auto& [path, object] : loaded_objects()) {
    try {
      if (!is_new(path)) continue;
      const ElfFile file(path);
      if (file.section(".nv_fatbin") != nullptr && slips_by(file))
        judge_file(telling_path(path), *object, true);
    } catch (const std::runtime_error&) {
      // Nothing is known of a file that we cannot read.
    }
  }
}

extern "C" void cudnn_shim_check_libraries(const char* path, const link_map* object) noexcept {
  const PostponedCancellation postponed;
  try {
    if (fnv_hash(Path(path).parent_path().native()) != folder_of_backend)
      judge_file(telling_path(path), *object, false);
  } catch (const std::exception&) {
    // Nothing is known of a file that we cannot read.
  }
}

}  // namespace cudnn_shim::preload
