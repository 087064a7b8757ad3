#include "support/settings.h"

#include "support/gpu_names.h"
#include "support/text.h"
#include "support/values.h"
#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;

Settings read(const Variables& variables) { return read_settings(Environment(variables)); }

TEST(Versions, ParseOneToThreeNumbersAndNothingElse) {
  EXPECT_EQ(Version::parse("9"), (Version{9}));
  EXPECT_EQ(Version::parse("9.10.2"), (Version{9, 10, 2}));
  for (const char* text : {"", "9.", ".9", "9..1", "9.1.2.3", "-9", "9.x", "v9", "99999999999"}) {
    EXPECT_FALSE(Version::parse(text)) << text;
  }
}

TEST(Versions, UseTheWiderEncodingFromNine) {
  EXPECT_EQ(cudnn::encode({8, 9, 7}), 8907);
  EXPECT_EQ(cudnn::encode({9, 10, 2}), 91002);
  EXPECT_EQ(cudnn::decode(5110), (Version{5, 1, 10}));
  EXPECT_EQ(Version::from_cuda_number(12040), (Version{12, 4}));
}

TEST(Settings, DefaultToExactMathAndWarnings) {
  const Settings settings = read({{"PATH", "/bin"}, {"CUDNN_SHIM_MATH", ""}});
  EXPECT_EQ(settings.math, MathSetting::kExact);
  EXPECT_EQ(settings.log_level, log::Level::kWarn);
  EXPECT_FALSE(settings.backend_of(cudnn::kLibrary).is_given());
  EXPECT_THAT(settings.errors, IsEmpty());
  EXPECT_THAT(settings.warnings, IsEmpty());
}

TEST(Settings, IgnoreLetterCaseAndStrayBlanks) {
  const Settings settings = read({{"CUDNN_SHIM_MATH", " TF32\r"}, {"CUDNN_SHIM_LOG", "Trace"}});
  EXPECT_EQ(settings.math, MathSetting::kTf32);
  EXPECT_EQ(settings.log_level, log::Level::kTrace);
}

// As it is typed, and as an env file hands it on.
template <class Field, class Value>
void expect_meaning(const char* variable, Field Settings::*field, const Value& meant,
                    std::initializer_list<const char*> spellings) {
  for (const std::string text : spellings) {
    for (const std::string& value : {text, concat("\"", text, "\""), concat("'", text, "'\r")}) {
      const Settings settings = read({{concat("CUDNN_SHIM_", variable), value}});
      EXPECT_THAT(settings.errors, IsEmpty());
      EXPECT_EQ(settings.*field, meant) << variable << "=" << value;
    }
  }
}

TEST(Settings, TakeEverySpellingWhoseMeaningIsPlain) {
  expect_meaning("LOG", &Settings::log_level, log::Level::kWarn, {"warning", "WARNINGS", ""});
  expect_meaning("LOG", &Settings::log_level, log::Level::kOff, {"none", "quiet", "0"});
  expect_meaning("MATH", &Settings::math, MathSetting::kExact, {"fp32", "float32", "IEEE"});
  expect_meaning("MATH", &Settings::math, MathSetting::kFp16, {"half", "float16", "FP-16"});
  expect_meaning("FAST", &Settings::fast, true, {"Y", "enabled", "1"});
  expect_meaning("KERNELS", &Settings::kernels, KernelSetting::kForcedPortable,
                 {"forced-portable", "forced_portable"});
  expect_meaning("KERNELS", &Settings::kernels, KernelSetting::kForcedDouble, {"forced-double"});
  expect_meaning("SCRATCH_MB", &Settings::scratch_bytes, std::size_t{2} << 30U,
                 {"2G", "2 GiB", "2gb", "2Gi", "2048", "2048.0", "2048M", "2097152K"});
  expect_meaning("SCRATCH_MB", &Settings::scratch_bytes, std::size_t{1536} << 20U, {"1.5G"});
  expect_meaning("REPORT_VERSION", &Settings::report_version, Version{7, 0, 3},
                 {"7003", "v7.0.3", "7.0.3.11"});
  expect_meaning("REPORT_CC", &Settings::report_capability, Version{5, 2}, {"GTX980", "sm_52"});
  expect_meaning("SEARCH", &Settings::search, std::vector<std::string>{"/a b", "/c"}, {"/a b:/c"});
  expect_meaning("LOG_FILE", &Settings::log_file, "/it's", {"/it's"});
}

TEST(Settings, ReadAVersionAsTheLibraryNumbersIt) {
  for (const Version version : {Version{2}, {5, 1, 10}, {8, 9, 2}, {9, 1, 0}, {9, 10, 2}}) {
    const std::string number = concat(cudnn::encode(version));
    const Settings settings =
        read({{"CUDNN_SHIM_REPORT_VERSION", number}, {"CUDNN_SHIM_BACKEND", number}});
    EXPECT_EQ(settings.report_version, version);
    EXPECT_EQ(settings.backend_of(cudnn::kLibrary).version, version.text());
  }
}

TEST(GpuNames, GiveTheirCapability) {
  for (const auto& [capability, names] : std::map<Version, std::string>{
           {{3, 7}, "K80,Tesla K80"},
           {{5, 2}, "GeForce GTX TITAN X,Quadro M4000,Tesla M40 24GB"},
           {{6, 1}, "GTX1080,1080ti,GeForce GTX 1080 Ti,TITAN X (Pascal),TITAN Xp,Quadro P4000"},
           {{7, 0}, "V100,Tesla V100-SXM2-16GB,TITAN V,volta"},
           {{7, 5}, "T4,Quadro RTX 6000,GeForce RTX 2070 with Max-Q Design,GTX 1660 SUPER"},
           {{8, 0}, "a100,NVIDIA A100-SXM4-40GB,NVIDIA A100 80GB PCIe,A30"},
           {{8, 6}, "A10G,A6000,NVIDIA RTX A6000,3090,8.6+PTX,compute_86"},
           {{8, 9}, "RTX 4090,rtx_4070_ti_super,L40S,NVIDIA RTX 6000 Ada Generation,Ada"},
           {{9, 0}, "H100,NVIDIA H100 80GB HBM3,NVIDIA H200 NVL,GH200,sm_90,SM_90A,sm-90,cc 9.0"},
           {{10, 0}, "B200,NVIDIA GB200"},
           {{12, 0}, "RTX 5090,NVIDIA RTX PRO 6000 Blackwell Server Edition"}}) {
    for (const std::string& name : split(names, ","))
      EXPECT_EQ(parse_gpu(name), capability) << name;
  }
}

TEST(GpuNames, AreNeverGuessed) {
  for (const char* name : {"", "NVIDIA", "H1000", "750", "MI300", "A100 H100", "sm_", "8,6"}) {
    EXPECT_FALSE(parse_gpu(name)) << name;
    EXPECT_EQ(doubt_about_gpu(name), "") << name;
  }
  for (const char* name : {"Titan", "TITAN X", "RTX 6000", "Ampere", "Blackwell"})
    EXPECT_FALSE(parse_gpu(name)) << name;
  EXPECT_THAT(read({{"CUDNN_SHIM_REPORT_CC", "RTX 6000"}}).errors,
              ElementsAre(HasSubstr("may mean 7.5 or 8.9")));
}

TEST(Drivers, AreKnownByTheirCudaVersionOrTheirOwn) {
  for (const char* text : {"12.2", "cuda-12.2", "12.2.1", "12020", "535", "R535", "535.104.05"})
    EXPECT_EQ(parse_driver(text), (Version{12, 2})) << text;
  for (const char* text : {"", "999", "122", "cuda"}) EXPECT_FALSE(parse_driver(text)) << text;
}

TEST(Settings, TellAVersionFromAPath) {
  EXPECT_EQ(read({{"CUDNN_SHIM_BACKEND", "9.10"}}).backend_of(cudnn::kLibrary).version, "9.10");
  EXPECT_EQ(read({{"CUDNN_SHIM_BACKEND", "/"}}).backend_of(cudnn::kLibrary).path, "/");
}

TEST(Settings, DropEmptySearchEntries) {
  EXPECT_THAT(read({{"CUDNN_SHIM_SEARCH", ":/a::/b:"}}).search, ElementsAre("/a", "/b"));
}

TEST(Settings, NameAWrongValueAndItsRemedy) {
  for (const auto& [variable, value] :
       std::vector<std::pair<std::string, std::string>>{{"CUDNN_SHIM_MATH", "fast"},
                                                        {"CUDNN_SHIM_LOG", "verbose"},
                                                        {"CUDNN_SHIM_FAST", "2"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "1,024"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "1.024"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "0G"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "G"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "2 G 5"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "4000000000T"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "50%"},
                                                        {"CUDNN_SHIM_FAST", "-1"},
                                                        {"CUDNN_SHIM_MATH", "bf16"},
                                                        {"CUDNN_SHIM_KERNELS", "on"},
                                                        {"CUDNN_SHIM_REPORT_CC", "Ampere"},
                                                        {"CUDNN_SHIM_SCRATCH_MB", "-1"},
                                                        {"CUDNN_SHIM_BACKEND", "/no/such/folder"},
                                                        {"CUDNN_SHIM_REPORT_VERSION", "702"},
                                                        {"CUDNN_SHIM_REPORT_VERSION", "9100"},
                                                        {"CUDNN_SHIM_REPORT_VERSION", "70002"},
                                                        {"CUDNN_SHIM_REPORT_VERSION", "7.10.0"},
                                                        {"CUDNN_SHIM_REPORT_VERSION", "7.0.100"}}) {
    EXPECT_THAT(read({{variable, value}}).errors,
                ElementsAre(AllOf(HasSubstr(variable), HasSubstr(value), HasSubstr(": use "))));
  }
}

TEST(Settings, SuggestTheNearestNameForAnUnknownOne) {
  const Settings settings = read({{"CUDNN_SHIM_BAKEND", "9"}});
  EXPECT_THAT(settings.warnings, ElementsAre(HasSubstr("nearest is CUDNN_SHIM_BACKEND")));
  EXPECT_FALSE(settings.backend_of(cudnn::kLibrary).is_given());
}

}  // namespace
}  // namespace cudnn_shim::test
