// Programs call libraries that they do not link, and that only come with one that they do.
#include "support/text.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

using testing::StartsWith;

class UnlinkedLibrary : public testing::Test {
 protected:
  Path at(const Path& relative) const { return scratch_.path() / relative; }

  // A plug-in returns the expression, first when it is opened and then when it is linked. It is
  // built against a bare file, and so records neither a version nor the other library.
  void expect_result(const std::string& soname, const std::string& expression, int result,
                     const Words& flags = {}) const {
    const Path module = make_module(at("module.so"), "return " + expression + ";",
                                    {make_library(at("bare") / soname, ""), rpath_to("lib")});
    const Outcome opened = run_through_shim(flags, {host_file("opening_host"), module, "use"});
    EXPECT_THAT(opened.out, StartsWith(concat(result, " from"))) << opened.err;
    const Path program =
        make_program(at("program"), "int main(void) { return use(); }", {module, rpath_to(".")});
    const Outcome linked = run_through_shim(flags, {program});
    EXPECT_EQ(linked.status, result) << linked.err;
  }

 private:
  ScratchFolder scratch_;
};

// As in PyTorch 1.13.1.
TEST_F(UnlinkedLibrary, CublasLtComesWithCublas) {
  for (const char* soname : {"libcublas.so.10", "libcublas.so.11"})
    expect_result(soname, "cublasLtGetVersion() / 10000 > 0", 1);
}

TEST_F(UnlinkedLibrary, APartOfCudnnComesWithTheOneThatNeedsIt) {
  expect_result("libcudnn_cnn_train.so.8", "cudnnGetVersion() / 1000", 8);
}

TEST_F(UnlinkedLibrary, ALibraryComesWithTheReplacedOneThatLinkedIt) {
  const Path other =
      make_library(at("lib/libnvJitLink.so.12"), "int nvJitLinkVersion(void) { return 12; }");
  make_library(at("lib/libcusolver.so.11"), "", {other, runpath_to(".")});
  expect_result("libcusolver.so.11", "nvJitLinkVersion()", 12, {"--cusolver-backend", "12"});
}

TEST_F(UnlinkedLibrary, AShimComesWithTheReplacedLibraryThatLinkedItsOriginal) {
  const Path old = make_library(at("lib/libcudnn.so.6"), "int cudnnGetVersion(void) { return 1; }");
  make_library(at("lib/libcusolver.so.11"), "", {old, runpath_to(".")});
  expect_result("libcusolver.so.11", "cudnnGetVersion() / 1000", 6, {"--cusolver-backend", "12"});
}

TEST_F(UnlinkedLibrary, TheCppLibraryComesWithAnOldCudnn) {
  make_library(at("lib/libcudnn.so.7"), "", {"-lstdc++"});
  expect_result("libcudnn.so.7", "_ZSt18uncaught_exceptionv() == 0", 1);
}

}  // namespace
}  // namespace cudnn_shim::test
