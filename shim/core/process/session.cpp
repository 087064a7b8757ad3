#include "shim/core/process/session.h"

#include <algorithm>

#include "capability/search/loading.h"
#include "capability/search/python_package.h"
#include "capability/select/selection.h"
#include "shim/core/failure.h"
#include "shim/core/process/descriptors.h"
#include "shim/core/process/settings.h"
#include "shim/core/process/shims.h"
#include "shim/core/process/summary.h"
#include "shim/core/process/trace.h"
#include "shim/core/unwinder.h"
#include "support/once_map.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim {
namespace {

// The asking file has descriptors of its own, or none.
const Library* library_of(const FunctionTable& table) {
  return *std::find_if(catalogue().begin(), catalogue().end(),
                       [&table](const Library* library) { return library->stem == table.stem; });
}

// By stem and generation.
constinit OnceMap<std::pair<std::string_view, int>, const Release> replaced_releases;

const Release* static_copy_of(Generation generation) {
  return replaced_releases.peek({generation.library->stem, generation.number});
}

bool has_python_package(const Process& process) {
  return std::any_of(process.loaded.begin(), process.loaded.end(),
                     [](const Path& object) { return !package_around(object).empty(); });
}

}  // namespace

void remember_replaced(const Library& library, const Release& release) {
  replaced_releases.get({library.stem, library.numbering->of_release(*release.version)},
                        [&release] { return release; });
}

FileSession::FileSession(Marker& marker, const FunctionTable& table)
    : asker_{{library_of(table), marker.generation}, table, settings_for_shim(marker), marker} {}

const Choice* FileSession::choice_so_far() const {
  return cudnn_shim::choice_so_far(asker_.generation);
}

// The backend may have been chosen while no GPU was visible, or while another one was.
void FileSession::require_fitting_gpu() const {
  const Machine machine = probe_machine();
  if (machine.gpus.empty()) {
    log::say_once(log::Level::kError, machine.problem);
    throw Failure(Fault::kNotInitialized);
  }
  const Candidate& candidate = backend().candidate();
  const Verdict verdict = judge(candidate, machine, asker_.generation);
  if (verdict.usable) return;
  log::say_once(log::Level::kError, candidate.library->name, " ", candidate.version_text(), " at ",
                candidate.path, " was chosen before this GPU was visible and cannot serve it (",
                machine, "): ", verdict.reason,
                ". Set CUDA_VISIBLE_DEVICES before the program starts, or name another in ",
                backend_variable(*candidate.library));
  throw Failure(Fault::kWrongGpu);
}

void FileSession::prepare_for_gpu() {
  if (is_prepared_) return;
  require_free_descriptors();
  require_fitting_gpu();
  backend().open_late_dependencies();
  is_prepared_ = true;
}

const std::optional<Displaced>& FileSession::displaced() {
  return displaced_.get([this]() -> std::optional<Displaced> {
    if (const Release* copy = static_copy_of(asker_.generation)) return Displaced{*copy, true};
    const PostponedCancellation postponed;
    return find_displaced(asker_.settings, process_around(asker_.marker), asker_.generation);
  });
}

std::optional<Version> FileSession::displaced_version() {
  const auto& copy = displaced();
  return copy ? copy->release.version : std::nullopt;
}

// A Python package was built on another machine, and would refuse an older copy of this one's.
Release FileSession::release_to_claim() {
  if (const Release* copy = static_copy_of(asker_.generation)) return *copy;
  // The name of a library of the toolkit says all that its hosts check.
  if (!asker_.generation.library->is_released_apart) return {};
  const auto& copy = displaced();
  return copy && (copy->is_programs_own || !has_python_package(this_process())) ? copy->release
                                                                                : Release();
}

// A library that calls pass straight through to must not be claimed to be another release.
Release FileSession::shown_release() {
  return shown_release_.get([this] {
    const GenerationFacts facts = asker_.generation.facts();
    Release shown = release_to_claim();
    if (const auto own = foresee_own_generation(asker_, shown.version.value_or(facts.last_release)))
      shown = {own->version, own->cuda};
    return Release{shown.version.value_or(facts.last_release),
                   shown.cuda.value_or(facts.last_toolkit)};
  });
}

void FileSession::report_missing(FunctionId id) {
  const Candidate& candidate = backend().candidate();
  const FunctionRow& row = asker_.table[id];
  const bool was_removed = row.last < backend().generation();
  log::say_once(log::Level::kError, candidate.library->name, " ", candidate.version_text(),
                " has no ", row.name,
                was_removed
                    ? ", and the shim cannot translate it; name an older one that fits this GPU in "
                    : "; name a newer one in ",
                backend_variable(*candidate.library));
}

void* FileSession::shared_object(std::string_view name, const void* owner,
                                 std::shared_ptr<void> (*make)()) {
  static constinit OnceMap<std::pair<std::string_view, const void*>, std::shared_ptr<void>> objects;
  prepare_unwinder();  // `make` is another file's, and may throw
  return objects.get({name, owner}, make).get();
}

void FileSession::note_call(FunctionId id, std::chrono::nanoseconds spent,
                            std::initializer_list<TracedValue> arguments,
                            const TracedValue& result) noexcept {
  try {
    summary::count_call(asker_.table, id, spent);
    if (log::enabled(log::Level::kTrace)) trace_call(asker_.table[id], arguments, result);
  } catch (const std::exception&) {
    // The call itself is done, and its status must reach the host.
  }
}

void FileSession::count_event(const std::string& event) { summary::count_event(event); }

}  // namespace cudnn_shim
