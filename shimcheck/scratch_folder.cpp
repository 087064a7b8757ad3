#include "shimcheck/scratch_folder.h"

#include <fcntl.h>
#include <sys/wait.h>

namespace cudnn_shim::shimcheck {

// The janitor waits until we are gone. In a session of its own, no Ctrl-C reaches it.
ScratchFolder::ScratchFolder() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "shimcheck-XXXXXX";
  int ends[2];
  if (error || mkdtemp(name.data()) == nullptr || pipe2(ends, O_CLOEXEC) != 0)
    throw BadFile("needs a temporary folder; set TMPDIR to one that you can write to");
  const FileDescriptor from_us(ends[0]);
  to_janitor_.emplace(ends[1]);
  path_ = std::filesystem::canonical(name);
  janitor_ = fork();
  if (janitor_ != 0) return;
  setsid();
  to_janitor_.reset();
  for (char nothing = 0; read(from_us.get(), &nothing, 1) < 0;) {
  }
  std::filesystem::remove_all(path_, error);
  _exit(0);
}

// A later child may hold the pipe open too, so the janitor is told.
ScratchFolder::~ScratchFolder() {
  if (janitor_ > 0 && write(to_janitor_->get(), "", 1) == 1) waitpid(janitor_, nullptr, 0);
}

}  // namespace cudnn_shim::shimcheck
