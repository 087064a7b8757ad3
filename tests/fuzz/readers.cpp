// libFuzzer's entry point for the readers of files. FUZZ_READER says which one.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "capability/elf/module_kinds.h"
#include "capability/gpu/masking.h"
#include "capability/search/inspected_file.h"
#include "capability/search/library_search.h"
#include "code/ptx/program.h"
#include "lift/refusal.h"
#include "lift/source_kernel.h"
#include "shimcheck/bundle/linking.h"
#include "shimcheck/bundle/manifest.h"
#include "shimcheck/bundle/unlinking.h"
#include "shimcheck/scan/binary.h"
#include "shimcheck/scan/zip.h"
#include "support/record_store.h"
#include "support/settings_file.h"
#include "support/text.h"
#include "tests/lift/written_kernel.h"

namespace cudnn_shim {
namespace {

namespace fs = std::filesystem;

Path written(const Path& name, const std::string& bytes) {
  Path file = std::getenv("FUZZ_SCRATCH") / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

// One refusal must not keep the input from the other readers.
template <class... Readers>
void try_each(Readers... readers) {
  const auto attempt = [](auto reader) {
    try {
      reader();
    } catch (const BadFile&) {
      // The one way in which a reader may fail.
    }
  };
  (attempt(readers), ...);
}

void read_elf(const std::string& bytes) {
  const Path path = written("library.so", bytes);
  try_each([&] { shimcheck::without_our_links(path); }, [&] { shimcheck::is_our_library(path); },
           [&] { shimcheck::is_stripped_copy(path, path); });
  const ElfFile file(path);
  try_each([&] { file.linkage(); }, [&] { file.version_needs(); }, [&] { file.defined_versions(); },
           [&] { file.exported_names(); }, [&] { common_images(file); },
           [&] { kinds_of_module(file); }, [&] { shimcheck::read_binary(path); },
           [&] {
             shimcheck::with_more_links(path, {{"library"}, {"folder"}, "/origin"});
           });
  for (const Library* library : libraries_with_backends()) {
    try_each([&] {
      const InspectedFile inspected(file, path, *library);
      const Release release = library->identify(inspected);
      if (library->opened_by != nullptr) library->opened_by(inspected, release);
    });
  }
}

// The input is the section itself, in the least that passes for an ELF file.
void read_fat_binary(const std::string& bytes) {
  struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2];
    char names[16] = "\0.nv_fatbin";
  } wrapper{};
  std::copy_n(ELFMAG "\2", SELFMAG + 1, wrapper.header.e_ident);
  wrapper.header.e_machine = EM_X86_64;
  wrapper.header.e_shoff = sizeof(Elf64_Ehdr);
  wrapper.header.e_shnum = 2;
  wrapper.sections[0].sh_offset = sizeof(wrapper) - sizeof(wrapper.names);
  wrapper.sections[0].sh_size = sizeof(wrapper.names);
  wrapper.sections[1].sh_name = 1;
  wrapper.sections[1].sh_offset = sizeof(wrapper);
  wrapper.sections[1].sh_size = bytes.size();
  const ElfFile file(written(
      "kernels.so", std::string(reinterpret_cast<char*>(&wrapper), sizeof(wrapper)) + bytes));
  for (const DeviceImage& image : common_images(file)) image.text();
  lowest_safe_mask(read_modules(file), {9, 0});
}

// Whatever is cut from PTX that was understood must be understood too, and hold its kernel.
void read_ptx(const std::string& bytes) {
  std::optional<ptx::Program> program;
  try {
    program.emplace(split(bytes, "\f"));
  } catch (const ptx::NotUnderstood&) {
    return;
  }
  for (ptx::SymbolId id = 0; id < program->symbol_count(); ++id) {
    const std::string name = program->name_of(id);
    if (program->find(name, ptx::Statement::Kind::kKernel) != id) continue;
    std::vector<std::string> objects = program->cut(program->piece_of(id)).objects;
    std::erase(objects, "");
    if (!ptx::Program(objects).find(name, ptx::Statement::Kind::kKernel)) std::abort();
  }
}

void read_manifest(const std::string& bytes) {
  const std::string text = shimcheck::Manifest::parse(bytes).text();
  if (shimcheck::Manifest::parse(text).text() != text) std::abort();
}

// A record may be believed only if it is, to the byte, one that we would write.
void read_record(const std::string& bytes) {
  static const RecordStore store(Path(std::getenv("FUZZ_SCRATCH")) / "records", "a GPU");
  static const Path file = [] {
    store.write("1 2 3", {0, 4, 17});
    const Path folder =
        fs::directory_iterator(Path(std::getenv("FUZZ_SCRATCH")) / "records")->path();
    Path record = fs::directory_iterator(folder)->path();
    fs::copy(record, Path(std::getenv("FUZZ_SCRATCH")) / "record-seed",
             fs::copy_options::skip_existing);
    return record;
  }();
  written(file, bytes);
  const std::vector<int> answer = store.read("1 2 3");
  if (answer.empty()) return;
  store.write("1 2 3", answer);
  if (BinaryFile rewritten(file); rewritten.read_bytes(0, rewritten.size()) != bytes) std::abort();
}

void read_loader_cache(const std::string& bytes) {
  Process process;
  process.root = written("etc/ld.so.cache", bytes).parent_path().parent_path();
  LibrarySearch(process).cached_folders_holding("libcudnn");
}

void read_zip(const std::string& bytes) {
  const Path path = written("a.zip", bytes);
  const BinaryFile archive(path);
  for (const shimcheck::ZipEntry& entry : shimcheck::zip_entries(archive))
    shimcheck::unzip(archive, entry, "/dev/null");
}

// The code is not decoded, so it is not lifted.
void read_cubin(const std::string& bytes) {
  try {
    const lift::SourceModule module(bytes);
    module.variables();
    lift::Listing listing(lift::kOldestSource);
    module.add_code_to(listing, module.kernels());
    for (const std::uint32_t kernel : module.kernels())
      static_cast<void>(lift::SourceKernel(module, kernel));
  } catch (const BadCubin&) {
  } catch (const lift::Refusal&) {
  }
}

void read_listing(const std::string& bytes) {
  const test::WrittenKernel kernel{bytes, 86};
  [[maybe_unused]] static const Path seed = written("cubin-seed", kernel.cubin());
  try {
    kernel.lifted();
  } catch (const BadCubin&) {
  } catch (const lift::Refusal&) {
  }
}

void read_toml(const std::string& bytes) {
  read_settings({}, {written(kSettingsFileName, bytes)}, {{"/opt/matlab"}});
}

}  // namespace
}  // namespace cudnn_shim

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace cudnn_shim;
  static const std::map<std::string, void (*)(const std::string&)> readers = {
      {"elf", read_elf},
      {"fat-binary", read_fat_binary},
      {"cubin", read_cubin},
      {"listing", read_listing},
      {"manifest", read_manifest},
      {"record", read_record},
      {"loader-cache", read_loader_cache},
      {"settings", read_toml},
      {"ptx", read_ptx},
      {"zip", read_zip}};
  static const auto reader = readers.at(std::getenv("FUZZ_READER"));
  try_each([&] { reader({data, size}); });
  return 0;
}
