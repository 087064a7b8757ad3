// "Nothing in it uses CUDA" must be earned. These are the ways in which a use could escape us.
#include <algorithm>

#include "capability/search/python_package.h"
#include "shimcheck/programs.h"
#include "shimcheck/scan/survey.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

bool is_source_for_interpreter(const Path& file) {
  static const std::set<Path> endings{".py",  ".ipynb", ".sh", ".sbatch", ".slurm",
                                      ".lua", ".m",     ".jl", ".R",      ".class"};
  return endings.contains(file.extension());
}

bool leads_to_other_code(const Binary& file, const Survey& survey) {
  // The calls of a static program cannot be seen.
  if (!file.is_program) return file.linkage.needed.empty();
  const auto leads = [](const Binary& each) { return each.can_start_others || each.can_look_up; };
  // A launcher such as java leaves its work to a library of its own.
  return leads(file) ||
         (!file.linkage.origin_folders.empty() && std::ranges::any_of(survey.binaries(), leads));
}

}  // namespace

void Survey::note_hiding_places() {
  const auto note = [this](const Path& file, std::string_view why) {
    hiding_places_.push_back(concat(file == root() ? file.string() : shown(file), " ", why));
  };
  for (const Binary& binary : binaries_) {
    if (binary.holds_archive)
      note(binary.path,
           "unpacks an archive when it starts; scan the folder that it unpacks into, or that it "
           "was made from");
  }
  constexpr std::string_view kIsScript =
      "is a script that may start a program elsewhere; scan that program or its python";
  if (target_.is_launcher) return note(entry(), kIsScript);
  if (is_image() || is_python(entry()) || target_.folders.size() > 1) return;
  const Binary* program = binary_at(is_folder() ? entry() : root());
  if (program != nullptr && leads_to_other_code(*program, *this))
    note(program->path,
         "can start other programs or open plug-ins; scan those, or the folder of them all");
  for (const Binary& binary : binaries_) {
    if (binary.is_nvidias && !binary.is_shim)
      note(binary.path, "is one of NVIDIA's libraries; scan the program that opens it");
  }
  if (target_.folders.empty() || !package_around(root() / "any").empty()) return;
  for (const Path& launcher : launchers_in(root())) note(launcher, kIsScript);
  if (binaries_.empty() || std::ranges::any_of(names_in(root()), is_source_for_interpreter))
    note(root(), "may be run by an interpreter elsewhere; scan that, such as its python");
}

}  // namespace cudnn_shim::shimcheck
