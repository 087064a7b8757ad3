#include <algorithm>

#include "capability/lifting/lifted_code.h"
#include "capability/lifting/sources.h"
#include "capability/startup/companions.h"
#include "shimcheck/bundle/traces.h"
#include "shimcheck/lift/inventory.h"
#include "shimcheck/lift/outlook.h"
#include "shimcheck/scan/examination.h"
#include "shimcheck/scan/frameworks.h"
#include "shimcheck/scan/marked_ptx.h"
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

bool is_compiled_on_first_use(const Binary& binary, Version capability) {
  try {
    return are_for_old_runtime(binary.modules) ||
           is_deferred_by_placeholders(ElfFile(binary.path), binary.modules, capability);
  } catch (const BadFile&) {
    return false;
  }
}

// The linker puts a file's own objects before those of the libraries that it takes in.
std::span<const Module> own_modules(const Binary& binary) {
  constexpr std::size_t kSurelyOwn = 16;
  const std::span<const Module> all = binary.modules;
  return binary.copies.empty() ? all : all.first(std::min(all.size(), kSurelyOwn));
}

// A pack has an entry for the references of each module that was lifted into it.
bool has_bundled_kernels(const Binary& binary, Version capability) {
  if (!has_bundled_hook(binary, kJitLibrary)) return false;
  const Path pack = bundle_around(binary.path) / kBundleFolder / kLiftedPack;
  if (!std::filesystem::exists(pack)) return false;
  for (const OwnModule& module : inventory_of(binary, capability).modules) {
    if (module.is_needed && module.has_source)
      return read_from_pack(pack, {group_of_image(module.image()), kKernelsWithReferences})
          .has_value();
  }
  return false;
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
    if (!parse_library_name(binary.linkage.soname) &&
        !is_replaceable_companion(binary.linkage.soname))
      examine_dead_modules(binary);
    const Census census(binary.modules, capability_);
    const std::string file = exam_.survey.shown(binary.path);
    Diagnosis& result = exam_.result;
    if (census.from_ptx > 0 && !is_dead(binary)) {
      const bool is_deferred =
          !exam_.settings.compiles_eagerly && is_compiled_on_first_use(binary, capability_);
      if (!is_deferred || !has_bundled_hook(binary, kJitLibrary))
        (is_deferred || exam_.survey.is_image() ? result.has_deferred_ptx : result.needs_warming) =
            true;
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
    std::vector<const Module*> marked;
    for (const Module& module : own_modules(binary)) {
      if (module.fate_on(capability_) != Fate::kDead) continue;
      const bool is_marked = !binary.is_nvidias && is_retargeted_by_jit(module, capability_);
      (is_marked ? marked : dead).push_back(&module);
    }
    if (!marked.empty()) note_retargeting(binary, marked);
    if (dead.empty()) return;
    const std::string file = exam_.survey.shown(binary.path);
    const Severity weight = weight_of_dead(binary);
    const bool is_whole = is_dead(binary);
    // Beside a static copy, a few dead modules are likelier the copy's.
    if (!is_whole && !binary.copies.empty()) return;
    exam_.result.has_dead_kernels = true;
    const std::string lack =
        dead.size() == own.all()
            ? concat(file, " has no code ", binary.copies.empty() ? "" : "of its own ",
                     "that can run on ", gpu_, " (it has ", architectures_in(dead), ")")
            : concat(dead.size(), " of the ", own.all(), " modules in ", file, " cannot run on ",
                     gpu_, " (they have ", architectures_in(dead), ")");
    // In an image, the decoder would start with the image's loader, and nothing of that may run.
    const LiftOutlook outlook =
        exam_.settings.lifts
            ? outlook_for(binary, capability_, exam_.survey.is_image() ? Path() : decoder_)
            : LiftOutlook();
    if (outlook.lifted > 0) return note_lifting(binary, lack, outlook, weight);
    const bool is_fatal = is_whole && weight == Severity::kCannotHelp;
    const std::string build = newer_build_of(binary.linkage.soname, capability_);
    const std::string obstacle = !exam_.settings.lifts ? ", and CUDNN_SHIM_LIFT is off"
                                 : outlook.reason.empty()
                                     ? ""
                                     : ", and is not lifted for " + outlook.reason;
    exam_.result.add("kernels", is_whole ? weight : std::min(weight, Severity::kInPart),
                     binary.path,
                     lack + obstacle +
                         (is_fatal ? ". No shim can replace its kernels: " +
                                         (build.empty() ? "it must be rebuilt for this GPU" : build)
                                   : ", so whatever calls that code will fail"));
  }

  void note_retargeting(const Binary& binary, const std::vector<const Module*>& marked) const {
    Diagnosis& result = exam_.result;
    const std::string file = exam_.survey.shown(binary.path);
    const ptx::KernelCount kernels = count_retargeted_kernels(binary, capability_);
    const Severity weight = weight_of_dead(binary);
    result.has_dead_kernels = true;
    const std::string lack = concat(file, " has PTX that is marked for another GPU (it has ",
                                    architectures_in(marked), ")");
    if (kernels.special == kernels.all && kernels.all > 0)
      return result.add("kernels", weight, binary.path,
                        lack +
                            ", and all of its kernels use what only that one has. It must be "
                            "rebuilt for this GPU");
    result.add("kernels",
               has_bundled_hook(binary, kJitLibrary) ? Severity::kNote
               : weight == Severity::kWarning        ? weight
                                                     : Severity::kNeedsShim,
               binary.path, concat(lack, ". The shim retargets it to ", gpu_));
    if (kernels.special > 0)
      result.add("kernels", std::min(weight, Severity::kInPart), binary.path,
                 concat(kernels.special, " of the ", kernels.all, " kernels of ", file,
                        " use what only that GPU has, and stop the program if it launches them"));
  }

  void note_lifting(const Binary& binary, const std::string& lack, const LiftOutlook& outlook,
                    Severity weight) const {
    Diagnosis& result = exam_.result;
    result.lifted.emplace_back(&binary, capability_);
    if (has_bundled_kernels(binary, capability_))
      return result.add("kernels", Severity::kNote, binary.path,
                        lack + ". The bundle carries its kernels lifted");
    const bool is_needed = weight != Severity::kWarning;
    const auto is_decoder = [](const Want& want) { return want.soname == kDecoder; };
    if (is_needed && decoder_.empty() && std::ranges::none_of(result.wants, is_decoder))
      result.wants.push_back(decoder_to_fetch());
    const std::string build = newer_build_of(binary.linkage.soname, capability_);
    result.add(
        "kernels", is_needed ? Severity::kNeedsShim : Severity::kWarning, binary.path,
        concat(lack, ". The shim lifts its kernels from the code for ", outlook.source.short_text(),
               decoder_.empty() ? concat(", which needs NVIDIA's ", kDecoder)
               : exam_.survey.is_image()
                   ? ""
                   : concat(": ", outlook.lifted, " of ", outlook.tried, " in a sample lift"),
               build.empty() ? "" : ". Without lifting, " + build));
    if (is_needed && outlook.lifted < outlook.tried)
      result.add("kernels", Severity::kInPart, binary.path,
                 concat("some kernels of ", exam_.survey.shown(binary.path), " are refused for ",
                        outlook.reason, ", and stop the program if it launches them"));
  }

  const Examination& exam_;
  Path decoder_ = find_decoder(exam_.survey.process().environment);
  Version capability_;
  std::string gpu_;
  // The files that use cuDNN, and so do a framework's main work.
  std::set<const Binary*> learners_;
  bool has_living_learner_ = false;
  std::set<std::string> living_variants_;
};

}  // namespace

Want decoder_to_fetch() { return {{}, kDecoder, {{kDecoderOnPypi}, {kDecoderOnCondaForge}, {}}}; }

void examine_gpu_code(const Examination& exam) {
  const Survey& survey = exam.survey;
  std::set<Version> capabilities;
  for (const Gpu& gpu : exam.machine.gpus) capabilities.insert(gpu.capability);
  for (const Version capability : capabilities) {
    const KernelExaminer examiner(exam, capability);
    for (const Binary* binary : survey.in_use()) examiner.examine(*binary);
  }
  if (capabilities.empty()) return;
  examine_nvrtc(exam, *capabilities.rbegin());
  examine_compilers(exam, *capabilities.rbegin());
}

}  // namespace cudnn_shim::shimcheck
