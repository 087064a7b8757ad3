#include "shim/kernels/machine_code.h"

#include <fstream>

#include "capability/search/process.h"
#include "shim/core/front/host.h"
#include "shim/gpu/driver.h"
#include "shim/gpu/timing.h"
#include "shim/kernels/compiler.h"
#include "shim/kernels/kernels.h"
#include "shim/kernels/nvrtc_search.h"
#include "support/trust.h"

namespace cudnn_shim::kernels {
namespace {

// A cached file is the code and then its hash, so that a damaged one reads as absent.
std::string with_hash(const std::string& code) {
  const std::uint64_t hash = fnv_hash(code);
  return code + std::string(reinterpret_cast<const char*>(&hash), sizeof(hash));
}

bool is_cached_and_trusted(const Path& file) {
  if (access(file.c_str(), R_OK) != 0) return false;
  const std::string objection =
      Trust({.code = this_process().loaded, .named = settings().trust}).objection(file);
  if (!objection.empty())
    log::say_once(log::Level::kWarn, "a cached kernel is compiled anew, because ", objection);
  return objection.empty();
}

}  // namespace

std::string machine_code_of(const Variant& variant, bool is_hopper) {
  constexpr size_t kLargest = 1U << 20U;
  const std::string source = source_of(variant);
  const std::string architecture = architecture_of(current_capability(), is_hopper);
  int driver = 0;
  loaded_driver().cuDriverGetVersion(&driver);
  const Path folder = cache_folder(Environment::current());
  const Path file =
      folder / "kernels" / concat(architecture, "-", driver / 1000, "-", fnv_hash(source));
  std::string code(!folder.empty() && is_cached_and_trusted(file) ? kLargest : 0, '\0');
  code.resize(std::ifstream(file).read(code.data(), std::ssize(code)).gcount());
  if (code.size() > 8 && code == with_hash(code.substr(0, code.size() - 8))) return code;

  const std::vector<Path> compilers = installed_nvrtcs(driver / 1000);
  if (!are_forced() && !compilers.empty()) announce_tuning();
  code = with_hash(compile_with_first_able(compilers, source, architecture));
  if (!folder.empty()) replace_file(file, code);
  return code;
}

}  // namespace cudnn_shim::kernels
