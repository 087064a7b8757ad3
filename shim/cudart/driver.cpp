#include "shim/cudart/driver.h"

#include "capability/gpu/module_loading.h"
#include "capability/search/loading.h"
#include "support/once.h"

namespace cudnn_shim::cudart {
namespace {

using DeferringLoader = int (*)(Module* module, const void* wrapper);

struct BothApis {
  DriverApi plain;
  DriverApi twins;
  DeferringLoader deferring_loader;
};

struct Started {
  const BothApis& apis;
  const ContextStorage* storage = nullptr;
  const ModuleLoaders* loaders = nullptr;
  int devices = 0;
};

constinit Once<const BothApis> the_apis;
constinit Once<const Started> the_start;

template <class Function>
Function find_in(void* library, const char* name, Function otherwise = nullptr) {
  if (void* found = dlsym(library, name)) return reinterpret_cast<Function>(found);
  dlerror();  // the host must not read our failure as its own
  return otherwise;
}

template <class Table>
const Table* exported_table(const DriverApi& api) {
  const void* table = nullptr;
  require(api.cuGetExportTable(&table, Table::kIdentifier) == 0, Status::kInsufficientDriver);
  return static_cast<const Table*>(table);
}

Started start() {
  require(installed_driver() != nullptr, Status::kInsufficientDriver);
  Started started{*the_apis.peek()};
  const DriverApi& api = started.apis.plain;
  const int result = api.cuInit(0);
  require(result != driver_result::kStubLibrary, Status::kInsufficientDriver);
  checked(result);
  checked(api.cuDeviceGetCount(&started.devices));
  started.storage = exported_table<ContextStorage>(api);
  started.loaders = exported_table<ModuleLoaders>(api);
  require(started.loaders->bytes >= sizeof(ModuleLoaders), Status::kInsufficientDriver);
  return started;
}

}  // namespace

DriverApi::DriverApi(void* library, bool binds_twins) {
  const auto pick = [binds_twins](const char* plain, const char* twin) {
    return binds_twins ? twin : plain;
  };
#define CUDART_BIND(name, twin, ...) \
  name = find_in<decltype(name)>(library, pick(#name, #name #twin), Driver::missing);
  CUDART_DRIVER_FUNCTIONS(CUDART_BIND)
#undef CUDART_BIND
}

const DriverApi* installed_driver() {
  if (const BothApis* known = the_apis.peek()) return &known->plain;
  void* library = load_driver();
  if (library == nullptr) return nullptr;
  return &the_apis
              .get([library] {
                return BothApis{{library, false},
                                {library, true},
                                find_in<DeferringLoader>(library, kDeferringLoader)};
              })
              .plain;
}

const DriverApi& driver() {
  const BothApis& apis = the_start.get(start).apis;
  return has_own_default_stream ? apis.twins : apis.plain;
}

const ContextStorage& context_storage() { return *the_start.get(start).storage; }

Context primary_handle(int device) {
  Context context = nullptr;
  checked(the_start.get(start).loaders->primary_context(&context, valid_device(device)));
  return context;
}

int load_module(Module* module, const void* wrapper) {
  const Started& started = the_start.get(start);
  const DeferringLoader defer = started.apis.deferring_loader;
  return defer != nullptr ? defer(module, wrapper)
                          : started.loaders->load(module, wrapper, nullptr, nullptr, 0);
}

int device_count() { return the_start.get(start).devices; }

int valid_device(int device) {
  require(device < device_count() && device >= 0, Status::kInvalidDevice);
  return device;
}

int attribute_of(int device, int attribute) {
  int value = 0;
  checked(driver().cuDeviceGetAttribute(&value, attribute, device));
  return value;
}

}  // namespace cudnn_shim::cudart
