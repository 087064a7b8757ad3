#include "lift/lift.h"

#include "lift/emit.h"
#include "lift/passes/passes.h"
#include "lift/translation.h"

namespace cudnn_shim::lift {
namespace {

constexpr std::string_view kFirstPass = "translate";
constexpr std::pair<std::string_view, void (*)(Program&)> kLaterPasses[] = {
    {"convergence", establish_convergence},
    {"values", recover_values},
    {"inline", inline_short_routines},
    {"simplify", simplify},
    {"prune", prune},
    {"expand", expand},
};

}  // namespace

std::vector<std::string> names_of_passes() {
  std::vector<std::string> names{std::string(kFirstPass)};
  for (const auto& [name, pass] : kLaterPasses) names.emplace_back(name);
  return names;
}

std::string lift_kernel(const SourceModule& module, std::uint32_t symbol, const Listing& listing,
                        std::string_view last_pass) {
  const SourceKernel kernel(module, symbol);
  Program program;
  Routines routines{kernel, listing, program};
  routines.at(kernel.section, 0);
  std::string_view done = kFirstPass;
  for (const auto& [name, pass] : kLaterPasses) {
    if (done == last_pass) break;
    pass(program);
    done = name;
  }
  return emit(program, kernel);
}

// A megabyte takes up to 9 s at the highest level, and 4.5 s at level 1. Level 0 is quicker than
// that for most kernels, but not for all.
int optimization_level_for(std::string_view ptx) {
  return ptx.size() < 1'800'000 ? 4 : ptx.size() < 4'500'000 ? 1 : 0;
}

}  // namespace cudnn_shim::lift
