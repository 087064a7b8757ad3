#include "capability/gpu/driver_report.h"

#include <link.h>

#include <cstring>

#include "symbols/driver.h"

namespace cudnn_shim {
namespace {

int query_device(const Driver& driver, int ordinal, DriverReport::Device& report) {
  int device = 0;
  int result = driver.cuDeviceGet(&device, ordinal);
  if (result == 0)
    result = driver.cuDeviceGetAttribute(&report.major, device_attribute::kCapabilityMajor, device);
  if (result == 0)
    result = driver.cuDeviceGetAttribute(&report.minor, device_attribute::kCapabilityMinor, device);
  driver.cuDeviceGetAttribute(&report.multiprocessors, device_attribute::kMultiprocessors, device);
  driver.cuDeviceGetAttribute(&report.clock_khz, device_attribute::kClockKhz, device);
  driver.cuDeviceGetName(report.name, sizeof(report.name) - 1, device);
  return result;
}

}  // namespace

DriverReport query_driver(void* library) {
  DriverReport report{};
  if (library == nullptr) {
    report.result = DriverReport::kNoLibrary;
    return report;
  }
  const Driver driver(library);
  if (link_map* object = nullptr; dlinfo(library, RTLD_DI_LINKMAP, &object) == 0)
    std::strncpy(report.file, object->l_name, sizeof(report.file) - 1);
  driver.cuDriverGetVersion(&report.cuda_version);
  report.result = driver.cuInit(0);
  if (report.result == 0) report.result = driver.cuDeviceGetCount(&report.device_count);
  if (report.device_count > DriverReport::kMostGpus) report.device_count = DriverReport::kMostGpus;
  for (int i = 0; i < report.device_count && report.result == 0; ++i) {
    report.result = query_device(driver, i, report.devices[i]);
  }
  return report;
}

}  // namespace cudnn_shim
