// A small root folder with this machine's C library, and an application whose cuDNN is unfit.
#pragma once

#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {

// It prints its arguments, and ends with the number of them.
inline constexpr const char* kEchoingProgram =
    R"(int main(int count, char** words) { while (*++words) printf("<%s>", *words); return count - 1; })";

inline Path make_root(const Path& root) {
  namespace fs = std::filesystem;
  make_unfit_application(root / "opt/app");
  make_program(root / "usr/bin/echo", kEchoingProgram);
  for (const char* folder : {"etc", "mnt", "lib64", "usr/lib64"})
    fs::create_directories(root / folder);
  // These are what an engine would bring along from the host.
  fs::copy_file(fake_driver_folder() / "libcuda.so.1", root / "usr/lib64/libcuda.so.1");
  for (const Path& file : {fake_driver_folder() / "libcuda.so.1", shimcheck_program()}) {
    for (const Path word : split(run_program({"ldd", file}).out, " \t\n")) {
      if (word.is_absolute())
        fs::copy_file(word, root / "usr/lib64" / word.filename(), fs::copy_options::skip_existing);
    }
  }
  fs::create_symlink("/usr/lib64/ld-linux-x86-64.so.2", root / "lib64/ld-linux-x86-64.so.2");
  return root;
}

class NeedsPrivateMounts : public testing::Test {
 protected:
  void SetUp() override {
    if (run_program({"bwrap", "--dev-bind", "/", "/", "true"}).status != 0)
      GTEST_SKIP() << "needs a private mount, and bubblewrap";
  }
};

}  // namespace cudnn_shim::test
