// What happens to a bundled application in ordinary life.
#include <sys/stat.h>

#include <random>

#include "tests/shimcheck/bundle_life.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::StartsWith;

// The model is a second folder, to which the same happens without any bundle.
TEST_F(BundleLife, EndsAsIfThereHadBeenNoBundleWhateverHappens) {
  const Path releases[] = {make_release(1), make_release(2), make_release(3)};
  const Path model = scratch_.path() / "model";
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed + 12 * GTEST_FLAG_GET(random_seed));
    std::string story;
    for (const Path& root : {app_, model}) {
      fs::remove_all(root);
      fs::create_directory(root);
      install(releases[0], root / "a");
    }
    for (int step = 0; step < 8; ++step) {
      const std::string one(1, "abc"[random() % 3]);
      const std::string other(1, "abc"[random() % 3]);
      const std::string events[] = {
          concat("cp -aT --remove-destination ", releases[random() % 3], " ", one),
          "rm -rf " + one,
          concat("rm -f ", one, "/bin/program"),
          concat("test -e ", other, " || test ! -e ", one, " || cp -al ", one, " ", other),
          concat("test -e ", other, " || test ! -e ", one, " || mv ", one, " ", other),
          R"(cp -rL --preserve=mode . ../copy && rm -r "$PWD" && mv ../copy "$PWD")"};
      const std::size_t choice = step == 0 ? std::size(events) : random() % (std::size(events) + 2);
      story += (choice < std::size(events) ? events[choice] : "bundle") + "\n";
      SCOPED_TRACE(story);
      if (choice < std::size(events)) {
        for (const Path& root : {app_, model})
          ASSERT_EQ(run_program({"env", "-C", root, "sh", "-c", events[choice]}).status, 0);
        continue;
      }
      Words programs = {"a/bin/program", "b/bin/program", "c/bin/program"};
      std::erase_if(programs, [&](const std::string& name) { return !fs::exists(model / name); });
      // With no program to load it, the mask is refused.
      ASSERT_EQ(run_program({shimcheck_program(), "bundle", app_, "--report-cc", "5.2", "--search",
                             fake_cudnn_folder(9)})
                    .status,
                programs.empty() ? 2 : 0);
      for (const std::string& name : programs) {
        const std::string release = start({model / name}).out.substr(1, 10);
        ASSERT_THAT(start({app_ / name}).out, StartsWith("7605" + release)) << name;
      }
    }
    bundle(app_, {"--undo"});
    fs::remove_all(app_ / ".cudnn-shim-superseded");
    ASSERT_EQ(snapshot(app_), snapshot(model)) << story;
  }
}

TEST_F(BundleLife, GivesACopiedComponentTheOriginalOfItsOwnRelease) {
  const Path second = make_release(2);
  install(make_release(1), app_ / "a");
  install(second, app_ / "b");
  bundle(app_);
  EXPECT_THAT(bundle(app_)["next_step"].get<std::string>(), HasSubstr("bundled already"));
  install(app_ / "b", app_ / "c");
  EXPECT_THAT(start({app_ / "c/bin/program"}).out, StartsWith("7605 release 2"));
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_ / "c"), snapshot(second));
}

TEST_F(BundleLife, FollowsComponentsThatChangedPlaces) {
  const Path first = make_release(1);
  const Path second = make_release(2);
  install(first, app_ / "a");
  install(second, app_ / "b");
  bundle(app_, {"--report-cc", "5.2"});
  for (const auto& [from, to] : {std::pair("a", "c"), {"b", "a"}, {"c", "b"}})
    fs::rename(app_ / from, app_ / to);
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_ / "a"), snapshot(second));
  EXPECT_EQ(snapshot(app_ / "b"), snapshot(first));
}

TEST_F(BundleLife, DoesNotGuessTheOriginalOfAnUnlabelledCopy) {
  const Path cudnn = "lib/libcudnn.so.7.6.5";
  const Path first = make_release(1);
  const Path second = make_release(2);
  install(first, app_ / "a");
  install(first, app_ / "b");
  bundle(app_);
  // As stripping leaves them, or the first release did: equal shims over different originals.
  write_file(app_ / ".cudnn-shim/originals/b" / cudnn, read_file(second / cudnn));
  install(app_ / "b", app_ / "c");
  const std::string shim = read_file(app_ / "c" / cudnn);
  EXPECT_THAT(bundle(app_, {"--undo"}, 1)["notes"].dump(), HasSubstr("whose originals differ"));
  EXPECT_TRUE(read_file(app_ / "b" / cudnn) == read_file(second / cudnn));
  EXPECT_TRUE(read_file(app_ / "c" / cudnn) == shim);
}

TEST_F(BundleLife, LeavesAProgramWhatItIsAndScriptsAsTheyAre) {
  const Path program = make_app();
  fs::create_symlink("program", app_ / "bin/train");
  const std::string script =
      read_file(make_script(app_ / "start.sh", "exec \"${0%/*}/bin/train\""));
  const std::string before = start({app_ / "start.sh"}).out;
  bundle(app_, {"--report-cc", "5.2", "--program", "start.sh"});
  EXPECT_EQ(start({app_ / "start.sh"}).out, "7605" + before.substr(1));
  EXPECT_EQ(read_file(app_ / "start.sh"), script);
  EXPECT_THAT(read_file(program), StartsWith("\177ELF"));
  EXPECT_EQ(shimcheck_report(0, {"scan", app_})["verdict"], "works");
}

TEST_F(BundleLife, GivesAProgramThatCarriesDataALauncher) {
  const Path program = make_app();
  write_file(program, read_file(program) + "an archive");
  EXPECT_THAT(bundle(app_, {"--report-cc", "5.2"})["notes"].dump(), HasSubstr("carries data"));
  EXPECT_THAT(start({program}).out, StartsWith("7605 release 1"));
  EXPECT_THAT(read_file(app_ / "bin/program.real"), testing::EndsWith("an archive"));
}

TEST_F(BundleLife, TakesTheLauncherOutOfAMovedOrCopiedComponent) {
  const Path release = make_release(1);
  write_file(release / "bin/program", read_file(release / "bin/program") + "an archive");
  install(release, app_ / "a");
  bundle(app_, {"--report-cc", "5.2"});
  install(app_ / "a", app_ / "copied");
  fs::rename(app_ / "a", app_ / "moved");
  ASSERT_TRUE(fs::exists(app_ / "moved/bin/program.real"));
  bundle(app_, {"--undo"});
  for (const char* name : {"copied", "moved"}) EXPECT_EQ(snapshot(app_ / name), snapshot(release));
}

TEST_F(BundleLife, ServesAVirtualEnvironmentAndALibraryWithoutAProgram) {
  const auto make_plugin = [](const Path& folder) {
    return make_module(folder / "ext.so", "return cudnnGetVersion();",
                       {fake_cudnn_folder(7) / "libcudnn.so.7"});
  };
  const Path in_venv = make_plugin(make_venv(app_) / "a");
  const auto before = snapshot(app_);
  bundle(app_);
  EXPECT_THAT(start({app_ / "bin/python", in_venv, "use"}).out, StartsWith("7605 "));
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_), before);

  const Path alone = make_plugin(scratch_.path() / "project");
  bundle(alone.parent_path());
  EXPECT_THAT(start({host_file("opening_host"), alone, "use"}).out, StartsWith("7605 "));
}

TEST_F(BundleLife, SetsTheVariablesOfAQuirk) {
  make_text(app_ / "bin/glnxa64/libcudart.so.10.2", "");
  const Path program = make_program(app_ / "bin/glnxa64/program", R"(char* getenv();
      int main(void) { cudnnGetVersion(); return puts(getenv("MW_CUDA_FORWARD_COMPATIBILITY")); })",
                                    {fake_cudnn_folder(7) / "libcudnn.so.7"});
  bundle(app_);
  EXPECT_EQ(start({program}).out, "1\n");
  EXPECT_EQ(start({"env", "MW_CUDA_FORWARD_COMPATIBILITY=0", program}).out, "0\n");
}

TEST_F(BundleLife, LeavesTheMaskOfAPluginsQuirkToTheHook) {
  const Path folder = make_venv(app_) / "a/bin/glnxa64";
  make_text(folder / "libcudart.so.7.5", "");
  make_module(folder / "ext.so", "return cudnnGetVersion();",
              {fake_cudnn_folder(7) / "libcudnn.so.7"});
  bundle(app_);
  EXPECT_TRUE(fs::exists(app_ / ".cudnn-shim" / kMaskLibrary));
  EXPECT_THAT(start({"env", "LD_TRACE_LOADED_OBJECTS=1", app_ / "bin/python"}).out,
              testing::AllOf(HasSubstr(kOpenLibrary), testing::Not(HasSubstr(kMaskLibrary))));
  bundle(app_, {"--report-cc", "off"});
  EXPECT_FALSE(fs::exists(app_ / ".cudnn-shim" / kMaskLibrary));
}

TEST_F(BundleLife, KeepsALibraryThatOnlyTheReplacedOneBroughtIn) {
  const Path lib = app_ / "lib";
  const Path cublas = make_library(lib / "libcublas.so.9.0", "int cublasGetError() { return 77; }");
  const Path tools = make_library(lib / "libnvblas.so.9.0", "int help() { return 5; }");
  const Path cudnn = make_library(lib / "libcudnn.so.7", "int cudnnGetVersion() { return 1; }",
                                  {cublas, tools, rpath_to("")});
  const Path plugin =
      make_module(lib / "ext.so", "return cudnnGetVersion() + help() + cublasGetError();",
                  {cudnn, rpath_to("")});
  const auto before = snapshot(app_);
  const Words call = {host_file("opening_host"), plugin, "use"};
  ASSERT_THAT(start(call).out, StartsWith("83 "));
  bundle(app_, {"--cublas-backend", fake_cublas_folder(120)});
  EXPECT_THAT(start(call).out, StartsWith("7610 "));
  EXPECT_THAT(bundle(app_)["next_step"].dump(), HasSubstr("bundled already"));
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_), before);
}

TEST_F(BundleLife, ChecksItsArgumentsFirstAndKeepsBundlesApart) {
  make_app();
  install(make_release(2), app_ / "inner");
  bundle(app_ / "inner");
  const auto inner = snapshot(app_ / "inner");
  bundle(app_);
  const auto bundled = snapshot(app_);
  for (const Words& wrong :
       {Words{app_, "--program", "bin/absent"}, Words{app_ / "lib", "--fast", "1"}})
    EXPECT_EQ(start({shimcheck_program(), "bundle", wrong[0], wrong[1], wrong[2]}).status, 2);
  EXPECT_EQ(snapshot(app_), bundled);
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_ / "inner"), inner);
}

TEST_F(BundleLife, WaitsForAnotherAtWork) {
  make_app();
  const Outcome outcome =
      start({"sh", "-c", R"(exec 8<"$1"; flock 8; "$0" bundle "$1" --search "$2" 8<&- 2>&1 |
      { read -r line; echo "$line"; flock -u 8; cat; })",
             shimcheck_program(), app_, fake_cudnn_folder(9)});
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr("waiting for"), HasSubstr("Start the application")));
}

TEST_F(BundleLife, IsAsOpenAsTheApplicationWhateverTheUmask) {
  fs::permissions(make_app(), fs::perms(0750));
  fs::permissions(app_, fs::perms(0755));
  fs::permissions(app_ / "lib", fs::perms(0750));
  const mode_t old = umask(077);
  bundle(app_, {"--report-cc", "5.2"});
  umask(old);
  for (const auto& [name, mode] :
       std::map<std::string, int>{{"bin/program", 0750},
                                  {".cudnn-shim", 0755},
                                  {".cudnn-shim/originals/lib", 0750},
                                  {".cudnn-shim/libpreload-mask.so", 0755},
                                  {"lib/cudnn-shim.toml", 0644}})
    EXPECT_EQ(fs::status(app_ / name).permissions(), fs::perms(mode)) << name;
}

TEST_F(BundleLife, SucceedsOnlyIfTheResultWorks) {
  make_app();
  fs::permissions(app_ / "lib", fs::perms::all);
  EXPECT_THAT(bundle(app_, {}, 1)["next_step"].get<std::string>(), HasSubstr("chmod o-w"));
  fs::permissions(app_ / "lib", fs::perms(0755));
  EXPECT_THAT(
      bundle(app_, {"--gpu", "12.0", "--backend", "9.10"}, 1)["next_step"].get<std::string>(),
      HasSubstr(" fetch "));
  fs::copy(host_file("static_host"), app_ / "bin");
  EXPECT_EQ(bundle(app_, {}, 1)["verdict"], "will-not-work");
}

TEST_F(BundleLife, CanCarryItsBackendsAndKeepsThemWhenItIsRenewed) {
  make_app();
  const auto before = snapshot(app_);
  const Path backend = scratch_.make("backend", fake_cudnn_folder(9));
  shimcheck_report(0, {"bundle", app_, "--with-backends", "--backend", "9.10"},
                   {{"CUDNN_SHIM_SEARCH", backend}});
  fs::remove_all(backend);
  shimcheck_report(0, {"bundle", app_, "--log", "info"});
  fs::copy(host_file("handle_host"), app_ / "bin");
  EXPECT_THAT(start({"env", "LD_PRELOAD=" + (app_ / "lib/libcudnn.so.7").string(),
                     app_ / "bin/handle_host"})
                  .err,
              HasSubstr(".cudnn-shim/backends/libcudnn.so.9"));
  fs::remove(app_ / "bin/handle_host");
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_), before);
}

}  // namespace
}  // namespace cudnn_shim::test
