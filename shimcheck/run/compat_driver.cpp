#include "shimcheck/run/compat_driver.h"

#include "shimcheck/child.h"
#include "shimcheck/run/links.h"
#include "support/text.h"
#include "symbols/driver.h"

namespace cudnn_shim::shimcheck {
namespace {

bool starts(const Path& driver) {
  Child child([&driver](const Child::Report& report) {
    report(concat(query_driver(dlopen(driver.c_str(), RTLD_NOW)).result));
  });
  return child.next_line(std::chrono::minutes(2)) == "0";
}

Path driver_of_host(const LibrarySearch& search) {
  std::vector<Path> folders = search.library_path();
  for (const auto& more : {search.cached_folders_holding(kDriverSoname), search.system_folders()})
    folders.insert(folders.end(), more.begin(), more.end());
  for (const Path& folder : folders) {
    Path driver = find_in_folders(kDriverSoname, {folder});
    if (!driver.empty() && !is_compat_driver(driver) && starts(driver)) return driver;
  }
  return {};
}

}  // namespace

Path way_past_compat_driver(const LibrarySearch& search, const Environment& environment) {
  const Path compat = search.find(kDriverSoname, {});
  if (!is_compat_driver(compat) || starts(compat)) return {};
  const Path driver = driver_of_host(search);
  if (driver.empty()) return {};
  dlopen(driver.c_str(), RTLD_NOW);
  // The driver opens its compilers by name, and the compat folder has those too.
  const Path name = concat("driver-", fnv_hash(driver.native()));
  Path link;
  for (const std::string& file : names_in(canonical(compat).parent_path(), "lib")) {
    if (const Path own = find_in_folders(file, {driver.parent_path()}); !own.empty())
      link = make_link(own, name / file, environment);
  }
  return link.parent_path();
}

}  // namespace cudnn_shim::shimcheck
