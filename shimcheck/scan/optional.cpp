#include "shimcheck/scan/optional.h"

#include <algorithm>
#include <cstring>

#include "capability/search/python_package.h"
#include "support/text.h"
#include "symbols/packages.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr std::string_view kWordsBeforeVariants[] = {"cu", "cuda", "sm", "cc", "cpython", ".so"};

std::vector<std::string> missing_from(const Needs& needs) {
  std::vector<std::string> missing;
  for (const Link& link : needs.links) {
    if (link.file.empty()) missing.push_back(link.soname);
  }
  return missing;
}

bool can_be_supplied(const std::string& soname, const Survey& survey) {
  const auto name = parse_library_name(soname);
  static const std::vector<RealPackage> packages = real_packages();
  return (name && name->generation.has_shim()) || survey.libraries().contains(soname) ||
         std::any_of(packages.begin(), packages.end(), [&](const RealPackage& package) {
           return package.soname ==
                  (name && !name->is_renamed ? name->generation.soname() : soname);
         });
}

// Empty if all that it lacks can be supplied.
std::string lasting_lack(const Needs& needs, const Survey& survey) {
  for (const std::string& soname : missing_from(needs)) {
    if (!can_be_supplied(soname, survey)) return soname;
  }
  return {};
}

// The one that lacks the least is taken to be chosen, and of equals the latest.
bool is_better_variant(const Needs& other, const Needs& own) {
  const std::size_t others = missing_from(other).size();
  const std::size_t owns = missing_from(own).size();
  return others < owns ||
         (others == owns && strverscmp(other.binary->path.c_str(), own.binary->path.c_str()) > 0);
}

}  // namespace

std::string variant_key(const Binary& binary) {
  if (binary.is_program) return binary.path;
  std::string key = binary.path.parent_path() / "";
  bool is_in_number = false;
  for (const char each : binary.path.filename().string()) {
    const std::string_view before(key.data(), key.find_last_not_of("._-") + 1);
    const auto ends_before = [before](std::string_view word) { return before.ends_with(word); };
    const bool is_digit = each >= '0' && each <= '9';
    is_in_number = is_in_number
                       ? is_digit || each == '.'
                       : is_digit && std::ranges::any_of(kWordsBeforeVariants, ends_before);
    if (!is_in_number) key += each;
  }
  return key;
}

std::vector<SetAside> take_optional(std::vector<Needs>& all, const Survey& survey) {
  std::map<std::string, const Needs*> best_variants;
  std::set<Path> packages_with_sound_files;
  for (const Needs& needs : all) {
    const Needs*& best = best_variants[variant_key(*needs.binary)];
    if (best == nullptr || is_better_variant(needs, *best)) best = &needs;
    if (lasting_lack(needs, survey).empty())
      packages_with_sound_files.insert(package_around(needs.binary->path));
  }
  std::vector<SetAside> optional;
  std::set<const Binary*> taken;
  for (const Needs& own : all) {
    const Binary& binary = *own.binary;
    const Path package = package_around(binary.path);
    if (missing_from(own).empty() || (binary.is_program && package.empty()) ||
        !survey.linkers_of(binary.linkage.soname).empty())
      continue;
    const Needs* best = best_variants[variant_key(binary)];
    const std::string lack = lasting_lack(own, survey);
    if (best == &own && (lack.empty() || !packages_with_sound_files.contains(package))) continue;
    taken.insert(&binary);
    optional.push_back({&binary,
                        best != &own
                            ? concat("needs ", missing_from(own).front(),
                                     ", which is missing. It is taken for an unused variant of ",
                                     best->binary->path.filename())
                            : concat("needs ", lack,
                                     ", which is missing. It is taken for an optional module, and "
                                     "fails if it is used"),
                        best != &own});
  }
  std::erase_if(all, [&taken](const Needs& needs) { return taken.contains(needs.binary); });
  return optional;
}

}  // namespace cudnn_shim::shimcheck
