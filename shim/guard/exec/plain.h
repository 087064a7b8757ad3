// Tells the programs that link nothing of NVIDIA's, such as a shell and its tools, from all others.
// Planning for a program takes several times as long as starting a small one.
#pragma once

namespace cudnn_shim::preload {

enum class ProgramKind {
  kPlain,          // it opens no plug-ins either
  kSelfContained,  // it may, as perl does, and the hooks will see to those
  kOther,
  kUnknown,  // it cannot be read
};

// A script is judged by its interpreter.
ProgramKind kind_of_program(const char* path);

}  // namespace cudnn_shim::preload
