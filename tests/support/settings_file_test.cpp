#include "support/settings_file.h"

#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;

class SettingsFiles : public testing::Test {
 protected:
  Settings read(const std::string& text, const Program& program = {},
                const Variables& variables = {}) {
    write_file(file_, text);
    return read_settings(Environment(variables), {file_}, program);
  }

  Program installed(const Path& file, const Path& marker) {
    write_file(scratch_.make(marker.parent_path()) / marker.filename(), "");
    return {{scratch_.path() / file}};
  }

  ScratchFolder scratch_;
  Path file_ = scratch_.path() / kSettingsFileName;
};

TEST_F(SettingsFiles, ReadAlikeHoweverTheyWereSaved) {
  for (const char* text :
       {"backend = \"9.10\"\nreport_cc = \"5.2\"\nmath = \"tf32\"\n",
        "\uFEFFbackend = 9.10\r\nreport_cc = 5.2 # é\r\nmath = 'tf32'",
        "format = \"1\"\nbackend = 'v9.10'\nreport_cc = 'GTX 980'\nmath = 'TensorFloat-32'",
        "format = 1.0\nbackend = 9.10\nreport_cc = 52\nmath = 'tf32'",
        "# é\nBackend=9.10\nREPORT-CC=5.2\nCUDNN_SHIM_MATH=\"TF32\"\nformat = 1",
        "[Program.\"MATLAB\"]\nmath = 'tf32'\nreport_cc = 5.2\nbackend = 9.10",
        "program.'mat*' = {log_file = 'é', report_cc = 5.2, backend = 9.10, math = 'tf32'}"}) {
    const Settings settings = read(text, {{"/opt/bin/matlab"}});
    EXPECT_THAT(settings.errors, IsEmpty()) << text;
    EXPECT_THAT(settings.warnings, IsEmpty()) << text;
    EXPECT_EQ(settings.backend_of(cudnn::kLibrary).version, "9.10") << text;
    EXPECT_EQ(settings.report_capability, (Version{5, 2})) << text;
    EXPECT_EQ(settings.math, MathSetting::kTf32) << text;
  }
}

TEST_F(SettingsFiles, NameEachMistakeWithItsLine) {
  for (const auto& [text, remedy] :
       std::map<std::string, std::string>{{"\nmath = tf32", "key = \"value\""},
                                          {"\nreport_version = 7.0.2", "key = \"value\""},
                                          {"\nmath = 'fast'", "exact, tf32 or fp16"},
                                          {"\nreport_cc = 'pascal'", "such as 5.2"},
                                          {"\nlog = true", "off, error"},
                                          {"MATH = 'tf32'\nMath = 'exact'", "twice"},
                                          {"\n[matlab]", "[program.\"matlab\"]"},
                                          {"\n[program.train.py]", "[program.\"train.py\"]"},
                                          {"\nmath = “tf32”", "straight quotes"},
                                          {"\né = 1", "beyond ASCII"},
                                          {"\n[=", "key"},
                                          {"\nsearch = [}", "key = \"value\""},
                                          {"\nformat = 'toml'", "remove the line"},
                                          {"\nformat = '2'", "update cudnn-shim"},
                                          {"\nformat = 2", "update cudnn-shim"}}) {
    EXPECT_THAT(read(text).errors,
                ElementsAre(AllOf(HasSubstr("cudnn-shim.toml:2: "), HasSubstr(remedy))))
        << text;
  }
  EXPECT_THAT(read(std::string("\xFF\xFEm\0", 4)).errors,
              ElementsAre(HasSubstr("save it as UTF-8")));
  for (const char* text : {"log = 'off'\rmath = 'tf32'\r", "\r\n# note\rmath = 'tf32'\n"})
    EXPECT_THAT(read(text).errors, ElementsAre(HasSubstr("LF or CRLF"))) << text;
  EXPECT_EQ(read("log_file = \"\"\"/a\\\n b\"\"\"").log_file, "/ab");
  EXPECT_EQ(read("scratch_mb = 1_024").scratch_bytes, size_t{1} << 30U);
  EXPECT_THAT(read("[program.'é']\n[program.'è']").errors, IsEmpty());
}

TEST_F(SettingsFiles, WarnOfWhatDoesNotCount) {
  const Settings settings = read("mth = 'tf32'\n[program.other]\nlog = 'loud'");
  EXPECT_THAT(settings.errors, IsEmpty());
  EXPECT_THAT(settings.warnings,
              ElementsAre(HasSubstr(":1: mth is not a setting and is ignored; the nearest is math"),
                          HasSubstr(":3: log cannot be")));
}

TEST_F(SettingsFiles, YieldToTheEnvironmentAndToEarlierFiles) {
  const Path later = scratch_.make("later") / kSettingsFileName;
  write_file(later, "report_cc = 6.1\n[program.a]\nlog = 'off'\nmath = 'fp16'");
  write_file(file_,
             "math = 'exact'\nlog = 'info'\nreport_version = '7.1'\n[program.a]\nmath = "
             "'tf32'\n[program.b]\nlog = 'trace'");
  const Settings settings = read_settings(
      Environment(Variables{{"CUDNN_SHIM_REPORT_VERSION", "7.2"}}), {file_, later}, {{"/a"}});
  EXPECT_EQ(settings.report_version, (Version{7, 2}));
  EXPECT_EQ(settings.math, MathSetting::kTf32);
  EXPECT_EQ(settings.log_level, log::Level::kInfo);
  EXPECT_EQ(settings.report_capability, (Version{6, 1}));
  EXPECT_THAT(settings.for_this_program, ElementsAre(testing::Pair("CUDNN_SHIM_MATH", "tf32")));
}

TEST_F(SettingsFiles, TakePathsFromTheirOwnFolder) {
  const Path cudnn = scratch_.make("cudnn");
  const Settings settings = read("backend = 'cudnn'\nsearch = ['a', '/b']");
  EXPECT_EQ(settings.backend_of(cudnn::kLibrary).path, cudnn);
  EXPECT_THAT(settings.search, ElementsAre(scratch_.path() / "a", "/b"));
}

TEST_F(SettingsFiles, AreIgnoredWhereAnyoneCanWriteThem) {
  std::filesystem::permissions(scratch_.path(), std::filesystem::perms::all);
  const Settings settings = read("math = 'tf32'");
  EXPECT_EQ(settings.math, MathSetting::kExact);
  EXPECT_THAT(settings.warnings, ElementsAre(HasSubstr("chmod o-w")));
}

TEST_F(SettingsFiles, GiveEarlyTensorFlowItsVersion) {
  const Path library = "site/tensorflow/python/_pywrap_tensorflow_internal.so";
  EXPECT_FALSE(read("", installed(library, "site/tensorflow_gpu-1.15.0.dist-info")).report_version);
  EXPECT_FALSE(read("", installed("site/torch/libtorch.so", "site/tensorflow_gpu-1.7.0.dist-info"))
                   .report_version);
  EXPECT_EQ(read("", {{scratch_.path() / library}}).report_version, (Version{7, 0, 5}));
}

TEST_F(SettingsFiles, MaskForMatlab2016UnlessTheUserSaysOtherwise) {
  const Program matlab = installed("R2016b/bin/matlab", "R2016b/bin/glnxa64/libcudart.so.7.5.18");
  EXPECT_EQ(read("", matlab).report_capability, (Version{5, 2}));
  EXPECT_FALSE(read("report_cc = 'off'", matlab).report_capability);
  EXPECT_EQ(read("", matlab, {{"CUDNN_SHIM_REPORT_CC", "3.5"}}).report_capability, (Version{3, 5}));
}

TEST_F(SettingsFiles, LetLaterMatlabCompileUnlessTheUserSaysOtherwise) {
  const Program matlab = installed("v99", "v99/bin/glnxa64/libcudart.so.10.2");
  EXPECT_EQ(read("", matlab).for_this_program, (Variables{{"CUDA_CACHE_MAXSIZE", "4294967296"},
                                                          {"MW_CUDA_FORWARD_COMPATIBILITY", "1"}}));
  EXPECT_THAT(
      read("", matlab, {{"MW_CUDA_FORWARD_COMPATIBILITY", "0"}, {"CUDA_CACHE_MAXSIZE", "1"}})
          .for_this_program,
      IsEmpty());
}

}  // namespace
}  // namespace cudnn_shim::test
