// The copies of NVIDIA's libraries that one file is or holds, each judged for the GPUs.
#pragma once

#include "capability/startup/judge.h"
#include "capability/startup/static_copies.h"

namespace cudnn_shim {

class JudgedCopies {
 public:
  // `judge` is called only if there is something to judge. Throws BadFile.
  JudgedCopies(const ElfFile& file, const Path& path, const std::function<const Judge&()>& judge);
  JudgedCopies(const JudgedCopies&) = delete;
  JudgedCopies& operator=(const JudgedCopies&) = delete;

  // A shared library that fits has none.
  const std::vector<CopyPlan>& plans() const { return plans_; }
  bool is_shared() const { return is_shared_; }
  // "FILE has cuDNN 7.6.5 linked statically".
  std::string subject(const StaticCopy& copy) const;

 private:
  Path path_;
  bool is_shared_ = false;
  std::vector<StaticCopy> copies_;
  std::vector<CopyPlan> plans_;
};

// For where nothing of ours gets in: a sentence on the first unfit copy that loading the file would
// bring. Empty if there is none.
std::string first_unfit_copy(const Path& file, const Judge& judge);

}  // namespace cudnn_shim
