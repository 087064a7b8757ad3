#include "shim/entry/entry.h"

#include <tuple>

namespace cudnn_shim {

Status status_of_exception(const std::exception& exception) noexcept {
  if (const auto* failure = dynamic_cast<const Failure*>(&exception)) return failure->status;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) return Status::kAllocFailed;
  try {
    log::say(log::Level::kError, "internal error: ", exception.what(), ". Please report it");
  } catch (const std::bad_alloc&) {
    return Status::kAllocFailed;
  }
  return Status::kInternalError;
}

void* forward_engine_hook(const char* name, const std::array<void*, 6>& registers) noexcept {
  using Hook = void* (*)(void*, void*, void*, void*, void*, void*);
  try {
    const Backend* backend = current_backend();
    void* hook = backend != nullptr ? backend->find(name) : nullptr;
    return hook != nullptr ? std::apply(reinterpret_cast<Hook>(hook), registers) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace cudnn_shim
