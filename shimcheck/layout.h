// Where our files lie: in shimcheck's own installation, and in a bundle.
#pragma once

#include "capability/elf/binary_file.h"
#include "symbols/catalogue.h"

namespace cudnn_shim::shimcheck {

// lib/cudnn-shim, found from shimcheck's own place.
Path library_root();

// A file below it. Throws UsageError if it is missing.
Path installed_file(const Path& relative);

// The relative path of a generation's library.
Path shim_file(Generation generation, std::string_view part = {});

// Where a bundle's undoing keeps the files that an update has replaced or removed.
inline constexpr const char* kSupersededFolder = ".cudnn-shim-superseded";

Path backends_folder();  // from the bundled folder
Path manifest_path();    // likewise
bool is_bundled(const Path& folder);
// The nearest bundled folder above the file; empty if there is none.
Path bundle_around(const Path& file);
// Whether it is a bundle's own, or an installation's.
bool is_our_folder(const Path& folder);

}  // namespace cudnn_shim::shimcheck
