#include "shim/jit/held_module.h"

#include <cxxabi.h>

#include <memory>

#include "capability/search/process.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"

namespace cudnn_shim::jit {
namespace {

// Under the ForkSafeLock.
using KernelsByFunction = std::unordered_map<void*, HeldKernel*>;
constinit Once<KernelsByFunction> kernels_by_function;

}  // namespace

std::string readable(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string name = plain != nullptr ? plain.get() : symbol;
  constexpr size_t kLongest = 160;
  return name.size() <= kLongest ? name : name.substr(0, kLongest) + "...";
}

HeldModule::HeldModule(const void* wrapper) : wrapper_(wrapper) {
  kernels_by_function.get([] { return KernelsByFunction(); });
}

HeldModule::~HeldModule() {
  const ForkSafeLock lock;
  KernelsByFunction& known = *kernels_by_function.peek();
  // Another kernel may have been loaded at that address by now.
  for (const auto& [name, kernel] : kernels_) {
    if (const auto found = known.find(kernel.function);
        found != known.end() && found->second == &kernel)
      known.erase(found);
  }
}

void* HeldModule::note_loaded(HeldKernel& kernel, void* function) {
  const ForkSafeLock lock;
  (*kernels_by_function.peek())[function] = &kernel;
  return kernel.function = function;
}

const HeldKernel* HeldModule::kernel_behind(void* function) {
  const KernelsByFunction* known = kernels_by_function.peek();
  const ForkSafeLock lock;
  return known != nullptr && known->contains(function) ? known->at(function)->handed_out.load()
                                                       : nullptr;
}

Path HeldModule::file() const { return file_containing(wrapper_); }

HeldKernel& HeldModule::kernel(const char* name) {
  const std::lock_guard lock(mutex_);
  auto& [own_name, kernel] = *kernels_.try_emplace(name, *this).first;
  kernel.name = own_name.c_str();
  return kernel;
}

}  // namespace cudnn_shim::jit
