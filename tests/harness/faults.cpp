#include "tests/harness/faults.h"

#include <deque>
#include <unordered_set>
#include <utility>

#include "shim/core/process/rebinding.h"
#include "symbols/cudart/ptx_binary.h"
#include "symbols/driver.h"
#include "tests/harness/child.h"
#include "tests/harness/willing_backend.h"

namespace cudnn_shim::test::faults {
namespace {

long passes_left = -1;
Kind failed = kNone;
std::string_view failed_name;
long backend_objects = 0;
long driver_objects = 0;
std::unordered_set<void*> heap_blocks;

bool is_due(Kind kind, std::string_view name = {}) {
  if (passes_left < 0) return false;
  if (passes_left-- > 0) return false;
  failed = kind;
  failed_name = name;
  return true;
}

void* counted_malloc(size_t bytes) {
  return is_due(kAllocation, "malloc") ? nullptr : *heap_blocks.insert(std::malloc(bytes)).first;
}

void counted_free(void* block) {
  heap_blocks.erase(block);
  std::free(block);
}

bool name_has_any(std::string_view name, std::initializer_list<std::string_view> pieces) {
  return std::any_of(pieces.begin(), pieces.end(), [name](std::string_view piece) {
    return name.find(piece) != std::string_view::npos;
  });
}

// No function of the driver takes more.
using Word = std::uintptr_t;
using DriverFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                               double, double);

struct Intercepted {
  std::string name;
  DriverFunction real;
};

std::deque<Intercepted> intercepted;

void* intercept(std::string name, void* real);

// The runtime loads modules, and keeps its state, through tables that have no names.
void intercept_table(void* const** table, unsigned char identifier) {
  constexpr std::size_t kLongest = 8;
  static std::deque<std::array<void*, kLongest>> copies;
  auto& copy = copies.emplace_back();
  std::copy_n(*table, kLongest, copy.begin());
  if (identifier == 0x6B) copy[6] = intercept("the table's cuModuleLoad", copy[6]);
  if (identifier == 0xC6) copy[0] = intercept("the table's store", copy[0]);
  *table = copy.data();
}

template <std::size_t kIndex>
int call_intercepted(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j,
                     Word k, double x, double y) {
  const auto& [name, real] = intercepted[kIndex];
  // The driver's error is this question's way to say yes.
  const bool fails = name != "cuStreamIsCapturing" && is_due(kDriverCall, name);
  // The fake driver takes PTX only inside a fat binary.
  std::optional<cudart::PtxBinary> binary;
  if (name == "cuModuleLoadData")
    b = static_cast<const Word*>(binary.emplace(from_bits<const char*>(b)).wrapper())[1];
  // Asking is all that the shim can do to release an object.
  const bool releases = releases_an_object(name);
  if (fails && !releases) return driver_result::kOutOfMemory;
  const int result = real(a, b, c, d, e, f, g, h, i, j, k, x, y);
  if (result == 0 && releases && a != 0) --driver_objects;
  if (result == 0 && name_has_any(name, {"Alloc", "Create", "ModuleLoad"})) ++driver_objects;
  if (result == 0 && name == "cuGetExportTable")
    intercept_table(from_bits<void* const**>(a), *from_bits<const unsigned char*>(b));
  return fails ? driver_result::kOutOfMemory : result;
}

template <std::size_t... kIndices>
DriverFunction interceptor_at(std::size_t index, std::index_sequence<kIndices...> /*all*/) {
  static constexpr std::array kAll{&call_intercepted<kIndices>...};
  return kAll.at(index);
}

void* intercept(std::string name, void* real) {
  const auto function = reinterpret_cast<DriverFunction>(real);
  auto known = std::find_if(intercepted.begin(), intercepted.end(),
                            [&name](const Intercepted& each) { return each.name == name; });
  if (known == intercepted.end()) known = intercepted.insert(known, {std::move(name), function});
  return reinterpret_cast<void*>(
      interceptor_at(known - intercepted.begin(), std::make_index_sequence<300>()));
}

void* intercepting_dlsym(void* library, const char* name) {
  void* real = dlsym(library, name);
  const bool is_drivers = std::string_view(name).starts_with("cu") && std::isupper(name[2]) != 0;
  return real != nullptr && is_drivers ? intercept(name, real) : real;
}

// The shim has its own operator new, so malloc and free see all of its allocations and no others.
void watch_heap_and_backend(const Path& shim, int failure_status, void* own_dlsym) {
  ASSERT_TRUE(rebind_imports(
      dlopen(shim.c_str(), RTLD_NOW | RTLD_NOLOAD), [own_dlsym](std::string_view name) {
        if (name == "dlsym") return own_dlsym;
        if (name == "malloc") return reinterpret_cast<void*>(&counted_malloc);
        return name == "free" ? reinterpret_cast<void*>(&counted_free) : nullptr;
      }));
  recorder().interceptor = [failure_status](const RecordedCall& call) -> std::optional<int> {
    const std::string_view name = row_of(call.id).name;
    // These return a value in place of a status.
    if (name.starts_with("cusparseGetMat")) return std::nullopt;
    if (destroys_an_object(call.id)) --backend_objects;
    if (is_due(kBackendCall, name)) return failure_status;
    if (creates_an_object(call.id)) ++backend_objects;
    return std::nullopt;
  };
}

}  // namespace

void watch(const Path& shim, int failure_status) {
  watch_heap_and_backend(shim, failure_status, nullptr);
  reinterpret_cast<void (*)(bool (*)())>(
      dlsym(dlopen(kDriverSoname, RTLD_NOW | RTLD_NOLOAD), "fake_cuda_fail_when"))(
      [] { return is_due(kDriverCall); });
}

// 2 is a failure in every library.
void watch_with_driver(const Path& shim) {
  watch_heap_and_backend(shim, 2, reinterpret_cast<void*>(&intercepting_dlsym));
}

long step_in(const char* variable, long usual) {
  const std::string step = Environment::current().get(variable);
  return step.empty() ? usual : std::stol(step);
}

std::string_view failed_function() { return failed_name; }

bool releases_an_object(std::string_view function) {
  return name_has_any(function, {"Destroy", "destroy", "Free", "Unload"});
}

void arm(long passes) { passes_left = passes; }

Kind disarm() {
  passes_left = -1;
  return std::exchange(failed, kNone);
}

Holdings holdings() {
  return {static_cast<long>(heap_blocks.size()), backend_objects, fake_device_allocations(),
          driver_objects};
}

}  // namespace cudnn_shim::test::faults
