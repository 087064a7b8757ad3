#include "support/environment.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <string_view>

namespace cudnn_shim {

Environment Environment::current() {
  Variables variables;
  if (getauxval(AT_SECURE) != 0 || environ == nullptr) return {};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return Environment(std::move(variables));
}

std::string Environment::user_folder(const std::string& variable, const char* usual,
                                     const char* name) const {
  if (const std::string folder = get(variable); folder.starts_with('/')) return folder + "/" + name;
  const std::string home = get("HOME");
  return home.starts_with('/') ? home + "/" + usual + "/" + name : "";
}

std::string Environment::get(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? std::string() : found->second;
}

}  // namespace cudnn_shim
