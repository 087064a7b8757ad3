#include "shimcheck/compilers/xla.h"

#include <algorithm>

#include "capability/search/library_search.h"
#include "capability/search/tools.h"
#include "shimcheck/compilers/installed.h"
#include "shimcheck/programs.h"
#include "shimcheck/run/links.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr const char* kLibdevice = "nvvm/libdevice/libdevice.10.bc";
constexpr std::string_view kFlag = "--xla_gpu_cuda_data_dir=";

bool is_tensorflow_before(const XlaHost& host, Version release) {
  return host.name != "jaxlib" && host.release < release;
}

// Later releases end the process if they find XLA's flags in TensorFlow's variable.
const char* variable_of(const XlaHost& host) {
  return is_tensorflow_before(host, {1, 13}) ? "TF_XLA_FLAGS" : "XLA_FLAGS";
}

std::vector<Path> package_folders_of(const Process& process) {
  std::vector<Path> folders = absolute_entries(process.environment.get("PYTHONPATH"));
  for (const Path& prefix : {process.started_as.parent_path().parent_path(),
                             Path(process.environment.get("HOME")) / ".local",
                             process.executable.parent_path().parent_path(),
                             process.executable.parent_path().parent_path() / "local"}) {
    for (const char* lib : {"lib", "lib64"}) {
      for (const std::string& python :
           names_in(prefix / lib, process.executable.filename().native().substr(0, 10))) {
        for (const char* name : {"site-packages", "dist-packages"})
          folders.push_back(prefix / lib / python / name);
      }
    }
    // A virtual environment sees no other packages.
    if (std::error_code error;
        exists(prefix / "pyvenv.cfg", error) &&
        start_of_text(prefix / "pyvenv.cfg").find("site-packages = true") == std::string::npos)
      break;
  }
  return folders;
}

}  // namespace

std::optional<XlaHost> XlaHost::among(const std::vector<Path>& package_folders) {
  constexpr std::string_view kNames[] = {"tensorflow", "tensorflow_gpu", "nvidia_tensorflow",
                                         "tf_nightly", "tf_nightly_gpu", "jaxlib"};
  for (const Path& folder : package_folders) {
    for (const std::string& entry : names_in(folder)) {
      const std::vector<std::string> parts = split(entry, "-.");
      if (!entry.ends_with("-info") || parts.size() < 3 ||
          std::ranges::count(kNames, parts[0]) == 0)
        continue;
      XlaHost host{folder, parts[0],
                   Version::parse(concat(parts[1], ".", parts[2])).value_or(Version())};
      // Until 2.1 the package of the plain name had no GPU code, 1.15 apart.
      const bool is_for_cpu = host.name == "tensorflow" && host.release < Version{2, 1} &&
                              host.release != Version{1, 15};
      if (!is_tensorflow_before(host, {1, 12}) && !is_for_cpu) return host;
    }
  }
  return std::nullopt;
}

bool XlaHost::is_served(const Environment& environment) const {
  const std::string flags = environment.get(variable_of(*this));
  // Any other value is the name of a file with flags.
  const bool is_file = !trim(flags).empty() && !trim(flags).starts_with('-');
  return is_file || flags.find(kFlag) != std::string::npos ||
         (!is_tensorflow_before(*this, {2, 18}) && !tool_below(packages, kLibdevice).empty());
}

Path XlaHost::find_toolkit(const Environment& environment) const {
  const Path prefix = packages.parent_path().parent_path().parent_path();
  for (const Path& assembler : find_tools(kAssembler, environment, {packages, prefix})) {
    std::error_code error;
    Path toolkit = std::filesystem::canonical(assembler, error).parent_path().parent_path();
    if (exists(toolkit / kLibdevice, error)) return toolkit;
  }
  return {};
}

void supply_xla(const Process& process, Environment& environment) {
  if (!is_python(process.executable)) return;
  const std::optional<XlaHost> host = XlaHost::among(package_folders_of(process));
  if (!host || host->is_served(environment)) return;
  Path folder = host->find_toolkit(environment);
  if (folder.empty()) return;
  folder = spelled_for_loader(folder, environment);
  if (is_tensorflow_before(*host, {1, 14})) folder /= Path(kLibdevice).parent_path();
  const char* variable = variable_of(*host);
  environment.set(variable,
                  std::string(trim(concat(environment.get(variable), " ", kFlag, folder))));
}

}  // namespace cudnn_shim::shimcheck
