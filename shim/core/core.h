// What a process has once: its settings, its log, its backends and what they remember.
//
// Most of our files carry the code for all that. The first of them to be loaded serves the others
// through these two interfaces, so only its copy of the state is ever used. All files of one build
// share their layouts, and none is unloaded. Exceptions pass between them.
#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>

#include "shim/core/backend.h"
#include "shim/core/traced.h"
#include "support/settings.h"

namespace cudnn_shim {

enum class DriverUse { kAvoid, kAllowed };

struct Choice {
  const Backend* backend = nullptr;
  std::string message;  // for the user: why there is no backend, or a caution about it
};

// The core as one shim file sees it.
class Session {
 public:
  virtual const Settings& settings() const = 0;

  // Made once for the file's generation, and reported then.
  virtual const Choice& choose(DriverUse driver_use) = 0;
  virtual const Choice* choice_so_far() const = 0;
  // Judges the backend again on the GPUs that are visible now, and loads all that it opens. Throws
  // Failure, having said why.
  virtual void prepare_for_gpu() = 0;
  // The library that calls pass through to, or would. Failing that, the copy that the shim
  // displaced, or the generation's last release. It loads nothing.
  virtual Release shown_release() = 0;
  // Of the static or shared copy that the program would have used without the shim, if there is
  // one.
  virtual std::optional<Version> displaced_version() = 0;
  virtual void report_missing(FunctionId id) = 0;

  // The process's one object of that name and owner.
  virtual void* shared_object(std::string_view name, const void* owner,
                              std::shared_ptr<void> (*make)()) = 0;

  // For the summary at exit, and the trace.
  virtual void note_call(FunctionId id, std::chrono::nanoseconds spent,
                         std::initializer_list<TracedValue> arguments,
                         const TracedValue& result) noexcept = 0;
  virtual void count_event(const std::string& event) = 0;

 protected:
  ~Session() = default;
};

// A file is known by its marker.
class Core {
 public:
  virtual Session& session_for(Marker& marker, const FunctionTable& table) = 0;
  // For a hook, which may run before the program has set its variables or loaded its libraries.
  // They bind no shim, and their mistakes are left for the shims to report.
  virtual Settings early_settings(const Marker& marker) = 0;
  virtual log::Sink& log_sink() = 0;
  // The program was built with that release, which a shim now stands in for.
  virtual void note_replaced(const Library& library, const Release& release) = 0;

 protected:
  ~Core() = default;
};

// The core that serves this process. Throws Failure if a small shim finds none.
Core& find_core();

// Each file is linked with one definition: it carries a core, or it loads the one beside it.
void bring_core();

// Tells the files of this build from others, whose layouts may differ.
extern "C" const char cudnn_shim_build_id[];

// How a file offers its core: an ELF note, which can be read without taking the loader's lock.
struct CoreNote {
  static constexpr char kOwner[12] = "cudnn-shim";

  std::uint32_t owner_size;
  std::uint32_t content_size;
  std::uint32_t type;
  char owner[sizeof(kOwner)];
  // Each counts from its own address.
  std::int32_t to_build_id;
  std::int32_t to_core;
};

}  // namespace cudnn_shim
