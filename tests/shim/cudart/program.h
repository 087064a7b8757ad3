// A program with GPU code of its own, registered as nvcc's stubs would do it. These give a
// kernel or a variable its mangled name twice, and a texture or a surface also its source's.
#pragma once

#include "generated/cudart/client.h"
#include "symbols/cudart/ptx_binary.h"
#include "tests/harness/child.h"

namespace cudnn_shim::cudart {

inline Generation of_cudart(int number) { return {&kLibrary, number}; }

// The shim, unless a folder is given.
Functions open_runtime(int generation, const test::Path& folder = {});

// A function of the driver that is loaded, or a control of the fake one.
template <class... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen(kDriverSoname, RTLD_NOW), name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// The text of a control such as fake_cuda_take_events.
std::string told_by_fake(const char* control);

// Each member stands on the host for the symbol of its name.
struct Program {
  static constexpr size_t kTableWords = 16;

  explicit Program(const Functions& runtime);

  // accumulate(char step, unsigned* words, unsigned count) adds to each word the step, an entry of
  // the table, and the launch's geometry.
  char accumulate = 0;
  // Each takes (float4* out, float x, float y, float z), and writes what a texture holds there.
  char read_line = 0, read_plane = 0, read_bytes = 0;
  // The same, followed by a texture object.
  char read_object = 0;
  // paint(unsigned value) writes at the surface's origin.
  char paint = 0;
  char absent = 0;  // registered, but not in the code
  unsigned table[kTableWords] = {};
  TextureReference line{}, plane{}, bytes{};
  SurfaceReference canvas{};

  PtxBinary code;
  void** handle;
};

// A second binary. Its kernel, increment(), adds one to a __managed__ variable that starts at 7.
struct ManagedProgram {
  explicit ManagedProgram(const Functions& runtime);

  char increment = 0;
  unsigned* counter = nullptr;

  PtxBinary code;
  void** handle;
};

}  // namespace cudnn_shim::cudart
