// A program whose kernels have code for sm_75 alone, over the fake driver, which only loads them.
#include <csignal>
#include <cstring>

#include "capability/lifting/lifted_code.h"
#include "support/text.h"
#include "support/unseen_child.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"
#include "tests/lift/gate.h"
#include "tests/shim/jit/host_with_room.h"
#include "tests/shim/jit/old_runtime.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::Not;

const std::string kLiftable = "__device__ int v = 3; __global__ void trains() { ++v; }\n";
const std::string kRefused =
    "__device__ long v; __global__ void trains() { v = __cvta_generic_to_constant((void*)v); }\n";
const std::string kAsked = "__global__ void asked() {}\n";

class LiftedProgram : public LiftTest {
 protected:
  void build_host(const std::string& source) const {
    put_into_host(
        fat_binary(machine_code_image(CompiledKernels({"cuda11", 75}, source).cubin(), 75)));
  }

  void put_into_host(const std::string& code) const { write_host_with(code, host_); }

  Outcome run(std::vector<std::string> steps, const Path& runtime = {}) const {
    steps.insert(steps.begin(), {shimcheck_program(), "run", "--", host_, runtime});
    return run_program(steps, variables_);
  }

  void remove_decoder() { variables_["XDG_DATA_HOME"] = scratch_.make("empty"); }

  // The file gets a line for each.
  Path count_starts_of_decoder() {
    Path starts = scratch_.path() / "starts";
    variables_["XDG_DATA_HOME"] = scratch_.make("counting");
    make_script(scratch_.path() / "counting/cudnn-shim/x/bin/nvdisasm",
                concat("echo >>'", starts, "'; exec '", decoder_for_tests(), "' \"$@\""));
    return starts;
  }

  void expect_stop(const std::string& message, const Path& runtime = {}) const {
    const Outcome outcome = run({"live", "dead", "live"}, runtime);
    EXPECT_EQ(outcome.out, "live works\n");
    EXPECT_EQ(outcome.status, 128 + SIGABRT);
    EXPECT_THAT(outcome.err,
                testing::ContainsRegex(
                    "the kernel trains\\(\\) in .*my host has no code for this GPU" + message));
  }

  std::vector<Path> cached_files() const {
    std::vector<Path> files;
    for (const auto& entry : fs::recursive_directory_iterator(cache_ / "cudnn-shim/lifted")) {
      if (entry.is_regular_file()) files.push_back(entry);
    }
    return files;
  }

  ScratchFolder scratch_;
  Path host_ = scratch_.make("app") / "my host";
  Path cache_ = scratch_.make("cache");
  Variables variables_{{"LD_LIBRARY_PATH", fake_driver_folder()},
                       {"PATH", "/usr/bin:/bin"},
                       {"XDG_CACHE_HOME", cache_},
                       {"XDG_DATA_HOME", build_folder() / "real-cudnn"}};
};

// A name alone is the runtime shim, and no name plays a new runtime.
TEST_F(LiftedProgram, RunsUnderEachKindOfRuntimeAndThenNeedsNoDecoder) {
  build_host(kLiftable + kAsked);
  for (const Path& runtime :
       {Path(), old_runtime_file("9.2"), old_runtime_file("10.2"), Path("libcudart.so.8.0")}) {
    const Outcome outcome = run({"live", "ask", "dead", "dead"}, runtime);
    EXPECT_EQ(outcome.out, "live works\nask works\ndead works\ndead works\n") << runtime;
    EXPECT_EQ(outcome.err, "");
    remove_decoder();
  }
  EXPECT_EQ(cached_files().size(), 3);  // two kernels, and the list of its own modules
}

TEST_F(LiftedProgram, HasMuchStoredPtxCompiledOnFirstUseUnderANewRuntime) {
  std::string ptx = ptx_image(kPtxHeader + ".visible .entry _Z6trainsv() { ret; }\n");
  ptx.replace(24, 4, std::string{8, 0, 7, 0});  // its version
  const std::string old_code = machine_code_image(std::string(4U << 20U, 0), 75);
  variables_["CUDNN_SHIM_LOG"] = "debug";
  for (const auto& [others, compiling, is_deferred] :
       {std::tuple(old_code, "lazy", true), {old_code, "eager", false}, {"", "lazy", false}}) {
    put_into_host(fat_binary(ptx + others));
    variables_["CUDNN_SHIM_JIT"] = compiling;
    const Outcome outcome = run({"dead"});
    EXPECT_EQ(outcome.out, "dead works\n");
    EXPECT_EQ(outcome.err.find("loaded trains() in my host") != std::string::npos, is_deferred);
    const std::string advice = run_program({shimcheck_program(), "scan", host_}, variables_).out;
    EXPECT_EQ(advice.find(" warm ") == std::string::npos, is_deferred) << advice;
  }
}

TEST_F(LiftedProgram, IsShownTheCapabilityOfItsCodeOnlyWhereThatIsLifted) {
  build_host(kLiftable);
  EXPECT_EQ(run({"capability"}).out, "7.5\n");
  EXPECT_EQ(run({"capability"}, old_runtime_file("10.2")).out, "7.5\n");
  for (const auto& [variable, value, shown] : {std::tuple("CUDNN_SHIM_LIFT", "off", "9.0\n"),
                                               {"CUDNN_SHIM_REPORT_CC", "8.0", "8.0\n"},
                                               {"FAKE_CUDA_GPUS", "6.1", "6.1\n"}}) {
    variables_[variable] = value;
    EXPECT_EQ(run({"capability"}).out, shown) << variable;
    variables_.erase(variable);
  }
  remove_decoder();
  EXPECT_EQ(run({"capability"}).out, "9.0\n");
}

TEST_F(LiftedProgram, MayLoadTheCodeItselfButKeepsItsOwnWayOutWithoutADecoder) {
  build_host(kLiftable);
  EXPECT_EQ(run({"load-copy"}).out, "load-copy works\n");
  remove_decoder();
  EXPECT_EQ(run({"load-copy"}).out, "load-copy fails\n");
}

TEST_F(LiftedProgram, IsStoppedAtARefusedKernelWithTheReason) {
  build_host(kRefused + kAsked);
  for (const Path& runtime : {Path(), old_runtime_file("10.2")})
    expect_stop(", and it cannot be lifted, for word 20 .* at 0x.*Use a build for this GPU",
                runtime);
  variables_["CUDNN_SHIM_UNFIT"] = "allow";
  EXPECT_EQ(run({"dead", "ask", "dead"}).out, "dead fails\nask works\ndead fails\n");
}

TEST_F(LiftedProgram, IsToldWhatToDoIfNothingLifts) {
  build_host(kLiftable);
  remove_decoder();
  expect_stop(", and lifting it needs NVIDIA's nvdisasm.*shimcheck fetch --decoder");
  const Path decoder = scratch_.make("bin") / "nvdisasm";
  write_file(decoder, "#!/bin/sh\nkill -SEGV $$\n");
  fs::permissions(decoder, fs::perms::owner_all);
  variables_["PATH"] = decoder.parent_path();
  expect_stop(", and it cannot be lifted, for the decoder failed");
  variables_["CUDNN_SHIM_LIFT"] = "off";
  expect_stop("\\. Use a build");
}

TEST_F(LiftedProgram, NeverHasAModuleOfNvidiasLifted) {
  build_host(kLiftable + "extern \"C\" __global__ void volta_sgemm_128x64_nn() {}");
  expect_stop(", and it may be from one of NVIDIA's libraries");
  EXPECT_THAT(run({"load-copy"}).err, HasSubstr("a module that may be NVIDIA's"));
  EXPECT_EQ(shimcheck_report(1, {"scan", host_}, variables_)["verdict"], "cannot-help");
}

TEST_F(LiftedProgram, IsToldOfADamagedModule) {
  put_into_host(fat_binary(machine_code_image(std::string(256, '\0'), 75)));
  expect_stop(", and it cannot be lifted, for its module");
}

TEST_F(LiftedProgram, DoesWithoutACacheThatIsDamagedOrCannotBeWritten) {
  build_host(kLiftable);
  ASSERT_EQ(run({"dead"}).out, "dead works\n");
  for (const Path& file : cached_files()) {
    std::string bytes = read_file(file);
    bytes[bytes.size() - 6] ^= 1;
    write_file(file, bytes);
  }
  EXPECT_EQ(run({"dead"}).out, "dead works\n");
  variables_["XDG_CACHE_HOME"] = "/dev/full";
  EXPECT_EQ(run({"dead"}).out, "dead works\n");
  variables_["XDG_CACHE_HOME"] = cache_;
  remove_decoder();
  EXPECT_EQ(run({"dead"}).out, "dead works\n");
}

TEST_F(LiftedProgram, IsKnownToScanAndWarm) {
  build_host(kLiftable + kAsked +
             "__global__ void odd(long* p) { *p = __cvta_generic_to_constant(p); }");
  const Variables with_decoder = variables_;
  const Outcome scanned = run_program({shimcheck_program(), "scan", host_}, variables_);
  EXPECT_THAT(scanned.out, HasSubstr("from the code for 7.5: 2 of 3 in a sample lift"));
  EXPECT_THAT(scanned.out, HasSubstr("This part will fail: some kernels of"));
  EXPECT_THAT(scanned.out, Not(HasSubstr(" fetch ")));
  remove_decoder();
  const auto report = shimcheck_report(0, {"fetch", host_, "--dry-run"}, variables_);
  EXPECT_THAT(report["packages"].dump(), HasSubstr("nvdisasm"));
  EXPECT_THAT(run_program({shimcheck_program(), "warm", host_}, variables_).err,
              HasSubstr("fetch --decoder"));
  EXPECT_EQ(shimcheck_report(0, {"warm", host_}, with_decoder)["lifted"][0]["lifted"], 2);
  EXPECT_EQ(run({"ask", "dead"}).out, "ask works\ndead works\n");
  variables_["CUDNN_SHIM_LIFT"] = "off";
  EXPECT_EQ(shimcheck_report(1, {"scan", host_}, variables_)["verdict"], "cannot-help");
}

TEST_F(LiftedProgram, RunsFromABundleWithNoDecoderOrCache) {
  build_host(kLiftable + kAsked);
  const Path folder = host_.parent_path();
  EXPECT_EQ(shimcheck_report(0, {"bundle", folder}, variables_)["verdict"], "works");
  remove_decoder();
  fs::remove_all(cache_);
  EXPECT_EQ(run_program({host_, "", "capability", "ask", "dead"}, variables_).out,
            "7.5\nask works\ndead works\n");
  EXPECT_EQ(shimcheck_report(0, {"scan", folder}, variables_)["verdict"], "works");
  EXPECT_THAT(run_program({shimcheck_program(), "bundle", folder, "--log", "info"}, variables_).err,
              HasSubstr("Nothing was changed"));
  EXPECT_TRUE(fs::exists(folder / kBundleFolder / kLiftedPack));
}

TEST(LiftedCache, DropsTheOldestGroupsAndNeverGivesAnotherKeysText) {
  const ScratchFolder scratch;
  const LiftedCache cache(scratch.path());
  for (int age = 1; age <= 3; ++age) {
    ASSERT_TRUE(cache.write({concat("g", age), "k"}, concat("text", age)));
    fs::last_write_time(scratch.path() / concat("g", age),
                        fs::file_time_type::clock::now() - std::chrono::hours(age));
  }
  write_file(scratch.path() / "pack", cache.pack({"g1", "g3"}));
  EXPECT_EQ(read_from_pack(scratch.path() / "pack", {"g3", "k"}), "text3");
  EXPECT_EQ(read_from_pack(scratch.path() / "pack", {"g2", "k"}), std::nullopt);
  fs::remove(scratch.path() / "pack");
  cache.trim(2 * 4096);
  EXPECT_EQ(cache.read({"g2", "k"}), "text2");
  EXPECT_EQ(cache.read({"g3", "k"}), std::nullopt);
  fs::rename(scratch.path() / "g1", scratch.path() / "g3");
  EXPECT_EQ(cache.read({"g3", "k"}), std::nullopt);
}

TEST_F(LiftedProgram, StartsOneDecoderForSeveralKernels) {
  if (!can_run_unseen_apart()) GTEST_SKIP() << "it needs Linux 5.9";
  build_host(kLiftable + kAsked);
  const Path starts = count_starts_of_decoder();
  EXPECT_EQ(run({"ask", "dead"}).out, "ask works\ndead works\n");
  EXPECT_EQ(read_file(starts), "\n");
}

TEST_F(LiftedProgram, IsLiftedOnceForManyRanksAndServesOtherUsersFromThere) {
  build_host(kLiftable);
  const Path starts = count_starts_of_decoder();
  const Outcome outcome =
      run_program({shimcheck_program(), "run", "--", "sh", "-c",
                   R"(for rank in 1 2 3 4 5 6; do "$0" "" dead & done; wait)", host_},
                  variables_);
  EXPECT_EQ(occurrences(outcome.out, "dead works"), 6U) << outcome.err;
  EXPECT_EQ(read_file(starts), "\n");

  remove_decoder();
  variables_["XDG_DATA_DIRS"] = cache_;
  variables_["XDG_CACHE_HOME"] = scratch_.make("another user's");
  EXPECT_EQ(run({"dead"}).out, "dead works\n");
}

}  // namespace
}  // namespace cudnn_shim::test
