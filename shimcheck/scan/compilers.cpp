// The compilers that Python packages start. Not every program does, so these are warnings.
#include <algorithm>

#include "capability/gpu/gpu_traits.h"
#include "capability/search/python_package.h"
#include "capability/search/tools.h"
#include "shimcheck/compilers/installed.h"
#include "shimcheck/compilers/xla.h"
#include "shimcheck/programs.h"
#include "shimcheck/scan/examination.h"

namespace cudnn_shim::shimcheck {
namespace {

class CompilerExaminer {
 public:
  CompilerExaminer(const Examination& exam, Version gpu) : exam_(exam), gpu_(gpu) {
    for (const Binary& binary : exam.survey.binaries()) {
      const Path folder = package_around(binary.path).parent_path();
      if (!folder.empty() && std::ranges::count(package_folders_, folder) == 0)
        package_folders_.push_back(folder);
    }
  }

  void examine_nvcc() const {
    if (package_folders_.empty() || !exam_.survey.uses_cuda()) return;
    Path nvcc = tool_below(environment_.get("CUDA_HOME"), "bin/nvcc");
    if (!nvcc.is_absolute()) nvcc = find_program("nvcc", environment_);
    const std::optional<Version> toolkit = toolkit_of_compiler(nvcc);
    if (!toolkit || knows_target(*toolkit, gpu_)) return;
    const bool is_too_new = gpu_ < oldest_target_of(*toolkit);
    warn(nvcc,
         concat(name_of(nvcc, *toolkit), " does not know this GPU. ",
                is_too_new ? "To build an extension, install an older toolkit"
                           : "Through the shim, it makes code that this GPU loads all the same"));
    exam_.result.lacks_compiler = exam_.result.lacks_compiler || !is_too_new;
  }

  // Triton has one for each family of GPUs, or one for all.
  void examine_own_assemblers() const {
    for (const Binary& binary : exam_.survey.binaries()) {
      if (binary.path.filename() != "ptxas" || package_around(binary.path).empty() ||
          (gpu_.major >= 10 && exists(binary.path.parent_path() / "ptxas-blackwell")))
        continue;
      const std::optional<Version> toolkit = toolkit_of_compiler(binary.path);
      if (!toolkit || can_assemble_for(*toolkit, gpu_, exam_.machine.driver)) continue;
      warn(binary.path,
           concat(name_of(binary.path, *toolkit), " makes no code that runs here. ",
                  supply_assembler(assembler_for(gpu_, exam_.machine.driver, environment_))));
    }
  }

  void examine_xla() const {
    const std::optional<XlaHost> host = XlaHost::among(package_folders_);
    if (!host || !exam_.survey.uses_cuda() || host->is_served(environment_)) return;
    const Path toolkit = host->find_toolkit(environment_);
    const bool fits = !toolkit.empty() &&
                      !assembler_for(gpu_, exam_.machine.driver, environment_, {toolkit}).empty();
    // That is where XLA looks by itself.
    if (fits && same_file(toolkit, "/usr/local/cuda")) return;
    warn(host->packages,
         concat("XLA in ", host->name, " needs ptxas and libdevice, if the program turns it on. ",
                supply_assembler(fits ? toolkit : Path())));
  }

 private:
  std::string name_of(const Path& compiler, Version toolkit) const {
    return concat(compiler.filename(), " ", toolkit.short_text(), " at ",
                  exam_.survey.shown(compiler));
  }

  void warn(const Path& file, std::string message) const {
    exam_.result.add("compilers", Severity::kWarning, file, std::move(message));
  }

  // Returns a sentence on it.
  std::string supply_assembler(const Path& installed) const {
    Diagnosis& result = exam_.result;
    Want want = assembler_to_fetch(exam_.machine);
    want.is_optional = true;
    if (installed.empty() && !want.advice.can_install())
      return "Install a toolkit that knows this GPU";
    result.lacks_compiler = true;
    if (!installed.empty()) return concat("Through the shim, it gets ", installed);
    if (std::ranges::count(result.wants, want.soname, &Want::soname) == 0)
      result.wants.push_back(std::move(want));
    return "`shimcheck fetch` installs what fits, and the shim supplies that";
  }

  const Examination& exam_;
  const Environment& environment_ = exam_.survey.process().environment;
  Version gpu_;
  std::vector<Path> package_folders_;
};

}  // namespace

// CUDA 12.9 knows every GPU from Maxwell to Blackwell.
Want assembler_to_fetch(const Machine& machine) {
  const int driver = machine.driver.value_or(Version{12}).major;
  if (driver >= 12)
    return {{}, "ptxas", {{"nvidia-cuda-nvcc-cu12==12.9.86"}, {"cuda-nvcc-tools=12.9"}, {}}};
  return {
      {}, "ptxas", driver == 11 ? Advice{{"nvidia-cuda-nvcc-cu11==11.8.89"}, {}, {}} : Advice()};
}

void examine_compilers(const Examination& exam, Version newest_gpu) {
  const CompilerExaminer examiner(exam, newest_gpu);
  examiner.examine_nvcc();
  examiner.examine_own_assemblers();
  examiner.examine_xla();
}

}  // namespace cudnn_shim::shimcheck
