// What the system does with the name of a program before it loads it.
#pragma once

#include "capability/search/process.h"

namespace cudnn_shim::shimcheck {

// Empty if a name without a slash is not on PATH.
Path find_program(const std::string& name, const Environment& environment);

// The words of a script's first line; none for any other file.
std::vector<std::string> interpreter_of(const Path& file);

// Whether it starts with rights that its user lacks, so that the loader ignores our variables.
bool gains_rights(const Path& program);
inline constexpr const char* kGainsRights =
    "has capabilities or a set-id bit, so no shim can get into it. Take them away with setcap -r "
    "and chmod ug-s";

bool is_python(const Path& program);

// The process that starting the file would make, with nothing loaded yet.
Process process_of(const Path& program, const Environment& environment);

}  // namespace cudnn_shim::shimcheck
