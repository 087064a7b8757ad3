#include "symbols/libraries.h"

#include <algorithm>
#include <charconv>

namespace cudnn_shim {
namespace {

constexpr int kCudnnGenerations[] = {2, 3, 4, 5, 6, 7, 8, 9};
constexpr int kCublasGenerations[] = {65, 70, 75, 80, 90, 91, 92, 100, 101, 110, 120};

// What follows ".so." in the sonames. cuDNN 2 and 3 are named after their CUDA toolkits.
std::string soname_suffix(int generation) {
  if (generation == 2) return "6.5";
  if (generation == 3) return "7.0";
  return generation_text(generation);
}

int take_number(std::string_view& text) {
  int number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(std::min<std::size_t>(end - text.data() + 1, text.size()));
  return number;
}

int generation_in(Family family, std::string_view suffix) {
  const int major = take_number(suffix);
  const int minor = take_number(suffix);
  const int patch = take_number(suffix);
  if (major < 1 || major > 50) return 0;
  if (family == Family::kCublas) {
    return major < 6 ? 0 : cublas_generation(major, minor < 0 ? 1 : minor);
  }
  if (major == 6 && minor == 5) return 2;
  // cuDNN 3 is 7.0.58 and 7.0.64, while cuDNN 7.0 ended at 7.0.5.
  return major == 7 && minor == 0 && (patch < 0 || patch > 50) ? 3 : major;
}

}  // namespace

std::span<const int> generations_of(Family family) {
  if (family == Family::kCudnn) return kCudnnGenerations;
  return kCublasGenerations;
}

std::vector<int> all_generations() {
  std::vector<int> all(std::begin(kCudnnGenerations), std::end(kCudnnGenerations));
  all.insert(all.end(), std::begin(kCublasGenerations), std::end(kCublasGenerations));
  return all;
}

bool has_shim(int generation) {
  const auto known = generations_of(family_of(generation));
  return std::find(known.begin(), known.end(), generation) != known.end();
}

std::string generation_text(int generation) {
  if (family_of(generation) == Family::kCudnn) return std::to_string(generation);
  const std::string major = std::to_string(generation / 10);
  return generation > 100 ? major : major + "." + std::to_string(generation % 10);
}

std::string library_text(int generation) {
  return std::string(name_of(family_of(generation))) + " " + generation_text(generation);
}

std::string shim_folder_name(int generation) {
  return std::string(file_prefix(family_of(generation)).substr(3)) + generation_text(generation);
}

std::string main_soname(int generation) { return part_soname("", generation); }

std::string part_soname(std::string_view part, int generation) {
  const Family family = family_of(generation);
  return std::string(file_prefix(family)) + (family == Family::kCudnn && !part.empty() ? "_" : "") +
         std::string(part) + ".so." + soname_suffix(generation);
}

std::vector<std::string> sonames_of(int generation) {
  std::vector<std::string> sonames{main_soname(generation)};
  for (const std::string_view part : parts_of(generation))
    sonames.push_back(part_soname(part, generation));
  return sonames;
}

int generation_of_soname(std::string_view soname) {
  const auto name = parse_library_name(soname);
  return name && name->generation != 0 && soname == main_soname(name->generation) ? name->generation
                                                                                  : 0;
}

std::span<const std::string_view> parts_of(int generation) {
  static constexpr std::string_view kParts8[] = {"ops_infer", "ops_train", "cnn_infer",
                                                 "cnn_train", "adv_infer", "adv_train"};
  static constexpr std::string_view kParts9[] = {
      "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
  static constexpr std::string_view kCublasParts[] = {"Lt"};
  if (generation == 8) return kParts8;
  if (generation == 9) return kParts9;
  if (generation > 100) return kCublasParts;
  return {};
}

std::string_view part_name(Part part, int generation) {
  const bool merged = generation >= 9;
  switch (part) {
    case Part::kNone: return {};
    case Part::kCore: return merged ? "graph" : "ops_infer";
    case Part::kGraph: return merged ? "graph" : "cnn_infer";
    case Part::kOpsInfer: return merged ? "ops" : "ops_infer";
    case Part::kOpsTrain: return merged ? "ops" : "ops_train";
    case Part::kCnnInfer: return merged ? "cnn" : "cnn_infer";
    case Part::kCnnTrain: return merged ? "cnn" : "cnn_train";
    case Part::kAdvInfer: return merged ? "adv" : "adv_infer";
    case Part::kAdvTrain: return merged ? "adv" : "adv_train";
    case Part::kLt: return "Lt";
  }
  return {};
}

bool is_nvidia_library(std::string_view file_name) {
  constexpr std::string_view kStems[] = {
      "libcuda.",    "libcudart",    "libcudnn",    "libcublas",  "libcufft",   "libcurand",
      "libcusolver", "libcusparse",  "libcutensor", "libcupti",   "libcufile",  "libnccl",
      "libnpp",      "libnvblas",    "libnvgraph",  "libnvidia-", "libnvinfer", "libnvjpeg",
      "libnvrtc",    "libnvJitLink", "libnvshmem",  "libnvvm",    "libcuinj",   "libaccinj"};
  return std::any_of(std::begin(kStems), std::end(kStems),
                     [file_name](std::string_view stem) { return file_name.starts_with(stem); });
}

std::optional<LibraryName> parse_library_name(std::string_view file_name) {
  LibraryName name;
  if (file_name.starts_with(file_prefix(Family::kCublas))) name.family = Family::kCublas;
  const std::string_view prefix = file_prefix(name.family);
  const std::size_t extension = file_name.find(".so");
  if (!file_name.starts_with(prefix) || extension == std::string_view::npos) return std::nullopt;

  std::string_view part = file_name.substr(prefix.size(), extension - prefix.size());
  name.is_renamed = part.find('-') != std::string_view::npos;
  part = part.substr(0, part.find('-'));
  const bool is_cudnn = name.family == Family::kCudnn;
  if (!part.empty() && (is_cudnn ? !part.starts_with('_') : part != "Lt")) return std::nullopt;
  name.part = part.substr(is_cudnn && !part.empty() ? 1 : 0);

  const std::string_view rest = file_name.substr(extension + 3);
  if (rest.empty()) return name;
  if (!rest.starts_with('.') || rest.find_first_not_of(".0123456789") != std::string_view::npos)
    return std::nullopt;
  name.suffix = rest.substr(1);
  name.generation = generation_in(name.family, name.suffix);
  return name;
}

}  // namespace cudnn_shim
