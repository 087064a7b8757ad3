#include "shimcheck/bundle/settings_files.h"

#include <algorithm>

#include "shimcheck/bundle/earlier_releases.h"
#include "shimcheck/bundle/texts.h"
#include "support/settings_file.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

using Folders = std::vector<std::string>;
using TomlValues = std::map<std::string, std::string>;

std::string key_of(const std::string& variable) {
  return nearest_setting(variable, &SettingInfo::variable).key;
}

// Only for changing or describing that same file.
SettingsFile read_whoever_wrote(const Path& file) {
  const Path real = std::filesystem::weakly_canonical(file);
  return read_settings_file(real, Trust({.named = {real.parent_path()}}));
}

// What a file says outside its sections.
Environment values_in(const SettingsFile& file) {
  Environment values;
  for (const SettingsFile::Entry& entry : file.entries) {
    if (entry.program.empty()) values.set(entry.setting->variable, entry.value);
  }
  return values;
}

Folders search_in(const Environment& values) { return split(values.get(kSearchVariable), ":"); }

// `settings` is as a manifest has them, and the result is for a file in that folder.
Environment seen_from(const Path& root, const Path& folder, Environment::Variables settings) {
  for (auto& [variable, value] : settings) value = rebased(variable, value, root, root / folder);
  return Environment(std::move(settings));
}

TomlValues in_toml(const Environment& values) {
  TomlValues written;
  for (const auto& [variable, value] : values.variables()) {
    written[key_of(variable)] = value.empty()                 ? ""
                                : variable == kSearchVariable ? toml_list(split(value, ":"))
                                                              : toml_string(value);
  }
  return written;
}

bool is_among(const Folders& folders, const std::string& folder) {
  return std::find(folders.begin(), folders.end(), folder) != folders.end();
}

void add_missing(Folders& folders, const Folders& more) {
  for (const std::string& folder : more) {
    if (!is_among(folders, folder)) folders.push_back(folder);
  }
}

std::vector<Manifest::File> settings_files_of(const Request& request) {
  std::vector<Manifest::File> files;
  if (request.earlier) files = request.earlier->files;
  std::erase_if(files, [](const Manifest::File& file) { return !is_settings_file(file.path); });
  return files;
}

// A file that the user has changed, in which only what the command asks for changes.
class EditedFile {
 public:
  EditedFile(const Path& root, const Path& path, const Request& request)
      : root_(root), path_(path), request_(request), file_(read_whoever_wrote(root / path)) {
    if (!file_.errors.empty()) throw UsageError(join(file_.errors, "\n"));
  }

  // `own` are the bundle's folders that it is to search, unless those stay as they are.
  std::string text(const std::optional<Folders>& own) const {
    const Environment present = values_in(file_);
    Environment wanted = seen_from(root_, path_.parent_path(), request_.changes);
    wanted.set(kSearchVariable, join(search(search_in(present), own), ":"));
    for (const auto& [variable, value] : Environment::Variables(wanted.variables())) {
      if (present.get(variable) == value) wanted.unset(variable);
    }
    return with_values(start_of_text(root_ / path_), in_toml(wanted));
  }

 private:
  Folders search(Folders present, const std::optional<Folders>& own) const {
    const Path folder = path_.parent_path();
    Folders leaving;
    for (const Manifest::File& file : settings_files_of(request_)) {
      if (file.path == path_)
        leaving = earlier_releases::folders_of_maker(*request_.earlier, file, present);
    }
    const Folders given = search_in(seen_from(root_, folder, request_.changes));
    if (request_.changes.contains(kSearchVariable))
      add_missing(leaving, search_in(seen_from(root_, folder, request_.earlier->settings)));
    std::erase_if(present, [&](const std::string& entry) {
      const bool is_outdated =
          own && is_in_bundle_folder((folder / entry).lexically_normal()) && !is_among(*own, entry);
      return !is_among(given, entry) && (is_outdated || is_among(leaving, entry));
    });
    Folders folders = given;
    std::erase_if(folders, [&present](const auto& entry) { return is_among(present, entry); });
    add_missing(folders, present);
    add_missing(folders, own.value_or(Folders()));
    return folders;
  }

  const Path& root_;
  const Path& path_;
  const Request& request_;
  SettingsFile file_;
};

// Our hooks are loaded first and read the file in our own folder, which so decides these for the
// whole process.
void add_process_wide_edits(const Path& root, const Request& request,
                            Environment::Variables& settings) {
  for (const Path& path : edited_settings_files(root, request)) {
    const Environment values =
        values_in(read_settings_file(root / path, Trust({.code = {root / path.parent_path()}})));
    for (const char* variable : {"CUDNN_SHIM_LOG", "CUDNN_SHIM_LOG_FILE", "CUDNN_SHIM_SCRATCH_MB",
                                 "CUDNN_SHIM_REPORT_CC", "CUDNN_SHIM_JIT"}) {
      if (!values.get(variable).empty() && !request.changes.contains(variable))
        settings[variable] =
            rebased(variable, values.get(variable), root / path.parent_path(), root);
    }
  }
}

std::string fresh_text(const Path& root, const Path& folder, const Request& request,
                       const Folders& own) {
  Environment::Variables settings = request.asked.settings;
  if (folder == kBundleFolder) add_process_wide_edits(root, request, settings);
  Environment values = seen_from(root, folder, settings);
  Folders search = search_in(values);
  add_missing(search, own);
  values.set(kSearchVariable, join(search, ":"));
  return with_values(empty_settings_file(), in_toml(values));
}

}  // namespace

std::vector<Path> edited_settings_files(const Path& root, const Request& request) {
  std::vector<Path> edited;
  for (const Manifest::File& file : settings_files_of(request)) {
    std::error_code error;
    if (std::filesystem::is_regular_file(root / file.path, error) &&
        !has_digest(root / file.path, file.digest))
      edited.push_back(file.path);
  }
  return edited;
}

bool edits_agree_with_flags(const Path& root, const Request& request) {
  bool agree = true;
  for (const Path& path : edited_settings_files(root, request)) {
    if (EditedFile(root, path, request).text(std::nullopt) != start_of_text(root / path))
      agree = false;
  }
  return agree;
}

std::set<std::string> unnamed_search_folders(const Path& root, const Request& request) {
  std::set<std::string> folders;
  for (const Manifest::File& file : settings_files_of(request)) {
    const Folders search = search_in(values_in(read_whoever_wrote(root / file.path)));
    for (const auto& folder : earlier_releases::folders_of_maker(*request.earlier, file, search))
      folders.insert(folder);
  }
  for (const std::string& named : search_in(Environment(request.asked.settings)))
    folders.erase(named);
  return folders;
}

void put_settings_files(Draft& draft, const Request& request) {
  const Path& root = draft.root();
  for (const Path& folder : draft.settings_folders()) {
    const Path path = folder / kSettingsFileName;
    Folders own;
    for (const Path& backends : draft.backend_folders())
      own.push_back((root / backends).lexically_relative(root / folder));
    const Content fresh{.end = fresh_text(root, folder, request, own)};
    if (draft.is_left_over(path)) {
      // With the digest of a fresh one, it counts as edited for as long as it differs from that.
      draft.put_left_over(path, fresh.digest());
      std::string text = EditedFile(root, path, request).text(own);
      if (text != start_of_text(root / path)) draft.rewrite(path, std::move(text));
    } else if (std::filesystem::exists(std::filesystem::symlink_status(root / path))) {
      draft.note(
          concat(path, " is there already and is left as it is; add any settings to it yourself"));
    } else {
      draft.put(path, fresh, false);
    }
  }
}

}  // namespace cudnn_shim::shimcheck
