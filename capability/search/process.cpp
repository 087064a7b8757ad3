#include "capability/search/process.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "support/program.h"
#include "symbols/catalogue.h"

namespace cudnn_shim {
namespace {

// The host may have changed its directory since, but the loader noted the folder.
Path file_of(const link_map& object) {
  std::error_code error;
  const Path name = object.l_name;
  if (name.empty()) return own_program();
  std::array<char, PATH_MAX> folder{};
  if (name.is_absolute() || !name.has_parent_path() ||
      dlinfo(const_cast<link_map*>(&object), RTLD_DI_ORIGIN, folder.data()) != 0)
    return std::filesystem::absolute(name, error);
  return folder.data() / name.filename();
}

// Calls back under the loader's lock, once, so that the list stays as it is.
template <class Body>
int with_steady_list(Body body) {
  return dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* given) { return (*static_cast<Body*>(given))(); },
      &body);
}

// It also goes through the object's symbols, which takes half a millisecond in a framework.
const link_map* object_by_loader(const void* address) {
  Dl_info info{};
  void* object = nullptr;
  return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(object)
                                                                : nullptr;
}

const link_map* own_object() { return object_by_loader(reinterpret_cast<const void*>(&file_of)); }

}  // namespace

const link_map* object_containing(const void* address) {
  struct Search {
    std::uintptr_t address;
    const link_map* object;
  } search{reinterpret_cast<std::uintptr_t>(address), own_object()};
  const auto finds = [](dl_phdr_info* each, std::size_t /*size*/, void* given) {
    auto& [wanted, object] = *static_cast<Search*>(given);
    if (std::none_of(each->dlpi_phdr, each->dlpi_phdr + each->dlpi_phnum,
                     [place = wanted - each->dlpi_addr](const Elf64_Phdr& segment) {
                       return segment.p_type == PT_LOAD &&
                              place - segment.p_vaddr < segment.p_memsz;
                     }))
      return 0;
    while (object->l_prev != nullptr) object = object->l_prev;
    while (object != nullptr && object->l_name != each->dlpi_name) object = object->l_next;
    return 1;
  };
  // Only the loader sees other namespaces.
  return dl_iterate_phdr(finds, &search) != 0 && search.object != nullptr
             ? search.object
             : object_by_loader(address);
}

Path Process::loaded_as(const std::string& soname) const {
  for (const Path& object : loaded) {
    const std::string_view path = object.native();
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (name.starts_with(soname) && (name.size() == soname.size() || name[soname.size()] == '.')) {
      // libcublas.so.10.0 is not a release of libcublas.so.10.
      const auto wanted = parse_library_name(soname);
      const auto found = wanted ? parse_library_name(name) : std::nullopt;
      if (!found || found->generation == wanted->generation) return object;
    }
  }
  return {};
}

Path file_containing(const void* address) {
  const link_map* object = object_containing(address);
  return object != nullptr ? file_of(*object) : Path();
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  const link_map* object = own_object();
  // Nothing may be thrown through the loader.
  const int outcome = with_steady_list([&] {
    try {
      while (object->l_prev != nullptr) object = object->l_prev;
      for (; object != nullptr; object = object->l_next) {
        if (object->l_prev == nullptr || std::strchr(object->l_name, '/') != nullptr)
          objects.push_back({file_of(*object), object});
      }
      return 1;
    } catch (const std::bad_alloc&) {
      return -1;
    }
  });
  if (outcome < 0) throw std::bad_alloc();
  return objects;
}

bool is_loaded_now(std::string_view soname) {
  const auto answers = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    const std::string_view path = object->dlpi_name != nullptr ? object->dlpi_name : "";
    return int{path.substr(path.rfind('/') + 1) == *static_cast<std::string_view*>(wanted)};
  };
  return dl_iterate_phdr(answers, &soname) != 0;
}

Process this_process() {
  Process process;
  process.environment = Environment::current();
  process.executable = own_program();
  process.shim = file_containing(reinterpret_cast<const void*>(&file_of));
  if (const auto name = getauxval(AT_EXECFN); name != 0 && getauxval(AT_SECURE) == 0)
    process.started_as = Path(process.environment.get("PWD")) / reinterpret_cast<const char*>(name);
  for (LoadedObject& object : loaded_objects()) {
    if (*object.map->l_name != '\0') process.loaded.push_back(std::move(object.file));
  }
  return process;
}

}  // namespace cudnn_shim
