// Calls the functions of an accessory's stand-in, as a redirected copy does.
#pragma once

#include <dlfcn.h>

#include "support/text.h"
#include "symbols/accessories.h"
#include "tests/harness/files.h"

namespace cudnn_shim::test {

class StandIn {
 public:
  explicit StandIn(const char* file, std::vector<std::string_view> names_in_copy = {})
      : names_(std::move(names_in_copy)) {
    void* library = dlopen(hook_file(file).c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    look_up_ = reinterpret_cast<StandInLookUp>(dlsym(library, kStandInLookUp));
  }

  // The arguments must have the very types of the real prototype.
  template <class... Arguments>
  int operator()(const std::string& name, Arguments... arguments) const {
    void* function = look_up_(name.c_str(), names_);
    if (function == nullptr) throw std::runtime_error(concat("the stand-in lacks ", name));
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

 private:
  std::vector<std::string_view> names_;
  StandInLookUp look_up_;
};

}  // namespace cudnn_shim::test
