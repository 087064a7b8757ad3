#include "capability/startup/copies.h"

#include "capability/search/installation.h"
#include "support/text.h"

namespace cudnn_shim {

JudgedCopies::JudgedCopies(const ElfFile& file, const Path& path,
                           const std::function<const Judge&()>& judge)
    : path_(path) {
  const auto name = library_name_of(file.linkage().soname, path);
  is_shared_ = name.has_value();
  if (is_shared_) {
    // A dispatcher computes nothing. The parts that it finds are judged when they load.
    const bool is_dispatcher = name->library().main_is_dispatcher && name->part.empty() &&
                               file.section(".nv_fatbin") == nullptr;
    const auto unfit = name->library().has_backend && !is_dispatcher && !file.exports(kShimMarker)
                           ? judge().unfit_for_gpus(path)
                           : std::nullopt;
    if (!unfit) return;
    const StaticCopy& copy =
        copies_.emplace_back(whole_copy_in(file, name->library(), unfit->release));
    plans_ = {{&copy, copy.obstacle.empty() ? CopyFate::kRedirected : CopyFate::kOutOfReach,
               unfit->fault, copy.obstacle}};
    return;
  }
  copies_ = find_static_copies(file);
  if (copies_.empty()) return;
  plans_ = plan_static_copies(copies_, modules_with_kernels(file), judge().machine(),
                              [&](Generation wanted) { return judge().decide(wanted, path); });
}

std::string JudgedCopies::subject(const StaticCopy& copy) const {
  return is_shared_ ? concat("the program has loaded ", path_, " of ", copy)
                    : concat(path_, " has ", copy, " linked statically");
}

std::string first_unfit_copy(const Path& file, const Judge& judge) {
  std::vector<Link> links = links_of(file, judge.search());
  links.push_back({{}, file, {}});
  for (const Link& link : links) {
    try {
      const JudgedCopies copies(ElfFile(link.file), link.file,
                                [&judge]() -> const Judge& { return judge; });
      for (const CopyPlan& plan : copies.plans()) {
        if (plan.fate != CopyFate::kFits && !judge.machine().gpus.empty())
          return concat("the ", *plan.copy, " in ", link.file,
                        " is unfit for this GPU: ", plan.fault);
      }
    } catch (const BadFile&) {
      // It will not load either.
    }
  }
  return {};
}

}  // namespace cudnn_shim
