// What users type, in the spellings whose meaning is plain. Letter case never matters.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "symbols/version.h"

namespace cudnn_shim {

// Without the quotes and the carriage return that an env file leaves in a variable.
std::string unquoted(std::string_view text);

// Which of the groups holds the word. Each has words with spaces between them, in lower case.
// Dashes, underscores and blanks in the text are passed over.
std::optional<int> group_of_word(std::string_view text,
                                 std::initializer_list<std::string_view> groups);

// From "512", which is in MiB, or "2G", "1.5 GiB" and the like. All units are powers of 1,024.
std::optional<std::size_t> parse_memory(std::string_view text);

// One to three numbers with dots, from "9.10", "v9.10" or a package's "9.10.2.21"; or else empty.
std::string dotted_release(std::string_view text);

// The same, or from the one number by which the default library states its version: 7003 or 90100.
std::string dotted_or_numbered_release(std::string_view text);

// The CUDA version that a driver supports, from "12.2", "CUDA 12.2", 12020, or the driver's own
// number, such as 535.104.05.
std::optional<Version> parse_driver(std::string_view text);

}  // namespace cudnn_shim
