#include "support/gpu_names.h"

#include <algorithm>
#include <utility>

#include "support/text.h"

namespace cudnn_shim {
namespace {

// Each name is written as key_of_gpu() leaves it. One that is in several rows is ambiguous.
// clang-format off
constexpr std::pair<Version, std::string_view> kGpuNames[] = {
    {{2, 0},  "fermi gtx470 gtx480 gtx570 gtx580 c2050 c2070 c2075 m2050 m2070 m2090"},
    {{2, 1},  "fermi gtx460 gtx550 gtx560"},
    {{3, 0},  "kepler k10 k520 k2000 k4000 k4200 k5000 gtx650 gtx660 gtx670 gtx680 gtx690 gtx760 "
              "gtx770"},
    {{3, 5},  "kepler k20 k20c k20m k20x k20xm k40 k40c k40m k5200 k6000 gtx780 titan gtxtitan "
              "titanblack gtxtitanblack titanz gtxtitanz"},
    {{3, 7},  "kepler k80"},
    {{5, 0},  "maxwell m10 k620 k1200 k2200 gtx750 gtx950m gtx960m"},
    {{5, 2},  "maxwell m4 m6 m40 m60 m2000 m4000 m5000 m6000 gtx950 gtx960 gtx970 gtx980 gtx970m "
              "gtx980m titan titanx gtxtitanx titanxmaxwell"},
    {{6, 0},  "pascal p100 gp100"},
    {{6, 1},  "pascal p4 p6 p40 p400 p600 p620 p1000 p2000 p2200 p4000 p5000 p6000 gt1030 gtx1050 "
              "gtx1060 gtx1070 gtx1080 mx150 mx250 titan titanx titanxp titanxpascal"},
    {{7, 0},  "volta v100 v100s gv100 titan titanv"},
    {{7, 5},  "turing t4 t4g t400 t600 t1000 t1200 t2000 gtx1630 gtx1650 gtx1660 rtx2060 rtx2070 "
              "rtx2080 rtx3000 rtx4000 rtx5000 rtx6000 rtx8000 quadrortx3000 quadrortx4000 "
              "quadrortx5000 quadrortx6000 quadrortx8000 titan titanrtx"},
    {{8, 0},  "ampere a30 a100 a800"},
    {{8, 6},  "ampere a2 a10 a10g a16 a40 rtx2050 rtx3050 rtx3060 rtx3070 rtx3080 rtx3090 rtxa400 "
              "rtxa1000 rtxa2000 rtxa3000 rtxa4000 rtxa4500 rtxa5000 rtxa5500 rtxa6000"},
    {{8, 9},  "ada adalovelace lovelace l2 l4 l20 l40 l40s rtx4050 rtx4060 rtx4070 rtx4080 rtx4090 "
              "rtx4090d rtx3000 rtx4000 rtx5000 rtx6000 rtx2000ada rtx3000ada rtx3500ada "
              "rtx4000ada rtx4500ada rtx5000ada rtx5880ada rtx6000ada"},
    {{9, 0},  "hopper h20 h100 h200 h800 gh200"},
    {{10, 0}, "blackwell b100 b200 gb200"},
    {{10, 3}, "blackwell b300 gb300"},
    {{12, 0}, "blackwell rtx5050 rtx5060 rtx5070 rtx5080 rtx5090 rtx5090d rtxpro2000 rtxpro4000 "
              "rtxpro4500 rtxpro5000 rtxpro6000"},
    {{12, 1}, "blackwell gb10"},
};
// clang-format on

bool has_listed_word(std::string_view list, const std::string& word) {
  return concat(" ", list, " ").find(concat(" ", word, " ")) != std::string::npos;
}

// A brand, a board's form, its memory or an edition.
bool says_nothing_of_chip(const std::string& word) {
  const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
  return (digits > 0 && has_listed_word("g gb", word.substr(digits))) || word.starts_with("sxm") ||
         word.starts_with("hbm") ||
         has_listed_word(
             "nvidia geforce tesla grid pcie nvl sff gpu laptop mobile generation "
             "server workstation edition with max q design",
             word);
}

// "NVIDIA GeForce RTX 4070 Ti SUPER" becomes "rtx4070".
std::string key_of_gpu(std::string_view name) {
  std::vector<std::string> words = split(to_lower(name), " \t\r\n-_()");
  std::erase_if(words, says_nothing_of_chip);
  std::string key = join(words, "");
  if (key.starts_with("quadro") && !key.starts_with("quadrortx")) key.erase(0, 6);
  for (const std::string_view suffix : {"blackwell", "super", "ti"}) {
    if (key.ends_with(suffix) && key != suffix) key.resize(key.size() - suffix.size());
  }
  return key;
}

std::optional<Version> capability_in_numbers(std::string_view text) {
  std::string rest = to_lower(trim(text));
  if (rest.ends_with("+ptx")) rest.resize(rest.size() - 4);
  for (const std::string_view prefix : {"compute", "sm", "cc"}) {
    if (rest.starts_with(prefix)) rest.erase(0, rest.find_first_not_of(" -_", prefix.size()));
  }
  return Version::parse_capability(rest);
}

std::vector<Version> capabilities_meant(std::string_view text) {
  if (const auto capability = capability_in_numbers(text)) return {*capability};
  const std::string key = key_of_gpu(text);
  std::vector<Version> meant;
  for (const auto& [capability, names] : kGpuNames) {
    // "4090" and "A6000" go without their series, but 750 may be nvcc's number for 7.5.
    if (has_listed_word(names, key) || (key.size() > 3 && (has_listed_word(names, "rtx" + key) ||
                                                           has_listed_word(names, "gtx" + key))))
      meant.push_back(capability);
  }
  return meant;
}

}  // namespace

std::optional<Version> parse_gpu(std::string_view text) {
  const std::vector<Version> meant = capabilities_meant(text);
  return meant.size() == 1 ? std::optional(meant.front()) : std::nullopt;
}

std::string doubt_about_gpu(std::string_view text) {
  std::vector<std::string> choices;
  for (const Version capability : capabilities_meant(text))
    choices.push_back(capability.short_text());
  return choices.size() < 2 ? "" : concat(". That name may mean ", join(choices, " or "));
}

}  // namespace cudnn_shim
