// The cudnn-shim.toml beside each of a bundle's libraries. What the user wrote in one stays.
#pragma once

#include "shimcheck/bundle/draft.h"

namespace cudnn_shim::shimcheck {

// Those of the earlier bundle that the user has changed, relative to the root.
std::vector<Path> edited_settings_files(const Path& root, const Request& request);

// Whether each of those already says what the command's flags say. Throws UsageError.
bool edits_agree_with_flags(const Path& root, const Request& request);

// The folders of another machine that the earlier bundle searches, though nobody named them.
std::set<std::string> unnamed_search_folders(const Path& root, const Request& request);

// This comes after the last library has been put. Throws UsageError.
void put_settings_files(Draft& draft, const Request& request);

}  // namespace cudnn_shim::shimcheck
