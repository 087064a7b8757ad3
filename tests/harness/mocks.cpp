#include "tests/harness/mocks.h"

#include "support/text.h"

namespace cudnn_shim::test {

std::string rpath_to(const std::string& folder) {
  return "-Wl,--disable-new-dtags,-rpath,$ORIGIN/" + folder;
}

std::string runpath_to(const std::string& folder) {
  return "-Wl,--enable-new-dtags,-rpath,$ORIGIN/" + folder;
}

Path make_text(const Path& file, const std::string& text) {
  std::filesystem::create_directories(file.parent_path());
  write_file(file, text);
  return file;
}

Path make_program(const Path& file, const std::string& source, const Words& flags) {
  const ScratchFolder scratch;
  std::filesystem::create_directories(file.parent_path());
  Words command{"cc",
                "-std=gnu89",
                "-w",
                "-o",
                file,
                make_text(scratch.path() / "a.c", source),
                "-Wl,--no-as-needed,--allow-shlib-undefined"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.emplace_back("-ldl");
  const Outcome outcome = run_program(command);
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return file;
}

Path make_library(const Path& file, const std::string& source, const Words& flags) {
  Words all{"-shared", "-fPIC", "-Wl,--default-symver,-soname," + file.filename().string()};
  all.insert(all.end(), flags.begin(), flags.end());
  return make_program(file, source, all);
}

Path make_module(const Path& file, const std::string& statements, const Words& flags) {
  return make_library(
      file, "#include <dlfcn.h>\nint use(void) { void* handle; " + statements + " }", flags);
}

Path make_script(const Path& file, const std::string& lines) {
  std::filesystem::permissions(make_text(file, "#!/bin/sh\n" + lines + "\n"),
                               std::filesystem::perms(0755));
  return file;
}

std::string kernels_for(const std::vector<int>& architectures) {
  std::string source =
      R"(__attribute__((section(".nv_fatbin"), used, aligned(8))) static const unsigned code[] = {)";
  for (const int architecture : architectures) {
    source += concat("0xBA55ED50, 0x100001, 48, 0, ", architecture < 0 ? "0x10001" : "0x10002",
                     ", 48, 0, 0, 0, 0, 0, ", std::abs(architecture), ", 0, 0, 0, 0,\n");
  }
  return source + "};\n";
}

Path make_unfit_application(const Path& folder) {
  const Path library = make_library(folder / "lib/libcudnn.so.7", kernels_for({61}) + R"(
      unsigned long cudnnGetVersion(void) { return 7605; }
      int cudnnCreate(void** handle) { return puts("COMPUTED"), 0; })",
                                    {"-O1"});
  return make_program(folder / "bin/program", R"(
      int main(void) { void* handle; return cudnnCreate(&handle) || puts("served") < 0; })",
                      {library, rpath_to("../lib")});
}

Path make_venv(const Path& folder) {
  Path packages = folder / "lib/python3.11/site-packages";
  std::filesystem::create_directories(packages);
  std::filesystem::create_directory(folder / "bin");
  std::filesystem::create_symlink(host_file("opening_host"), folder / "bin/python");
  write_file(folder / "pyvenv.cfg", "home = /nowhere\n");
  return packages;
}

}  // namespace cudnn_shim::test
