// Finds and reads the files.
#include "shimcheck/scan/survey.h"

#include <sys/stat.h>

#include <algorithm>

#include "shimcheck/commands.h"
#include "shimcheck/programs.h"
#include "shimcheck/scan/listing.h"
#include "shimcheck/terminal.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

std::pair<dev_t, ino_t> identity_of(const Path& file) {
  struct stat status {};
  stat(file.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

bool starts_as_elf(const Path& file) {
  const BinaryFile bytes(file);
  return bytes.size() >= SELFMAG && bytes.read_bytes(0, SELFMAG) == ELFMAG;
}

bool lacks_its_contents(const Path& file) {
  const std::string text = start_of_text(file);
  return text.empty() || text.starts_with("version https://git-lfs");
}

bool may_be_code(const Path& file) {
  struct stat status {};
  return file.filename().native().find(".so") != std::string::npos ||
         (stat(file.c_str(), &status) == 0 &&
          (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0);
}

}  // namespace

Survey::Survey(Target target, const Environment& environment, Reach reach)
    : target_(std::move(target)), is_folder_(fs::is_directory(root())) {
  unseen_ = target_.unfollowed;
  read_folders(reach);
  if (!is_folder()) {
    try {
      by_path_[root()] = keep(read_binary(root()));
    } catch (const BadFile& problem) {
      throw UsageError(concat(root(), " ", problem.what(),
                              root().extension() == ".whl"
                                  ? "; unzip the wheel and give that folder"
                                  : "; give the program itself, or the folder that holds it"));
    }
  }
  find_entry();
  imagine_process(environment);
  follow_links();
  for (const Binary* user : in_use_) {
    if (parse_library_name(user->linkage.soname)) continue;
    for (const Library* library : catalogue()) note_uses(*user, *library);
  }
  note_hiding_places();
}

void Survey::read_folders(Reach reach) {
  Listing listing =
      list_files(target_.folders, {.enters_bundles = reach != Reach::kChangeable,
                                   .follows_editable_installs = reach != Reach::kQuick});
  inner_bundles_ = std::move(listing.inner_bundles);
  for (const auto& [folder, error] : listing.unreadable)
    unseen_.push_back(concat(shown(folder), " cannot be read: ", error.message()));
  for (const Path& link : listing.unfollowed_links)
    hiding_places_.push_back(concat(shown(link), " is a link to another folder; scan that"));
  for (const Path& file : listing.libraries) libraries_.emplace(file.filename(), file);
  std::vector<Path>& files = listing.files;
  files.insert(files.end(), target_.files.begin(), target_.files.end());
  Progress progress;
  for (std::size_t i = 0; i < files.size(); ++i) {
    progress.show(concat("Reading file ", i + 1, " of ", files.size()));
    if (add(files[i]) == nullptr && reach == Reach::kAll) read_archive(files[i]);
  }
}

void Survey::read_archive(const Path& file, int depth) {
  constexpr int kDeepest = 2;
  try {
    if (!is_jar(file) || depth > kDeepest) {
      if (is_jar(file) || may_hide_libraries(file))
        hiding_places_.push_back(concat(shown(file), " is an archive; unpack it and scan that"));
      return;
    }
    for (const Path& inner : archives_.unpack(file, shown(file))) {
      if (is_jar(inner)) {
        read_archive(inner, depth + 1);
      } else if (add(inner) != nullptr) {
        libraries_.emplace(inner.filename(), inner);
      }
    }
  } catch (const BadFile& problem) {
    (is_jar(file) ? unseen_ : hiding_places_).push_back(concat(shown(file), " ", problem.what()));
  }
}

const Binary* Survey::keep(Binary binary) {
  const Binary& kept = binaries_.emplace_back(std::move(binary));
  for (const std::string& soname : kept.linkage.needed) linkers_[soname].push_back(&kept);
  if (kept.is_program) programs_.push_back(&kept);
  return &kept;
}

// Each hard link is a file of its own, since it finds other neighbours.
const Binary* Survey::add(const Path& file) {
  try {
    if (!starts_as_elf(file)) {
      if (is_named_like_library(file) && lacks_its_contents(file))
        throw BadFile("is empty, or only points to a file of Git LFS; get the file itself");
      return nullptr;
    }
    if (const Binary* known = binary_at(file)) return known;
    const Binary*& twin = by_identity_[identity_of(file)];
    Binary binary = twin != nullptr ? *twin : read_binary(file);
    binary.path = file;
    if (twin != nullptr) {
      binary.linkage = linkage_or_nothing(file);
      binary.linkage.soname = twin->linkage.soname;
    }
    std::error_code error;
    return twin = by_path_[fs::canonical(file, error)] = keep(std::move(binary));
  } catch (const ForeignFile&) {
    // It cannot be a part of this program.
  } catch (const BadFile& problem) {
    if (may_be_code(file)) unseen_.push_back(concat(shown(file), " ", problem.what()));
  }
  return nullptr;
}

const Binary* Survey::binary_at(const Path& file) const {
  std::error_code error;
  const auto known = by_path_.find(fs::canonical(file, error));
  return known != by_path_.end() ? known->second : nullptr;
}

bool Survey::uses_cuda() const {
  return !set_aside_.empty() ||
         std::any_of(in_use_.begin(), in_use_.end(),
                     [](const Binary* binary) { return binary->uses_cuda(); });
}

void Survey::find_entry() {
  if (!is_folder() && !binaries_.front().is_program) target_.entry.clear();
  if (!is_folder() || !entry().empty() || target_.folders.empty() || is_image()) return;
  for (const char* python : {"python", "bin/python", "bin/python3"}) {
    if (access((root() / python).c_str(), X_OK) != 0 || fs::is_directory(root() / python)) continue;
    target_.entry = root() / python;
    return;
  }
  std::vector<Path> programs;
  for (const Binary& binary : binaries_) {
    if (binary.is_program && !binary.is_shim && !archives_.holds(binary.path))
      programs.push_back(binary.path);
  }
  // A program that a script of its application starts must be started by that.
  std::vector<Path> launchers = launchers_in(root());
  std::erase_if(launchers, [&programs](const Path& launcher) {
    const std::string text = start_of_text(launcher);
    return std::none_of(programs.begin(), programs.end(), [&text](const Path& program) {
      return text.find(program.filename()) != std::string::npos;
    });
  });
  const std::vector<Path>& choices = launchers.empty() ? programs : launchers;
  if (choices.size() == 1) target_.entry = choices.front();
}

void Survey::imagine_process(const Environment& environment) {
  const bool is_script = !interpreter_of(entry()).empty();
  process_ = process_of(entry().empty() || is_script ? root() : entry(), environment);
  if (is_folder() && (entry().empty() || is_script)) {
    // Discovery then looks in the folder as it would in a program's own prefix.
    process_.executable.clear();
    process_.started_as = root() / "bin/program";
  }
  // Which folders a launcher puts first is beyond us, so it is taken to choose well.
  const std::vector<Path> launchers = is_folder() ? launchers_in(root()) : std::vector<Path>();
  if (std::any_of(launchers.begin(), launchers.end(), [](const Path& launcher) {
        return start_of_text(launcher).find("LD_LIBRARY_PATH") != std::string::npos;
      })) {
    std::set<std::string> folders;
    for (const auto& [name, file] : libraries_) {
      if (is_nvidia_library(name)) folders.insert(file.parent_path());
    }
    std::vector<std::string> path(folders.begin(), folders.end());
    if (std::string old = environment.get("LD_LIBRARY_PATH"); !old.empty())
      path.push_back(std::move(old));
    process_.environment.set("LD_LIBRARY_PATH", join(path, ":"));
  }
  search_.emplace(process_);
}

// A python or a launcher stands for more than its folder, and a jar for less.
Path Survey::target_name() const {
  if (is_image()) return target_.image;
  if (target_.is_launcher || (!entry().empty() && is_python(entry()))) return entry();
  return is_folder() && target_.folders.empty() ? target_.files.front() : root();
}

std::string Survey::shown(const Path& file) const {
  if (is_image()) return file.lexically_normal();
  const Path relative =
      file.lexically_normal().lexically_relative(is_folder() ? root() : root().parent_path());
  return relative.empty() || *relative.begin() == ".." ? file.lexically_normal() : relative;
}

std::string Survey::shortened(std::string text) const {
  if (is_image()) return text;
  const std::string start = concat(" ", (is_folder() ? root() : root().parent_path()) / "");
  text.insert(0, " ");
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos;)
    text.erase(++at, start.size() - 1);
  return text.substr(1);
}

}  // namespace cudnn_shim::shimcheck
