#include "shim/jit/placeholder_code.h"

#include <memory>

#include "code/embedded_code.h"
#include "support/text.h"

namespace cudnn_shim::jit {
namespace {

// That of a Hopper has under 4 KiB.
constexpr size_t kMostPatternBytes = 12U << 10U;
constexpr int kPatternsNumber = 0;

// All are equally long, so that one can be written over another.
std::string mark_of(int number) {
  return concat("cudnn_shim_placeholder_", 1'000'000'000 + number);
}

std::string kernel_named(const std::string& mark) {
  return concat(".visible .entry ", mark, "() { ret; }\n");
}

// Empty if it fails.
std::string cubin_of(const std::string& ptx, const Driver& driver) {
  constexpr int kPtxInput = 1;
  void* link = nullptr;
  if (driver.cuLinkCreate_v2(0, nullptr, nullptr, &link) != 0) return {};
  const std::unique_ptr<void, int (*)(void*)> owner(link, driver.cuLinkDestroy);
  char* cubin = nullptr;
  size_t size = 0;
  if (driver.cuLinkAddData_v2(link, kPtxInput, ptx.c_str(), ptx.size() + 1, "", 0, nullptr,
                              nullptr) != 0 ||
      driver.cuLinkComplete(link, &cubin, &size) != 0)
    return {};
  return {cubin, size};
}

bool loads_with_its_mark(const PlaceholderCode& code, const Driver& driver) {
  void* module = nullptr;
  if (driver.cuModuleLoadData(&module, code.module()) != 0) return false;
  const std::unique_ptr<void, int (*)(void*)> owner(module, driver.cuModuleUnload);
  void* kernel = nullptr;
  return driver.cuModuleGetFunction(&kernel, module, code.mark()) == 0;
}

}  // namespace

std::optional<std::string> PlaceholderCode::compile_pattern(const Driver& driver,
                                                            Version capability) {
  const std::string cubin = cubin_of(text_of_ptx(kernel_named(mark_of(kPatternsNumber))), driver);
  const std::string pattern = image_of_cubin(cubin, capability);
  if (cubin.empty() || pattern.size() > kMostPatternBytes) return std::nullopt;
  PlaceholderCode trial(kPatternsNumber + 1);
  trial.add_machine_code(pattern);
  return loads_with_its_mark(trial, driver) ? std::optional(pattern) : std::nullopt;
}

PlaceholderCode::PlaceholderCode(int number)
    : mark_(mark_of(number)), module_(module_of_ptx(kernel_named(mark_))) {
  module_.reserve(module_.size() + kMostPatternBytes);
}

void PlaceholderCode::add_machine_code(std::string pattern) {
  const std::string old_mark = mark_of(kPatternsNumber);
  for (size_t at = 0; (at = pattern.find(old_mark, at)) != std::string::npos; at += mark_.size())
    pattern.replace(at, mark_.size(), mark_);
  append_image(module_, pattern);
}

}  // namespace cudnn_shim::jit
