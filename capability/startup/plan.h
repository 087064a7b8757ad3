// What is to be loaded in place of what a program asks for. This is the one decision: `scan` words
// it, `run` and the dlopen hook apply it, `bundle` writes it, and `fetch` installs what it lacks.
#pragma once

#include "capability/startup/judge.h"

namespace cudnn_shim {

struct Step {
  Link link;
  Generation generation;  // that it means; unknown for other libraries, or where nothing tells
  Cure cure;
  // A file is loaded under a hashed name regardless, and one that is called without being linked is
  // found nowhere else. Only the global scope serves those.
  bool is_global = false;
  bool is_moot = false;  // only a replaced file would have asked for it

  std::string part() const;  // of the shim
};

struct Plan {
  // One for each link, and for those of the real files that it adds. Each such file comes after
  // what it needs.
  std::vector<Step> steps;

  std::set<Generation> shims() const;
};

// Generations whose shims serve every use of them, since they are named or loaded.
using GivenShims = std::set<Generation>;

// Each changes nothing, and depends only on the links, the judge's machine and settings, and the
// files that those lead to. `file` is the one that brings the links in, and may be empty.
Plan plan_for(const Path& file, const std::vector<Link>& links, const Judge& judge,
              const GivenShims& given = {});
Plan plan_start(const Path& program, const Judge& judge, const GivenShims& given = {});
// For a call of dlopen. The last step is that of the request itself.
Plan plan_opening(const std::string& wanted, const Path& caller, const Judge& judge,
                  const GivenShims& given);

}  // namespace cudnn_shim
