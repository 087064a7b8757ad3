// Judges the files that a program is about to load. It has the one rule for replacing them.
#pragma once

#include <functional>

#include "capability/select/selection.h"
#include "capability/startup/links.h"
#include "capability/startup/mentions.h"

namespace cudnn_shim {

// From 2.41 on, glibc opens no library that asks for an executable stack, unless this allows it.
inline constexpr const char* kExecutableStackTunable = "glibc.rtld.execstack=2";
inline constexpr Version kGlibcRefusingExecutableStacks{2, 41};
bool refuses_executable_stack(const Environment& environment);
bool wants_executable_stack(const Path& file);

struct StaticCopy;

struct Cure {
  std::string fault;     // why the loader's own choice will not do; empty if it will
  Generation shim = {};  // if known, its shim is to be loaded first
  Path file = {};        // or else this real file, if there is one

  bool changes_anything() const { return shim.is_known() || !file.empty(); }
};

class Judge {
 public:
  // Most programs never need the settings or the GPU, so each is asked for only when it is.
  Judge(const Process& process, std::function<const Settings&()> settings,
        std::function<const Machine&()> machine);

  const LibrarySearch& search() const { return search_; }

  const Machine& machine() const { return machine_(); }

  // For any library. Only NVIDIA's are ever cured. `generation` is what the link means, if known.
  Cure cure(const Link& link, Generation generation) const;

  // For the main file or a part of a library that has a backend. Nothing if that is not known to be
  // unfit for the GPUs.
  struct Unfit {
    Release release;
    std::string fault;
  };
  std::optional<Unfit> unfit_for_gpus(const Path& file) const;

  // The shared library that can take the place of a static copy in that file; empty for none.
  Path shared_library_for(const StaticCopy& copy, const Path& holder) const;

  // What the generation's shim would choose.
  Decision decide(Generation generation, const Path& requester) const;
  // The process as a shim would see it, once that file is loaded.
  Process process_for(const Path& requester) const;

 private:
  struct Fault {
    std::string text;
    bool is_certain = true;  // what we cannot read or find may still load
    bool has_only_ptx = false;
  };

  Fault fault_of(const Link& link, Generation generation) const;
  Fault fault_of_installation(const Link& link, Generation generation) const;
  Fault fault_of_ptx(const Candidate& candidate, const Link& link, Generation generation) const;
  bool is_worth_curing(const Fault& fault, const Link& link, Generation generation) const;
  std::optional<Candidate> candidate_holding(const Path& file, const Library& library) const;
  std::string fault_of_parts(const Path& main, Generation generation) const;
  std::string fault_of_release(const Candidate& candidate, const Link& link) const;
  Path find_elsewhere(const Link& link, Generation generation) const;

  const Process& process_;
  LibrarySearch search_;
  std::function<const Settings&()> settings_;
  std::function<const Machine&()> machine_;
};

}  // namespace cudnn_shim
