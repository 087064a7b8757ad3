#include "support/values.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include "support/text.h"

namespace cudnn_shim {
namespace {

// Each branch of the driver, and the CUDA version that it supports.
constexpr std::pair<unsigned, Version> kDriverBranches[] = {
    {384, {9, 0}},  {390, {9, 1}},  {396, {9, 2}},  {410, {10, 0}}, {418, {10, 1}}, {430, {10, 1}},
    {440, {10, 2}}, {450, {11, 0}}, {455, {11, 1}}, {460, {11, 2}}, {465, {11, 3}}, {470, {11, 4}},
    {495, {11, 5}}, {510, {11, 6}}, {515, {11, 7}}, {520, {11, 8}}, {525, {12, 0}}, {530, {12, 1}},
    {535, {12, 2}}, {545, {12, 3}}, {550, {12, 4}}, {555, {12, 5}}, {560, {12, 6}}, {565, {12, 7}},
    {570, {12, 8}}, {575, {12, 9}}, {580, {13, 0}}, {590, {13, 1}}};

std::optional<unsigned> whole_number(std::string_view text) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::string unquoted(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  const std::string_view bare = trim(text);
  const bool is_quoted = bare.size() >= 2 && bare.front() == bare.back() &&
                         (bare.front() == '"' || bare.front() == '\'');
  return std::string(is_quoted ? bare.substr(1, bare.size() - 2) : text);
}

std::optional<int> group_of_word(std::string_view text,
                                 std::initializer_list<std::string_view> groups) {
  const std::string lower = to_lower(trim(text));
  const std::string word = lower.starts_with('-') ? lower : join(split(lower, "-_ "), "");
  int index = 0;
  for (const std::string_view group : groups) {
    const std::vector<std::string> words = split(group, " ");
    if (std::find(words.begin(), words.end(), word) != words.end()) return index;
    ++index;
  }
  return std::nullopt;
}

std::optional<std::size_t> parse_memory(std::string_view text) {
  constexpr std::size_t kMostDecimals = 3;
  text = trim(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::size_t point = std::min(number.find('.'), number.size());
  std::string decimals(number.substr(std::min(point + 1, number.size())));
  if (decimals.size() > kMostDecimals) return std::nullopt;
  const bool has_unit = number.size() < text.size();
  // "1.024" may be a thousand and twenty-four.
  if (decimals.size() == kMostDecimals && !has_unit) return std::nullopt;
  decimals.resize(kMostDecimals, '0');
  const auto whole = whole_number(concat("0", number.substr(0, point)));
  const auto thousandths = whole_number(decimals);
  const auto unit = group_of_word(has_unit ? text.substr(number.size()) : "m",
                                  {"k kb ki kib", "m mb mi mib", "g gb gi gib", "t tb ti tib"});
  if (!whole || !thousandths || !unit) return std::nullopt;
  const std::size_t each = std::size_t{1024} << (10U * static_cast<unsigned>(*unit));
  if (*whole >= SIZE_MAX / each) return std::nullopt;
  const std::size_t bytes = *whole * each + *thousandths * each / 1000;
  return bytes >= std::size_t{1} << 20U ? std::optional(bytes) : std::nullopt;
}

std::string dotted_release(std::string_view text) {
  text = trim(text);
  if (text.starts_with('v') || text.starts_with('V')) text.remove_prefix(1);
  if (const std::size_t last = text.rfind('.');
      std::count(text.begin(), text.end(), '.') == 3 && whole_number(text.substr(last + 1)))
    text = text.substr(0, last);
  return Version::parse(text) ? std::string(text) : "";
}

// The major version counts in thousands up to 8, and in ten thousands from 9 on.
std::string dotted_or_numbered_release(std::string_view text) {
  const unsigned number = whole_number(trim(text)).value_or(0);
  const unsigned step = number >= 90000 ? 10000 : number >= 2000 && number < 9000 ? 1000 : 0;
  return dotted_release(step == 0
                            ? std::string(text)
                            : concat(number / step, ".", number % step / 100, ".", number % 100));
}

std::optional<Version> parse_driver(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view rest = lower;
  for (const std::string_view prefix : {"cuda", "-", "r"}) {
    if (rest.starts_with(prefix)) rest = trim(rest.substr(prefix.size()));
  }
  if (const unsigned number = whole_number(rest).value_or(0); number >= 1000 && number % 10 == 0)
    return Version::parse_pair(concat(number / 1000, ".", number % 1000 / 10));
  const auto version = Version::parse(dotted_release(rest));
  if (!version) return std::nullopt;
  for (const auto& [branch, supported] : kDriverBranches) {
    if (std::cmp_equal(branch, version->major)) return supported;
  }
  return Version::parse_pair(version->short_text());
}

}  // namespace cudnn_shim
