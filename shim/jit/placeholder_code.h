// The module that holds a place. It has one empty kernel, whose name ends in a number.
//
// It starts as PTX, which loads on any GPU. But the driver takes several milliseconds to compile
// even that, and some runtimes load hundreds of modules at their start. So once there is a context,
// one is compiled, and the others get copies of its machine code with their own names.
#pragma once

#include <optional>
#include <string>

#include "symbols/driver.h"
#include "symbols/version.h"

namespace cudnn_shim::jit {

class PlaceholderCode {
 public:
  // An image for the GPU of the current context. Nothing if the driver does not make one, or does
  // not take a copy of it.
  static std::optional<std::string> compile_pattern(const Driver& driver, Version capability);

  explicit PlaceholderCode(int number);
  PlaceholderCode(const PlaceholderCode&) = delete;
  PlaceholderCode& operator=(const PlaceholderCode&) = delete;

  const char* mark() const { return mark_.c_str(); }
  // It never moves, since runtimes keep it.
  const char* module() const { return module_.data(); }

  // Call it once at most. The driver may be reading the module meanwhile.
  void add_machine_code(std::string pattern);

 private:
  std::string mark_;
  std::string module_;
};

}  // namespace cudnn_shim::jit
