// What discovery needs to know about the process that will use the backend.
#pragma once

#include <link.h>

#include <vector>

#include "capability/elf/binary_file.h"
#include "support/environment.h"

namespace cudnn_shim {

struct Process {
  Environment environment;
  Path executable;  // empty when unknown
  Path started_as;  // it differs in a virtual environment, whose python is a link
  // Given only to predict the loader. A backend is never taken from a relative folder.
  Path working_folder;
  Path shim;                        // the drop-in library in use
  std::vector<Path> loaded;         // shared objects already in memory
  std::vector<Path> asked_folders;  // where the program has tried to open what we stand in for
  Path requester;                   // one of its files that a prediction takes to be loaded
  Path root = "/";                  // where the system's folders are; tests move it

  // The loaded object that answers to this soname, or an empty path.
  Path loaded_as(const std::string& soname) const;
};

Process this_process();

struct LoadedObject {
  Path file;
  const link_map* map;
};

// The program comes first.
std::vector<LoadedObject> loaded_objects();
// Whether a file of exactly that name is loaded. It is quick, and allocates nothing.
bool is_loaded_now(std::string_view soname);

// Null for code that was generated at run time.
const link_map* object_containing(const void* address);
// The absolute path of the loaded file that holds this address; empty for code that was generated
// at run time.
Path file_containing(const void* address);

}  // namespace cudnn_shim
