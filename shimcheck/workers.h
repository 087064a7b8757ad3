// Spreads the modules of a program over child processes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cudnn_shim::shimcheck {

int available_cores();

// The line that `work` gives for each index; nothing where its worker died. Progress is shown as
// `verb` and a count.
std::vector<std::optional<std::string>> in_workers(
    std::size_t modules, int most_workers, const std::string& verb,
    const std::function<std::string(std::size_t)>& work);

}  // namespace cudnn_shim::shimcheck
