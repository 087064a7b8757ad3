// Libraries that were linked into a program's own file, and what to do about them. All is read from
// the file, which is never run.
//
// A copy is redirected by writing a jump over the start of each of its public functions. That
// catches every call, however it was bound, provided that the file still names the function.
#pragma once

#include <functional>

#include "capability/elf/device_code.h"
#include "capability/elf/names.h"
#include "capability/gpu/machine.h"
#include "capability/select/selection.h"
#include "symbols/accessories.h"

namespace cudnn_shim {

// Each library and program calls this, if anything defines it, before its own constructors.
inline constexpr std::string_view kStartHook = "__gmon_start__";
inline constexpr std::uint64_t kJumpBytes = 5;

struct StaticCopy {
  // It is of one or the other.
  const Library* library = nullptr;
  const Accessory* accessory = nullptr;

  Release release = {};
  Generation shim = {};                // unknown for an accessory, or if none has its ABI
  std::vector<Symbol> functions = {};  // those to redirect
  // Those that compute and have room for a jump, so that a call of them can be refused.
  std::vector<Symbol> gates = {};
  std::string obstacle = {};  // why not all of its calls can be reached; empty if they can

  std::string_view name() const { return library != nullptr ? library->name : accessory->name; }
  std::string_view stem() const { return library != nullptr ? library->stem : accessory->stem; }
  bool can_be_lifted() const { return accessory != nullptr && accessory->can_be_lifted; }
  std::string text() const;  // "cuDNN 7.6.5"
  // The shims that compute for it.
  std::vector<Generation> generations_needed() const;
};

// Nothing for a file without GPU code, or for one of NVIDIA's own. Throws BadFile.
std::vector<StaticCopy> find_static_copies(const ElfFile& file);

// The same description of one of a shared library's own files. Throws BadFile.
StaticCopy whole_copy_in(const ElfFile& file, const Library& library, const Release& release);

// The file's modules that hold kernels. Throws BadFile.
std::vector<Module> modules_with_kernels(const ElfFile& file);

enum class CopyFate { kFits, kRedirected, kOutOfReach };

struct CopyPlan {
  const StaticCopy* copy;
  CopyFate fate;
  std::string fault;     // why it does not fit
  std::string obstacle;  // why it is out of reach
};

// What a generation's shim would choose. It is asked only about a copy that would run from PTX.
using DecideBackend = std::function<Decision(Generation)>;

// For the copies of one file. Those that call each other are redirected together or not at all.
// Where no GPU is visible, none is known to fit, and `decide` is not needed.
std::vector<CopyPlan> plan_static_copies(const std::vector<StaticCopy>& copies,
                                         const std::vector<Module>& modules, const Machine& machine,
                                         const DecideBackend& decide = {});

}  // namespace cudnn_shim
