// `shimcheck lift` and `fetch --decoder`, with the real decoder and with broken ones.
#include "capability/elf/binary_file.h"
#include "support/text.h"
#include "tests/harness/gpu_code.h"
#include "tests/harness/reports.h"
#include "tests/lift/gate.h"
#include "tests/lift/written_kernel.h"

namespace cudnn_shim::test {
namespace {

class LiftCommand : public LiftTest {
 protected:
  Path file_with(const std::string& bytes, const std::string& name = "my kernels") const {
    write_file(scratch_.path() / name, bytes);
    return scratch_.path() / name;
  }

  void install_script(const std::string& name, const std::string& text) {
    const Path script = scratch_.make("bin") / name;
    write_file(script, "#!/bin/sh\n" + text);
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    variables_["PATH"] = concat(script.parent_path(), ":/usr/bin:/bin");
  }

  void use_real_decoder() {
    install_script("nvdisasm", concat("exec ", decoder_for_tests(), " \"$@\"\n"));
  }

  Outcome lift_with(std::vector<std::string> words) const {
    words.insert(words.begin(), {shimcheck_program(), "lift", "--gpu", "9.0"});
    return run_program(words, variables_);
  }

  ScratchFolder scratch_;
  Variables variables_{{"XDG_DATA_HOME", scratch_.path() / "data"}};
};

const std::string kThreeKernels =
    R"(KERNEL(first, r = A) KERNEL(unliftable, r = __cvta_generic_to_constant((void*)A))
  template <int N> __global__ void scale(int* p) { *p *= N; }
  template __global__ void scale<3>(int*);)";

TEST_F(LiftCommand, CountsKernelsAndGroupsTheRefusals) {
  use_real_decoder();
  const std::string cubin = CompiledKernels({"cuda11", 75}, kThreeKernels).cubin();
  const std::string dead = fat_binary(machine_code_image(cubin, 75));
  const std::string with_ptx = fat_binary(machine_code_image(cubin, 75) + ptx_image(kPtxHeader));
  const Path file = file_with(dead + with_ptx);
  const auto report = shimcheck_report(1, {"lift", file, "--gpu", "9.0"}, variables_);
  EXPECT_EQ(report["tried"], 6);
  EXPECT_EQ(report["lifted"], 4);
  EXPECT_EQ(report["needed"], 3);
  ASSERT_EQ(report["refusals"].size(), 1);
  EXPECT_EQ(report["refusals"][0]["kernels"], 2);
  EXPECT_EQ(report["refusals"][0]["kernel"], "unliftable");
  EXPECT_THAT(report["refusals"][0]["place"].get<std::string>(), HasSubstr("c[0x0][0x50]"));
  // Here all of them can run as they are.
  EXPECT_EQ(shimcheck_report(0, {"lift", file, "--gpu", "7.5"}, variables_)["needed"], 0);

  const Path saved = scratch_.path() / "saved";
  EXPECT_EQ(lift_with({file, "--write", saved}).status, 1);
  EXPECT_EQ(names_in(saved).size(), 4);
  EXPECT_THAT(lift_with({file, "--write", saved}).err, HasSubstr("a new or empty folder"));

  const Outcome sample = lift_with({file, "--sample", "2", "--seed", "5"});
  EXPECT_THAT(sample.out, HasSubstr(" of 2 kernels lift, in a sample from 6."));
  EXPECT_EQ(sample.out, lift_with({file, "--sample", "2", "--seed", "5", "--jobs", "1"}).out);
}

TEST_F(LiftCommand, PrintsOneKernelByItsSymbolOrItsNameInTheSource) {
  use_real_decoder();
  const Path file = file_with(CompiledKernels({"cuda11", 70}, kThreeKernels).cubin());
  const Outcome named = lift_with({file, "--kernel", "scale<3>"});
  EXPECT_THAT(named.out, HasSubstr(".entry _Z5scaleILi3EEvPi("));
  EXPECT_NO_THROW(assemble(named.out, 120));
  EXPECT_THAT(lift_with({file, "--kernel", "first", "--after", "translate"}).out,
              HasSubstr("write R1, "));
  const Outcome refused = lift_with({file, "--kernel", "unliftable"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(lift_with({file, "--kernel", "i"}).err,
              HasSubstr("3 kernels match i; give one symbol"));
  EXPECT_THAT(lift_with({file, "--kernel", "absent"}).err,
              HasSubstr("none of its own kernels is named absent"));
}

TEST_F(LiftCommand, NeverGivesNvidiasCodeToTheDecoder) {
  install_script("nvdisasm", concat(": >", scratch_.path(), "/called\n"));
  const Outcome library = lift_with({real_cudnn_folder("cuda11") / "libcurand.so.10"});
  EXPECT_EQ(library.status, 2);
  EXPECT_THAT(library.err, HasSubstr("is one of NVIDIA's libraries, which are never lifted"));
  const Path renamed = scratch_.make("app") / "libmine.so";
  std::filesystem::copy(real_cudnn_folder("cublas10.0") / "libcurand.so.10.0", renamed);
  EXPECT_THAT(lift_with({renamed.parent_path()}).out, HasSubstr("no kernel of its own"));
  const Path linked = file_with(WrittenKernel{"EXIT", 75, "volta_sgemm_32x32_nn"}.cubin());
  EXPECT_THAT(lift_with({linked}).out, HasSubstr("since they may be NVIDIA's: 1"));
  EXPECT_FALSE(exists(scratch_.path() / "called"));
}

TEST_F(LiftCommand, RefusesWhatABrokenDecoderWasGiven) {
  const Path file = file_with(WrittenKernel{"EXIT"}.cubin());
  const std::pair<const char*, const char*> decoders[] = {
      {"echo Illegal instruction >&2; exit 1", "at Illegal instruction"},
      {"kill -SEGV $$", "at Segmentation fault"},
      {"exec /usr/bin/yes", "at File size limit exceeded"},
      {"echo Usage", "the decoder's output is not recognized"}};
  for (const auto& [script, said] : decoders) {
    install_script("nvdisasm", script);
    const Outcome outcome = lift_with({file});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("0 of 1 kernels lift"), HasSubstr(said)));
  }
}

TEST_F(LiftCommand, NamesADamagedFile) {
  const std::string cubin = WrittenKernel{"EXIT"}.cubin();
  const std::string whole = fat_binary(machine_code_image(cubin, 75));
  for (const std::string& bytes : {cubin.substr(0, 200), whole.substr(0, 200),
                                   fat_binary(machine_code_image(cubin.substr(0, 200), 75))}) {
    const Outcome outcome = lift_with({file_with(bytes)});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("my kernels is cut short or damaged; install"));
  }
}

TEST_F(LiftCommand, UsesTheDecoderThatFetchInstalls) {
  install_script(
      "python3",
      concat("[ $4 = --version ] && exec echo pip 23.0 from x\n",
             "while [ $1 != --target ]; do shift; done\n",
             "[ $3 = nvidia-cuda-nvdisasm~=13.0 ] && mkdir -p \"$2/nvidia/cu13/bin\" && cp ",
             decoder_for_tests(), " \"$2/nvidia/cu13/bin\"\n"));
  // It needs no GPU.
  const Outcome fetched = run_program({shimcheck_program(), "fetch", "--decoder"}, variables_);
  EXPECT_EQ(fetched.status, 0) << fetched.out << fetched.err;
  const Path file = file_with(CompiledKernels({"cuda11", 86}, "KERNEL(only, r = A)").cubin());
  const auto report = shimcheck_report(0, {"lift", file, "--gpu", "9.0"}, variables_);
  EXPECT_EQ(report["lifted"], 1);
  EXPECT_THAT(report["decoder"].get<std::string>(), testing::StartsWith(scratch_.path() / "data"));
}

}  // namespace
}  // namespace cudnn_shim::test
