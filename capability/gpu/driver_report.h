// The driver's own account of the machine, as plain data that can cross a pipe.
#pragma once

namespace cudnn_shim {

struct DriverReport {
  static constexpr int kMostGpus = 64;
  static constexpr int kNoLibrary = -1;

  struct Device {
    char name[96];
    int major;
    int minor;
    int multiprocessors;
    int clock_khz;
  };

  int result;      // a driver result, or kNoLibrary
  char file[256];  // the driver's; a longer name is cut
  int cuda_version;
  int device_count;
  Device devices[kMostGpus];
};

// Takes the opened driver, or null, and calls cuInit. It needs no static constructor to have run,
// for the sake of the probe helper.
DriverReport query_driver(void* library);

}  // namespace cudnn_shim
