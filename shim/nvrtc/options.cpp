#include "shim/nvrtc/options.h"

#include "support/text.h"
#include "symbols/version.h"

namespace cudnn_shim::nvrtc {
namespace {

// Where the architecture's name starts, in "-arch=sm_90" and its other spellings.
std::size_t place_of_architecture(std::string_view option, std::string_view before) {
  for (const std::string_view flag : {"-arch", "--gpu-architecture"}) {
    if (trim(before) == flag) return option.find_first_not_of(' ');
    if (trim(option).starts_with(flag))
      return option.find_first_not_of('=', option.find(flag) + flag.size());
  }
  return std::string_view::npos;
}

}  // namespace

std::vector<Request> requests_in(const std::vector<const char*>& options) {
  std::vector<Request> requests;
  for (std::size_t i = 0; i < options.size() && options[i] != nullptr; ++i) {
    const std::string_view option = options[i];
    const std::size_t at =
        std::min(place_of_architecture(option, i > 0 ? options[i - 1] : ""), option.size());
    const std::string_view name = option.substr(at);
    if (!name.starts_with("sm_") && !name.starts_with("compute_")) continue;
    requests.push_back(
        {i, std::string(option.substr(0, at)), number_in_target(name), name.starts_with("sm_")});
  }
  return requests;
}

}  // namespace cudnn_shim::nvrtc
