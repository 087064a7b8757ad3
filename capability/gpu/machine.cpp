#include "capability/gpu/machine.h"

#include <filesystem>
#include <set>

#include "capability/search/loading.h"
#include "support/text.h"
#include "symbols/driver.h"

namespace cudnn_shim {
namespace {

std::string explain(int result, const std::string& file) {
  if (result == driver_result::kDriverMismatch && is_compat_driver(file))
    return concat(
        file,
        " is an old driver from a compat folder, and hides the host's. `shimcheck run` "
        "passes it by if the host's is there too; a container gets that from --gpus all or --nv");
  switch (result) {
    case DriverReport::kNoLibrary:
      return "no NVIDIA driver: libcuda.so.1 cannot be loaded. Install the driver, or start the "
             "container with access to the GPU";
    case driver_result::kSuccess:
    case driver_result::kNoDevice:
      return "the driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case driver_result::kStubLibrary:
      return "libcuda.so.1 is the toolkit's stub, not a driver. Take the stubs folder off "
             "LD_LIBRARY_PATH";
    case driver_result::kDriverMismatch:
      return "libcuda.so.1 does not match the kernel's NVIDIA driver. Reboot, or reinstall the "
             "driver";
    case driver_result::kCompatibilityNotSupported:
      return "this GPU cannot use the forward-compatibility driver. Take the toolkit's compat "
             "folder off the library path";
    case driver_result::kNotInitialized:
      return "the driver cannot start, as happens in a child forked after its parent used the GPU. "
             "Fork before the first GPU call";
    default:
      return concat("the driver failed with CUDA error ", result, ". Check that nvidia-smi works");
  }
}

}  // namespace

std::vector<int> Machine::one_of_each_kind() const {
  std::vector<int> indices;
  std::set<Version> seen;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (seen.insert(gpus[i].capability).second) indices.push_back(static_cast<int>(i));
  }
  return indices;
}

std::string Machine::text() const {
  std::vector<std::string> capabilities;
  for (const int gpu : one_of_each_kind())
    capabilities.push_back(gpus[gpu].capability.short_text());
  return concat(gpus.empty() ? "no GPU" : "compute capability " + join(capabilities, " and "),
                driver ? ", driver for CUDA " + driver->short_text() : "");
}

bool is_compat_driver(const std::string& file) {
  std::error_code error;
  return concat(file, std::filesystem::canonical(file, error)).find("/compat/") !=
         std::string::npos;
}

Machine describe_machine(const DriverReport& report) {
  Machine machine;
  if (report.cuda_version > 0) machine.driver = Version::from_cuda_number(report.cuda_version);
  for (int i = 0; i < report.device_count && report.result == driver_result::kSuccess; ++i) {
    const DriverReport::Device& device = report.devices[i];
    machine.gpus.push_back({device.name,
                            {device.major, device.minor},
                            device.multiprocessors,
                            device.clock_khz / 1000});
  }
  if (machine.gpus.empty()) machine.problem = explain(report.result, report.file);
  return machine;
}

Machine probe_machine() { return describe_machine(query_driver(load_driver())); }

std::optional<Version> version_of_driver() {
  int number = 0;
  if (void* library = load_driver()) Driver(library).cuDriverGetVersion(&number);
  return number > 0 ? std::optional(Version::from_cuda_number(number)) : std::nullopt;
}

Version system_glibc() {
  // Not linked, so that a preload which poses as another release is believed whatever its versions.
  const auto version =
      reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
  // A distribution may add to it, as in "2.38.9000".
  const std::vector<std::string> numbers = split(version(), ".-");
  return Version::parse(concat(numbers.at(0), ".", numbers.at(1))).value_or(Version());
}

bool has_slow_half_arithmetic(Version capability) {
  return capability == Version{6, 1} || capability < Version{5, 3};
}

}  // namespace cudnn_shim
