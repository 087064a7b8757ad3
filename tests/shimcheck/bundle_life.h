// An application with its own cuDNN, for the tests of what happens to a bundle in ordinary life.
#pragma once

#include <algorithm>

#include "support/text.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {

class BundleLife : public testing::Test {
 protected:
  static nlohmann::json bundle(const Path& folder, Words flags = {}, int status = 0) {
    flags.insert(flags.begin(), {"bundle", folder});
    if (std::count(flags.begin(), flags.end(), "--search") == 0)
      flags.insert(flags.end(), {"--search", fake_cudnn_folder(9)});
    return shimcheck_report(status, flags);
  }

  // With no flag but these, and whatever its status.
  static Outcome try_bundle(const Path& folder, Words flags, Variables variables = {}) {
    flags.insert(flags.begin(), {shimcheck_program(), "bundle", folder});
    variables.emplace("LD_LIBRARY_PATH", fake_driver_folder());
    return run_program(flags, variables);
  }

  static void shell(const Path& folder, const std::string& line) {
    const Outcome outcome = run_program({"env", "-C", folder, "sh", "-ec", line});
    ASSERT_EQ(outcome.status, 0) << line << '\n' << outcome.err;
  }

  static Outcome start(const Words& command) {
    return run_program(command, {{"LD_LIBRARY_PATH", fake_driver_folder()}});
  }

  // A program that prints cuDNN's version, its release and who it thinks it is, with its own cuDNN.
  Path make_release(int number) const {
    std::filesystem::remove_all(scratch_.path() / concat("release", number));
    const Path lib = scratch_.make(concat("release", number, "/lib"));
    const Path cudnn = lib / "libcudnn.so.7.6.5";
    write_file(cudnn,
               read_file(fake_cudnn_folder(7) / "libcudnn.so.7") + std::string(number, '\0'));
    std::filesystem::create_symlink(cudnn.filename(), lib / "libcudnn.so.7");
    make_program(lib / "../bin/program",
                 concat(R"(int main(int count, char** words) {
        char self[999] = "";
        readlink("/proc/self/exe", self, 998);
        printf("%d release %d %s %s %d", cudnnGetVersion(), )",
                        number, R"(, words[0], self, dup(0)); return 0; })"),
                 {cudnn, rpath_to("../lib")});
    return lib.parent_path();
  }

  static void install(const Path& release, const Path& folder) {
    ASSERT_EQ(run_program({"cp", "-aT", "--remove-destination", release, folder}).status, 0);
  }

  Path make_app() const {
    install(make_release(1), app_);
    return app_ / "bin/program";
  }

  ScratchFolder scratch_;
  Path app_ = scratch_.make("app");
};

}  // namespace cudnn_shim::test
