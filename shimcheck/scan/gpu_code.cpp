#include <algorithm>

#include "shimcheck/scan/examination.h"
#include "shimcheck/scan/frameworks.h"
#include "shimcheck/scan/optional.h"

namespace cudnn_shim::shimcheck {
namespace {

std::string architectures_in(const std::vector<const Module*>& modules) {
  std::set<DeviceImage> images;
  for (const Module* module : modules) images.insert(module->images.begin(), module->images.end());
  std::vector<std::string> texts;
  texts.reserve(images.size());
  for (const DeviceImage& image : images)
    texts.push_back(concat(image.kind == DeviceImage::Kind::kPtx ? "PTX " : "", image));
  return join(texts, ", ");
}

// A compiler comes with its runtime, and the last that the JIT serves wrote this version of PTX.
bool has_old_runtime(const Binary& binary) {
  Version newest;
  for (const Module& module : binary.modules) newest = std::max(newest, module.ptx_version);
  return newest > Version() && newest <= Version{7, 1};
}

// The linker puts a file's own objects before those of the libraries that it takes in.
std::span<const Module> own_modules(const Binary& binary) {
  constexpr std::size_t kSurelyOwn = 16;
  const std::span<const Module> all = binary.modules;
  return binary.copies.empty() ? all : all.first(std::min(all.size(), kSurelyOwn));
}

class KernelExaminer {
 public:
  KernelExaminer(const Examination& exam, Version capability)
      : exam_(exam),
        capability_(capability),
        gpu_("compute capability " + capability.short_text()) {
    for (const Use& use : exam.survey.uses()) {
      if (is_default(*use.generation.library)) learners_.insert(use.user);
    }
    for (const Binary* binary : exam.survey.in_use()) {
      if (binary->modules.empty() || is_dead(*binary)) continue;
      living_variants_.insert(variant_key(*binary));
      has_living_learner_ = has_living_learner_ || learners_.contains(binary);
    }
  }

  void examine(const Binary& binary) const {
    // The plan has judged these.
    if (!parse_library_name(binary.linkage.soname)) examine_dead_modules(binary);
    const Census census(binary.modules, capability_);
    const std::string file = exam_.survey.shown(binary.path);
    Diagnosis& result = exam_.result;
    if (census.from_ptx > 0 && !is_dead(binary)) {
      const bool is_deferred = !exam_.settings.compiles_eagerly && has_old_runtime(binary);
      if (!is_deferred || !has_bundled_hook(binary, kJitLibrary))
        (is_deferred ? result.has_deferred_ptx : result.needs_warming) = true;
      result.add(
          "kernels", Severity::kWarning, binary.path,
          concat(
              file, " has only PTX for ", gpu_, " in ", census.from_ptx, " of ", census.all(),
              " modules, which the driver must first compile",
              is_deferred ? ". Through the shim, it compiles only the kernels that are used" : ""));
    } else if (census.native > 0 && !is_dead(binary) && !binary.is_nvidias) {
      result.add("kernels", Severity::kNote, binary.path,
                 concat(file, " has machine code for ", gpu_));
    }
  }

 private:
  // A tuned library has modules for one GPU each, and never calls those for the others.
  static bool is_built_for_gpu(const Census& census) { return 8 * census.native >= census.all(); }

  bool is_dead(const Binary& binary) const {
    const Census own(own_modules(binary), capability_);
    return own.is_mostly_dead() && !is_built_for_gpu(own);
  }

  Severity weight_of_dead(const Binary& binary) const {
    if (binary.is_nvidias)
      return weight_of_library(exam_.survey, binary.path, binary.linkage.soname);
    if (binary.is_program || learners_.contains(&binary)) return Severity::kCannotHelp;
    if (!is_dead(binary)) return Severity::kInPart;
    if (living_variants_.contains(variant_key(binary))) return Severity::kWarning;
    // An extension, or a library for a few operations, beside a framework whose own kernels run.
    return has_living_learner_ ? Severity::kInPart : Severity::kCannotHelp;
  }

  void examine_dead_modules(const Binary& binary) const {
    const Census own(own_modules(binary), capability_);
    if (own.dead == 0 || is_built_for_gpu(own)) return;
    std::vector<const Module*> dead;
    for (const Module& module : own_modules(binary)) {
      if (module.fate_on(capability_) == Fate::kDead) dead.push_back(&module);
    }
    const std::string file = exam_.survey.shown(binary.path);
    const Severity weight = weight_of_dead(binary);
    const bool is_whole = is_dead(binary);
    // Beside a static copy, a few dead modules are likelier the copy's.
    if (!is_whole && !binary.copies.empty()) return;
    exam_.result.has_dead_kernels = true;
    const std::string lack =
        own.dead == own.all()
            ? concat(file, " has no code ", binary.copies.empty() ? "" : "of its own ",
                     "that can run on ", gpu_, " (it has ", architectures_in(dead), ")")
            : concat(own.dead, " of the ", own.all(), " modules in ", file, " cannot run on ", gpu_,
                     " (they have ", architectures_in(dead), ")");
    const bool is_fatal = is_whole && weight == Severity::kCannotHelp;
    exam_.result.add("kernels", is_whole ? weight : std::min(weight, Severity::kInPart),
                     binary.path,
                     lack + (is_fatal ? ". No shim can replace its kernels: " +
                                            build_to_use(binary.linkage.soname, capability_)
                                      : ", so whatever calls that code will fail"));
  }

  const Examination& exam_;
  Version capability_;
  std::string gpu_;
  // The files that use cuDNN, and so do a framework's main work.
  std::set<const Binary*> learners_;
  bool has_living_learner_ = false;
  std::set<std::string> living_variants_;
};

}  // namespace

void examine_gpu_code(const Examination& exam) {
  const Survey& survey = exam.survey;
  std::set<Version> capabilities;
  for (const Gpu& gpu : exam.machine.gpus) capabilities.insert(gpu.capability);
  for (const Version capability : capabilities) {
    const KernelExaminer examiner(exam, capability);
    for (const Binary* binary : survey.in_use()) examiner.examine(*binary);
  }
  if (!capabilities.empty()) examine_nvrtc(exam, *capabilities.rbegin());
}

}  // namespace cudnn_shim::shimcheck
