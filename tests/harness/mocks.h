// Small programs and libraries that a test compiles for the situation that it needs.
#pragma once

#include "tests/harness/child.h"

namespace cudnn_shim::test {

using Words = std::vector<std::string>;

// The flags for a folder that is relative to the file.
std::string rpath_to(const std::string& folder);
std::string runpath_to(const std::string& folder);

// Each makes the file's folder too, and returns the file. The sources are C.
Path make_program(const Path& file, const std::string& source, const Words& flags = {});
// Its name is its soname and its symbols' version.
Path make_library(const Path& file, const std::string& source, const Words& flags = {});
// A plug-in whose function `use` has these statements.
Path make_module(const Path& file, const std::string& statements, const Words& flags = {});
Path make_script(const Path& file, const std::string& lines);
Path make_text(const Path& file, const std::string& text);

// C that gives a file one module for each architecture, as far as the headers go. A negative one
// stands for PTX.
std::string kernels_for(const std::vector<int>& architectures);

// FOLDER/bin/program, which has an RPATH to a cuDNN 7.6.5 for Pascal in FOLDER/lib. That prints
// "COMPUTED" if it is called. The program prints "served" if its call succeeds.
Path make_unfit_application(const Path& folder);

// A virtual environment whose python is the tests' opening_host. Returns its site-packages.
Path make_venv(const Path& folder);

}  // namespace cudnn_shim::test
