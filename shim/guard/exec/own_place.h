// Where this library lies, as the loader was told it. That may be asked before its constructor ran.
#pragma once

#include <dlfcn.h>

#include <string_view>

namespace cudnn_shim::preload {

inline const char* own_path() {
  static constinit const char* path = nullptr;
  if (Dl_info info{}; path == nullptr && dladdr(&path, &info) != 0) path = info.dli_fname;
  return path;
}

inline constexpr std::string_view kWayToShimcheck = "../../bin/shimcheck";

// With its last slash.
inline std::string_view own_folder() {
  return {own_path(), std::string_view(own_path()).rfind('/') + 1};
}

}  // namespace cudnn_shim::preload
