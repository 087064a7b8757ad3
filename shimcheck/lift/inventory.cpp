#include "shimcheck/lift/inventory.h"

#include <elf.h>

#include <algorithm>
#include <future>

#include "code/cubin.h"
#include "code/fat_binary.h"
#include "code/walker.h"
#include "lift/listing.h"
#include "shimcheck/commands.h"
#include "shimcheck/scan/survey.h"
#include "shimcheck/terminal.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

std::vector<std::string> kernels_in(const Cubin& cubin) {
  std::vector<std::string> names;
  for (const Cubin::Symbol& symbol : cubin.symbols()) {
    if (symbol.is_kernel) names.emplace_back(symbol.name);
  }
  return names;
}

// Packages from NVIDIA hold more libraries than the catalogue knows.
bool is_from_nvidia(const Path& path, const std::string& soname) {
  return is_nvidia_library(path.filename().native()) || is_nvidia_library(soname) ||
         soname.starts_with("libnv") ||
         path.string().find("-packages/nvidia/") != std::string::npos;
}

bool is_from_nvidia(const Binary& binary) {
  return binary.is_nvidias || is_from_nvidia(binary.path, binary.linkage.soname);
}

// The source to lift, or else any image that tells the kernels. Nothing if it has only PTX.
std::optional<OwnModule> machine_code_in(const Path& path, const Module& module,
                                         Version capability) {
  const DeviceImage* source = source_to_lift(module.images, capability);
  const auto any =
      std::ranges::find(module.images, DeviceImage::Kind::kMachineCode, &DeviceImage::kind);
  if (any == module.images.end()) return std::nullopt;
  const std::uint64_t start =
      module.image_offsets[(source != nullptr ? source : &*any) - module.images.data()];
  const auto header = BinaryFile(path).read<fat_binary::ImageHeader>(start);
  return OwnModule{.file = path,
                   .shown = path,
                   .offset = start,
                   .bytes = header.header_size + header.payload_size,
                   .is_needed = module.fate_on(capability) == Fate::kDead,
                   .has_source = source != nullptr};
}

class InventoryTaker {
 public:
  explicit InventoryTaker(Version capability) : capability_(capability) {}

  Inventory take(const std::string& path, const Environment& environment) {
    try {
      std::error_code error;
      file_ = path;
      if (!std::filesystem::is_regular_file(path, error) || !add_gpu_code(path))
        add_program(Survey(find_target(path, environment), environment));
    } catch (const BadFile& problem) {
      throw UsageError(concat(file_, " ", problem.what(), "; install it again"));
    } catch (const BadCubin& problem) {
      throw UsageError(
          concat("GPU code in ", file_, " ", problem.what(), "; install or build it again"));
    }
    return std::move(inventory_);
  }

  Inventory take(const Binary& binary) {
    add_binary(binary, binary.path);
    return std::move(inventory_);
  }

 private:
  void add_binary(const Binary& binary, const std::string& shown) {
    file_ = shown;
    if (!is_from_nvidia(binary)) add_modules(binary.path, binary.modules, binary.copies);
  }

  // Returns whether the file is a cubin or a fat binary.
  bool add_gpu_code(const Path& path) {
    const BinaryFile file(path);
    if (!file.holds(0, EI_NIDENT + 4)) return false;
    if (file.read<std::uint32_t>(0) == fat_binary::kModuleMagic) {
      const auto read = [&file](void* target, std::uint64_t offset, std::uint64_t bytes) {
        file.read_into(target, offset, bytes);
      };
      const auto modules = walk_modules({read, 0, file.size()}, SIZE_MAX);
      if (!modules) throw BadFile("is cut short or damaged");
      add_modules(path, *modules, {});
      return true;
    }
    if (file.read_bytes(0, SELFMAG) != ELFMAG ||
        file.read<std::uint16_t>(offsetof(Elf64_Ehdr, e_machine)) != kCubinMachine)
      return false;
    OwnModule module{.file = path, .shown = path, .bytes = file.size()};
    const std::string bytes = module.image();
    const Cubin cubin(bytes);
    const std::vector<DeviceImage> images{{.architecture = target_of(cubin.architecture())}};
    module.is_needed = !images[0].runs_on(capability_);
    module.has_source = source_to_lift(images, capability_) != nullptr;
    module.kernels = kernels_in(cubin);
    keep_own({module}, {{images, module.kernels}}, {});
    return true;
  }

  void add_program(const Survey& survey) {
    if (!survey.unseen().empty() && !survey.is_folder()) throw UsageError(survey.unseen().front());
    const Binary* named = survey.is_folder() ? nullptr : survey.binary_at(survey.root());
    if (named != nullptr && is_from_nvidia(*named))
      throw UsageError(concat(
          file_, " is one of NVIDIA's libraries, which are never lifted; see shimcheck scan"));
    for (const Binary* binary :
         named != nullptr && !named->modules.empty() ? std::vector{named} : survey.in_use())
      add_binary(*binary, survey.shown(binary->path));
  }

  void add_modules(const Path& path, const std::vector<Module>& modules,
                   const std::vector<StaticCopy>& copies) {
    std::vector<OwnModule> found;
    std::vector<NamedModule> named;
    for (const Module& module : modules) {
      progress_.show(
          concat("Reading ", file_, ": ", found.size(), " of ", modules.size(), " modules"));
      std::optional<OwnModule> own = machine_code_in(path, module, capability_);
      if (!own) continue;
      own->shown = file_;
      own->kernels = kernels_in(Cubin(cubin_of_image(own->image())));
      named.push_back({module.images, own->kernels});
      found.push_back(std::move(*own));
    }
    keep_own(std::move(found), named, copies);
  }

  void keep_own(std::vector<OwnModule> found, const std::vector<NamedModule>& named,
                const std::vector<StaticCopy>& copies) {
    const std::vector<bool> is_own = which_are_own(named, copies);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].kernels.empty()) continue;
      if (!is_own[i]) ++inventory_.modules_of_nvidia;
      if (is_own[i] && (found[i].has_source || found[i].is_needed))
        inventory_.modules.push_back(std::move(found[i]));
    }
  }

  Version capability_;
  std::string file_;  // the one that is being read
  Inventory inventory_;
  Progress progress_;
};

}  // namespace

std::string OwnModule::image() const {
  if (bytes > BinaryFile::kLargestRead)
    throw BadFile("has a module that is larger than the limit of 256 MiB");
  return BinaryFile(file).read_bytes(offset, bytes);
}

std::string list_of_own_modules(const Path& path) {
  const ElfFile file(path);
  if (is_from_nvidia(path, file.linkage().soname)) return {};
  const std::vector<StaticCopy> copies = find_static_copies(file);
  std::vector<OwnModule> found;
  std::vector<NamedModule> named;
  std::vector<std::uint64_t> offsets;
  for (const Module& module : read_modules(file)) {
    std::optional<OwnModule> code = machine_code_in(path, module, {lift::kNewestSource / 10});
    if (!code) continue;
    found.push_back(std::move(*code));
    named.push_back({module.images, {}});
    offsets.push_back(module.offset - file.section(".nv_fatbin")->sh_offset);
  }
  // A program's start waits for this, and unpacking a framework's modules takes a second.
  std::atomic<std::size_t> next{0};
  std::array<std::future<void>, 6> readers;
  for (std::future<void>& reader : readers) {
    reader = std::async([&] {
      for (std::size_t i = 0; (i = next++) < found.size();)
        named[i].kernels = kernels_in(Cubin(cubin_of_image(found[i].image())));
    });
  }
  for (std::future<void>& reader : readers) reader.get();
  std::string list;
  for (std::size_t i = 0; const bool is_own : which_are_own(named, copies)) {
    if (is_own) list += concat(offsets[i], " ");
    ++i;
  }
  return list;
}

Inventory inventory_of(const Binary& binary, Version capability) {
  return InventoryTaker(capability).take(binary);
}

Inventory take_inventory(const std::string& path, const Environment& environment,
                         Version capability) {
  return InventoryTaker(capability).take(path, environment);
}

}  // namespace cudnn_shim::shimcheck
