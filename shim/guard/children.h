// How `shimcheck run` and its hook on exec speak to each other.
#pragma once

namespace cudnn_shim {

// `shimcheck` with this word, a file and its arguments answers with the variables that the program
// should be started with, each ended by a zero byte, and then with another such byte. In their
// place it may give the mark and a message, if the program must not start.
inline constexpr char kRefusalMark = '!';
inline constexpr const char* kPlanChildCommand = "--plan-child";

// nvcc and ptxas become `shimcheck` with this word, their file and their command line, and it then
// becomes a compiler that makes code for the GPU. The variable names the file that is not to come
// back, or has the mark for all that a true compiler starts.
inline constexpr const char* kCompileCommand = "--compile";
inline constexpr const char* kCompilingVariable = "SHIMCHECK_COMPILING";
inline constexpr const char* kAllCompilers = "*";

// The folders of the generations that the user named, separated by colons.
inline constexpr const char* kNamedGenerationsVariable = "SHIMCHECK_GENERATIONS";

}  // namespace cudnn_shim
