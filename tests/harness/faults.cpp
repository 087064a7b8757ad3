#include "tests/harness/faults.h"

#include <unordered_set>
#include <utility>

#include "shim/core/process/rebinding.h"
#include "symbols/driver.h"
#include "tests/harness/child.h"
#include "tests/harness/willing_backend.h"

namespace cudnn_shim::test::faults {
namespace {

long passes_left = -1;
Kind failed = kNone;
long backend_objects = 0;
std::unordered_set<void*> heap_blocks;

bool is_due(Kind kind) {
  if (passes_left < 0) return false;
  if (passes_left-- > 0) return false;
  failed = kind;
  return true;
}

void* counted_malloc(size_t bytes) {
  return is_due(kAllocation) ? nullptr : *heap_blocks.insert(std::malloc(bytes)).first;
}

void counted_free(void* block) {
  heap_blocks.erase(block);
  std::free(block);
}

}  // namespace

void watch(const Path& shim, int failure_status) {
  // The shim has its own operator new, so these two see all of its allocations and no others.
  ASSERT_TRUE(
      rebind_imports(dlopen(shim.c_str(), RTLD_NOW | RTLD_NOLOAD), [](std::string_view name) {
        if (name == "malloc") return reinterpret_cast<void*>(&counted_malloc);
        return name == "free" ? reinterpret_cast<void*>(&counted_free) : nullptr;
      }));
  reinterpret_cast<void (*)(bool (*)())>(
      dlsym(dlopen(kDriverSoname, RTLD_NOW | RTLD_NOLOAD), "fake_cuda_fail_when"))(
      [] { return is_due(kDriverCall); });
  recorder().interceptor = [failure_status](const RecordedCall& call) -> std::optional<int> {
    // Asking is all that the shim can do to release an object.
    if (destroys_an_object(call.id)) --backend_objects;
    if (is_due(kBackendCall)) return failure_status;
    if (creates_an_object(call.id)) ++backend_objects;
    return std::nullopt;
  };
}

void arm(long passes) { passes_left = passes; }

Kind disarm() {
  passes_left = -1;
  return std::exchange(failed, kNone);
}

Holdings holdings() {
  return {static_cast<long>(heap_blocks.size()), backend_objects, fake_device_allocations()};
}

}  // namespace cudnn_shim::test::faults
