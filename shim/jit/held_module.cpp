#include "shim/jit/held_module.h"

#include <cxxabi.h>

#include <memory>

#include "capability/search/process.h"

namespace cudnn_shim::jit {

std::string readable(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string name = plain != nullptr ? plain.get() : symbol;
  constexpr size_t kLongest = 160;
  return name.size() <= kLongest ? name : name.substr(0, kLongest) + "...";
}

Path HeldModule::file() const { return file_containing(wrapper_); }

HeldKernel& HeldModule::kernel(const char* name) {
  const std::lock_guard lock(mutex_);
  auto& [own_name, kernel] = *kernels_.try_emplace(name, *this).first;
  kernel.name = own_name.c_str();
  return kernel;
}

}  // namespace cudnn_shim::jit
