#include "shimcheck/images/image.h"

#include <algorithm>

#include "capability/elf/names.h"
#include "capability/startup/judge.h"
#include "shimcheck/fetch/supervision.h"
#include "shimcheck/images/confinement.h"
#include "shimcheck/images/layers.h"
#include "shimcheck/images/saved_image.h"
#include "shimcheck/programs.h"
#include "shimcheck/run/wishes.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

bool is_root_folder(const Path& folder) {
  std::error_code error;
  return !same_file(folder, "/") && exists(fs::symlink_status(folder / "etc", error)) &&
         exists(fs::symlink_status(folder / "lib64/ld-linux-x86-64.so.2", error));
}

// SIF and its forerunner have a header in front. Enroot's images have none.
std::optional<std::size_t> start_of_squashfs(const BinaryFile& file) {
  const std::string first = file.read_bytes(0, std::min<std::uint64_t>(file.size(), 64));
  if (first.starts_with("hsqs")) return 0;
  if (!first.starts_with("#!/usr/bin/env run-singularity") && first.find("SIF_MAGIC") != 32)
    return std::nullopt;
  const std::size_t start =
      file.read_bytes(0, std::min<std::uint64_t>(file.size(), 16U << 20U)).find("hsqs");
  if (start == std::string::npos)
    throw BadFile("is encrypted, or not in SquashFS; build a sandbox from it, and give that");
  return start;
}

// Apptainer and Enroot keep an image's variables in files. Nothing in them is run.
void add_folders_from_files(Environment& environment) {
  std::vector<Path> files{"/etc/environment"};
  for (const std::string& name : names_in("/.singularity.d/env"))
    files.emplace_back("/.singularity.d/env/" + name);
  for (const Path& file : files) {
    for (const std::string& line : split(start_of_text(file), "\n")) {
      const std::size_t equals = line.find('=');
      const Words before = split(line.substr(0, equals), " \t");
      if (equals == std::string::npos || before.empty() || before[0].starts_with('#')) continue;
      const std::string& name = before.back();
      if (name != "PATH" && name != "LD_LIBRARY_PATH" && name != "PYTHONPATH") continue;
      Words folders = split(line.substr(equals + 1), ":\"'{}");
      std::erase_if(folders, [](const std::string& each) {
        return !each.starts_with('/') && !each.starts_with("-/");
      });
      for (std::string& folder : folders) folder.erase(0, folder.find('/'));
      if (std::string old = environment.get(name); !old.empty()) folders.push_back(std::move(old));
      environment.set(name, join(folders, ":"));
    }
  }
}

Version glibc_of_root() {
  constexpr std::string_view kStart[] = {"GLIBC_"};
  const Process bare;
  const Path library = LibrarySearch(bare).find("libc.so.6", {});
  if (library.empty())
    throw UsageError("the image has no glibc for x86-64, which NVIDIA's libraries need");
  Version newest;
  find_texts(ElfFile(library), ".dynstr", kStart, [&](std::string_view text, bool /*is_whole*/) {
    newest = std::max(newest, Version::parse(text.substr(kStart[0].size())).value_or(Version()));
  });
  return newest;
}

// Empty if none has it.
std::string engine_with(const std::string& name, const Environment& environment) {
  const bool is_program =
      name.find('/') == std::string::npos && !find_program(name, environment).empty();
  if (is_program || std::isalnum(static_cast<unsigned char>(name[0])) == 0) return {};
  for (const char* engine : {"docker", "podman"}) {
    if (output_of_program({engine, "image", "inspect", name}, environment)) return engine;
  }
  return {};
}

}  // namespace

std::unique_ptr<Image> Image::named(const std::string& given, const Environment& environment) {
  std::error_code error;
  const fs::file_status status = fs::status(given, error);
  try {
    if (is_directory(status) && is_root_folder(given)) {
      auto image = std::make_unique<Image>(fs::canonical(given));
      image->root_ = image->name_;
      return image;
    }
    if (is_regular_file(status) && access(given.c_str(), R_OK) == 0) {
      if (const BinaryFile file(given); !may_be_tar(file) && !start_of_squashfs(file))
        return nullptr;
      auto image = std::make_unique<Image>(fs::canonical(given));
      return image->unpack(image->name_, environment) ? std::move(image) : nullptr;
    }
    const std::string engine = exists(status) ? "" : engine_with(given, environment);
    if (engine.empty()) return nullptr;
    auto image = std::make_unique<Image>(given);
    const Path saved = image->scratch_.path() / "saved.tar";
    if (supervise({engine, "save", "-o", saved, given}, environment, [] {}) != 0 ||
        !image->unpack(saved, environment))
      throw BadFile(
          concat("cannot be saved by ", engine, "; if room is short, set TMPDIR to a larger disk"));
    fs::remove(saved);
    return image;
  } catch (const BadFile& problem) {
    throw UsageError(concat(given, " ", problem.what()));
  }
}

bool Image::unpack(const Path& file, const Environment& environment) {
  if (is_on_noexec_mount(scratch_.path()))
    throw UsageError(
        concat(scratch_.path(), " ", kNoexecFault, "; set TMPDIR to a folder on another"));
  if (unpack_squashfs(file, environment)) return true;
  fs::create_directory(root_);
  const std::optional<Environment> variables =
      unpack_saved_image(file, root_, scratch_.path() / "plain.tar");
  if (variables) variables_ = *variables;
  return variables.has_value();
}

bool Image::unpack_squashfs(const Path& file, const Environment& environment) {
  const BinaryFile bytes(file);
  const std::optional<std::size_t> start = start_of_squashfs(bytes);
  if (!start) return false;
  require_within_limits(4 * bytes.size(), bytes.read<std::uint32_t>(*start + 4));
  // Status 2 is for the devices, which only root can make.
  const int status = supervise({"unsquashfs", "-quiet", "-no-progress", "-no-xattrs", "-offset",
                                concat(*start), "-dest", root_, file},
                               environment, [] {});
  if (status != 0 && status != 2)
    throw BadFile(
        "cannot be unpacked; that needs unsquashfs 4.4 or later on the PATH, and room in TMPDIR");
  // Or else they could not be removed.
  fs::permissions(root_, fs::perms::owner_all, fs::perm_options::add);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_)) {
    if (is_directory(entry.symlink_status()))
      fs::permissions(entry, fs::perms::owner_all, fs::perm_options::add);
  }
  return true;
}

Json Image::examine(const Invocation& invocation, const Machine& machine,
                    const Judging& judge) const {
  const RunOptions no_wishes;
  const Environment outside = environment_for(invocation, no_wishes);
  const Crossing crossing{no_wishes, outside};
  const Passage passage(crossing, name_, Path("/") / kBundleFolder);
  const Path stage = scratch_.path() / concat("stage", names_in(scratch_.path()).size());
  const Path temporary = Path("/") / kBundleFolder / "tmp";
  fs::create_directories(stage / temporary.relative_path());
  return in_confinement(
      [&] { return stage_image(root_, passage.mounts(), stage); },
      [&] {
        Environment inside = variables_;
        add_folders_from_files(inside);
        for (const auto& [name, value] : passage.variables()) {
          if (name != "LD_PRELOAD") inside.set(name, value);
        }
        // Its files' owners are not those that a container would see.
        inside.set("CUDNN_SHIM_TRUST", "/");
        setenv(kMountedVariable, "/", 1);
        setenv("TMPDIR", temporary.c_str(), 1);
        Machine its = machine;
        const Version glibc = glibc_of_root();
        its.glibc = std::min(glibc, machine.glibc.value_or(glibc));
        // This process's own C library is not the one that decides.
        if (glibc < kGlibcRefusingExecutableStacks)
          inside.set("GLIBC_TUNABLES", kExecutableStackTunable);
        return judge(Survey({.root = "/", .folders = {"/"}, .entry = {}, .image = name_}, inside),
                     its);
      });
}

}  // namespace cudnn_shim::shimcheck
