#include "capability/search/python_package.h"

#include <algorithm>

#include "support/text.h"

namespace cudnn_shim {
namespace {

// The major and minor version of the first number in the text.
std::optional<Version> version_in(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  text.remove_prefix(std::min(text.find_first_of(kDigits), text.size()));
  const std::vector<std::string> numbers =
      split(text.substr(0, text.find_first_not_of(concat(kDigits, "."))), ".");
  if (numbers.empty()) return std::nullopt;
  return Version::parse(numbers.size() > 1 ? concat(numbers[0], ".", numbers[1]) : numbers[0]);
}

// TensorFlow's folder may be tensorflow_core, and its distribution tensorflow_gpu.
std::vector<Path> metadata_of(const Path& package) {
  const std::string name = package.filename();
  std::vector<Path> files;
  for (const std::string& folder :
       names_in(package.parent_path(), name.substr(0, name.find_first_of("_.")))) {
    if (folder.ends_with(".dist-info"))
      files.push_back(package.parent_path() / folder / "METADATA");
  }
  return files;
}

}  // namespace

Path package_around(const Path& path) {
  for (Path folder = path.lexically_normal(); folder.has_relative_path();
       folder = folder.parent_path()) {
    const Path above = folder.parent_path().filename();
    if (folder.has_filename() && (above == "site-packages" || above == "dist-packages"))
      return folder;
  }
  return {};
}

std::optional<Version> oldest_release_for(const Path& package, const Library& library) {
  const std::string start = concat("Requires-Dist: nvidia-", library.stem);
  std::optional<Version> oldest;
  for (const Path& file : package.empty() ? std::vector<Path>() : metadata_of(package)) {
    for (std::string line : split(start_of_text(file), "\n")) {
      if (!line.starts_with(start) || line.find("frontend") != std::string::npos) continue;
      line.resize(std::min(line.find(';'), line.size()));
      const std::size_t bound = std::min({line.find(">="), line.find("=="), line.find("~=")});
      const auto version =
          bound != std::string::npos ? version_in(line.substr(bound)) : std::nullopt;
      if (version && (!oldest || version < oldest)) oldest = version;
    }
  }
  return oldest;
}

// TensorFlow writes "cuda_version_number = '10'" or "'cuda_version': '11.2'", Paddle
// "cuda_version = '10.2'", and PyTorch "cuda = '10.2'".
std::optional<Version> version_built_for(const Path& package, std::string_view what) {
  for (const auto& [file, key] :
       {std::pair("python/platform/build_info.py", concat(what, "_version")),
        std::pair("version/__init__.py", concat("\n", what, "_version")),
        std::pair("version.py", concat("\n", what))}) {
    const std::string text = package.empty() ? "" : start_of_text(package / file);
    const std::size_t at = text.find(key);
    if (at == std::string::npos) continue;
    if (auto version = version_in(text.substr(at, text.find_first_of("\n)}", at + 1) - at)))
      return version;
  }
  return std::nullopt;
}

}  // namespace cudnn_shim
