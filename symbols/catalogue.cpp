#include "symbols/catalogue.h"

#include <algorithm>
#include <charconv>

namespace cudnn_shim {
namespace {

int take_number(std::string_view& text) {
  int number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(std::min<std::size_t>(end - text.data() + 1, text.size()));
  return number;
}

int number_in_suffix(const Library& library, std::string_view suffix) {
  const Version numbers{take_number(suffix), take_number(suffix), take_number(suffix)};
  return numbers.major < 1 || numbers.major > 50 ? 0 : library.numbering->of_suffix(numbers);
}

int toolkit_number(Version release) {
  if (release.major >= 11) return release.major * 10;
  return release.major * 10 + (release.major == 10 && release.minor > 1 ? 1 : release.minor);
}

std::optional<LibraryName> parse_as(const Library& library, std::string_view file_name) {
  const std::size_t extension = file_name.find(".so");
  if (!file_name.substr(3).starts_with(library.file_stem()) ||
      extension == std::string_view::npos || !is_plain_or_hashed(file_name))
    return std::nullopt;
  std::string_view part = file_name.substr(0, extension).substr(3 + library.file_stem().size());
  LibraryName name{{&library}, {}, {}, part.find('-') != std::string_view::npos};
  part = part.substr(0, part.find('-'));
  if (!part.empty()) {
    const Generation newest{&library, library.generations.back().number};
    if (library.part_separator.empty() ? !newest.has_part(part)
                                       : !part.starts_with(library.part_separator))
      return std::nullopt;
    name.part = part.substr(library.part_separator.size());
  }

  const std::string_view rest = file_name.substr(extension + 3);
  if (rest.empty()) return name;
  if (!rest.starts_with('.') || rest.find_first_not_of(".0123456789") != std::string_view::npos)
    return std::nullopt;
  name.suffix = rest.substr(1);
  name.generation.number = number_in_suffix(library, name.suffix);
  return name;
}

}  // namespace

std::string name_with_minor_before_12(int number) {
  const std::string major = std::to_string(number / 10);
  return number >= 120 ? major : major + "." + std::to_string(number % 10);
}

constinit const Numbering kToolkitNumbering = {
    .of_release = toolkit_number,
    .of_suffix =
        [](Version numbers) {
          if (numbers.minor < 0) numbers.minor = 1;
          return numbers.major < 6 ? 0 : toolkit_number(numbers);
        },
    .name_of =
        [](int number) {
          const std::string major = std::to_string(number / 10);
          return number > 100 ? major : major + "." + std::to_string(number % 10);
        },
};

std::vector<const Library*> libraries_with_backends() {
  std::vector<const Library*> libraries(catalogue().begin(), catalogue().end());
  std::erase_if(libraries, [](const Library* library) { return !library->has_backend; });
  return libraries;
}

std::string key_prefix(const Library& library) {
  return is_default(library) ? "" : std::string(library.stem) + "_";
}

GenerationFacts Generation::facts() const {
  GenerationFacts unlisted{number, Replacement::kNoShim};
  for (const GenerationFacts& listed : library->generations) {
    if (listed.number == number) return listed;
    if (listed.number < number) unlisted.parts = listed.parts;
  }
  return unlisted;
}

bool Generation::has_part(std::string_view part) const {
  const std::span<const Part> all = parts();
  return std::any_of(all.begin(), all.end(), [part](const Part& own) { return own.name == part; });
}

std::string Generation::name() const { return library->numbering->name_of(number); }
std::string Generation::text() const { return std::string(library->name) + " " + name(); }
std::string Generation::folder() const { return std::string(library->stem) + name(); }

std::string Generation::soname(std::string_view part) const {
  std::string soname = library->file_prefix();
  if (!part.empty()) soname.append(library->part_separator).append(part);
  const std::string_view suffix = facts().suffix;
  return soname + ".so." + (suffix.empty() ? name() : std::string(suffix));
}

std::vector<std::string> Generation::sonames() const {
  std::vector<std::string> all{soname()};
  for (const Part& part : parts()) all.push_back(soname(part.name));
  return all;
}

std::strong_ordering Generation::operator<=>(const Generation& other) const {
  const auto place = [](const Library* wanted) {
    return std::find(catalogue().begin(), catalogue().end(), wanted) - catalogue().begin();
  };
  return std::pair(place(library), number) <=> std::pair(place(other.library), other.number);
}

std::vector<Generation> generations_of(const Library& library) {
  std::vector<Generation> generations;
  for (const GenerationFacts& facts : library.generations) {
    if (facts.replacement != Replacement::kNoShim) generations.push_back({&library, facts.number});
  }
  return generations;
}

std::vector<Generation> all_generations() {
  std::vector<Generation> all;
  for (const Library* library : catalogue()) {
    for (const Generation& generation : generations_of(*library)) all.push_back(generation);
  }
  return all;
}

std::optional<Generation> generation_named(const Library& library, std::string_view name) {
  for (const GenerationFacts& facts : library.generations) {
    if (const Generation listed{&library, facts.number}; listed.name() == name) return listed;
  }
  return std::nullopt;
}

Generation generation_in_toolkit(const Library& library, Version toolkit) {
  for (const auto& [first, number] : library.first_toolkits) {
    if (toolkit >= first) return {&library, number};
  }
  return {&library, library.is_released_apart ? 0 : library.numbering->of_release(toolkit)};
}

Generation generation_in_folder(std::string_view folder) {
  for (const Generation generation : all_generations()) {
    if (generation.folder() == folder) return generation;
  }
  return {};
}

bool is_plain_or_hashed(std::string_view file_name) {
  const std::string_view name = file_name.substr(0, file_name.find(".so"));
  return name.find_first_not_of("-0123456789abcdef", name.find('-')) == std::string_view::npos;
}

std::optional<LibraryName> parse_library_name(std::string_view file_name) {
  if (!file_name.starts_with("lib")) return std::nullopt;
  for (const Library* library : catalogue()) {
    if (auto name = parse_as(*library, file_name)) return name;
  }
  return std::nullopt;
}

bool is_function_of(const Library& library, std::string_view name) {
  const std::size_t length = library.function_prefix().size();
  return name.size() > length && name.starts_with(library.function_prefix()) &&
         name[length] >= 'A' && name[length] <= 'Z';
}

std::optional<Version> toolkit_of_runtime(std::string_view file_name) {
  const auto name = parse_library_name(file_name);
  if (!name || !name->library().is_the_runtime || !name->generation.is_known()) return std::nullopt;
  return Version::parse(name->generation.name());
}

bool is_nvidia_library(std::string_view file_name) {
  constexpr std::string_view kOthers[] = {"libcuda.",   "libcutensor", "libcupti",  "libcufile",
                                          "libnccl",    "libnpp",      "libnvblas", "libnvgraph",
                                          "libnvidia-", "libnvinfer",  "libnvjpeg", "libnvJitLink",
                                          "libnvshmem", "libnvvm",     "libcuinj",  "libaccinj"};
  const auto starts_it = [file_name](std::string_view start) {
    return file_name.starts_with(start);
  };
  const auto is_its = [file_name](const Library* library) {
    return file_name.starts_with("lib") && file_name.substr(3).starts_with(library->file_stem());
  };
  return std::ranges::any_of(catalogue(), is_its) || std::ranges::any_of(kOthers, starts_it);
}

}  // namespace cudnn_shim
