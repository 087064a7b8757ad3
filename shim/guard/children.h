// How `shimcheck run` and its hook on exec speak to each other.
#pragma once

namespace cudnn_shim {

// `shimcheck` with this word, a file and its arguments answers with the variables that the program
// should be started with, each ended by a zero byte, and then with another such byte. In their
// place it may give the mark and a message, if the program must not start.
inline constexpr char kRefusalMark = '!';
inline constexpr const char* kPlanChildCommand = "--plan-child";

// The folders of the generations that the user named, separated by colons.
inline constexpr const char* kNamedGenerationsVariable = "SHIMCHECK_GENERATIONS";

}  // namespace cudnn_shim
