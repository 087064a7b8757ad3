// A bundle on its way to another machine: what packaging does to it, and what it takes along.
#include "tests/shimcheck/bundle_life.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::Not;
using testing::StartsWith;

class BundlePackaging : public BundleLife {
 protected:
  // As the application's own cuDNN 7.6.5 answers, with nothing of ours left to load.
  static void expect_unbundled(const Path& component) {
    const Outcome outcome = start({component / "bin/program"});
    EXPECT_THAT(outcome.out, StartsWith("0 release 1")) << outcome.err;
  }

  // The names of the files and links below the folder that hold that text.
  static std::string holders_of(const std::string& text, const Path& folder) {
    std::string names;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      const std::string bytes = entry.is_symlink()        ? fs::read_symlink(entry).string()
                                : entry.is_regular_file() ? read_file(entry)
                                                          : "";
      if (bytes.find(text) != std::string::npos) names += concat(entry.path(), "\n");
    }
    return names;
  }

  const Words mask_ = {"--report-cc", "5.2"};
};

TEST_F(BundlePackaging, GivesBackTheOriginalsOfStrippedFiles) {
  const Path program = make_app();
  const auto before = snapshot(app_);
  for (const bool renews : {false, true}) {
    bundle(app_, mask_);
    shell(app_, "strip bin/program lib/libcudnn.so.7.6.5 .cudnn-shim/*.so");
    if (renews) bundle(app_, {"--log", "error"});
    EXPECT_THAT(start({program}).out, StartsWith("7605 release 1"));
    EXPECT_TRUE(bundle(app_, {"--undo"})["notes"].empty());
    EXPECT_EQ(snapshot(app_), before);
  }
}

TEST_F(BundlePackaging, KeepsAnyOtherChangeToAProgramAndTakesOutItsLinks) {
  const std::function<void(const Path&)> changes[] = {
      [](const Path& file) { write_file(file, read_file(file) + "a signature"); },
      [](const Path& file) { patch_file(file, "release %d %s", "release %d+%s"); },
      [](const Path& file) {
        shell(file.parent_path(), "objcopy --add-section .extra=/etc/passwd program");
      },
      // As sstrip leaves it, with no table of sections.
      [](const Path& file) { write_file(file, read_file(file).replace(60, 4, 4, '\0')); }};
  for (const auto& change : changes) {
    fs::remove_all(app_);
    const Path program = make_app();
    const std::string original = read_file(program);
    bundle(app_, mask_);
    change(program);
    const std::string changed = read_file(program);
    const std::string said = start({program}).out;
    EXPECT_THAT(bundle(app_, {"--undo"})["notes"].dump(), Not(HasSubstr("delete")));
    EXPECT_EQ(start({program}).out, "0" + said.substr(4));
    EXPECT_EQ(fs::file_size(program), changed.size());
    EXPECT_TRUE(read_file(app_ / ".cudnn-shim-superseded/program") == original);
  }
}

TEST_F(BundlePackaging, KeepsAFolderThatPatchelfHasAdded) {
  if (run_program({"patchelf", "--version"}).status != 0) GTEST_SKIP() << "needs patchelf";
  make_app();
  bundle(app_, mask_);
  make_library(app_ / "more/libmore.so", "int more;");
  shell(app_, R"sh(patchelf --add-needed libmore.so bin/program
      patchelf --set-rpath "$(patchelf --print-rpath bin/program)"':$ORIGIN/../more' bin/program
      patchelf --set-rpath '$ORIGIN' lib/libcudnn.so.7.6.5)sh");
  bundle(app_, {"--undo"});
  expect_unbundled(app_);
  EXPECT_EQ(run_program({"patchelf", "--print-rpath", app_ / "bin/program"}).out,
            "$ORIGIN/../lib:$ORIGIN/../more\n");
}

TEST_F(BundlePackaging, UndoesAComponentThatWasStrippedAndThenZippedOrMoved) {
  for (const char* journey : {"cp -rL a b; rm -r a; mv b a; ln -s a b", "mv a b"}) {
    SCOPED_TRACE(journey);
    shell(app_, "rm -rf a b .cudnn-shim-superseded");
    install(make_release(1), app_ / "a");
    bundle(app_, mask_);
    shell(app_, concat("strip a/bin/program a/lib/libcudnn.so.7.6.5; ", journey));
    bundle(app_, {"--undo"});
    expect_unbundled(app_ / "b");
  }
}

TEST_F(BundlePackaging, UndoesEqualShimsThatWereTurnedIntoLinks) {
  const Path release = make_release(1);
  for (const char* name : {"a", "b", "c"}) install(release, app_ / name);
  const auto before = snapshot(app_);
  bundle(app_);
  shell(app_, "for twin in a c; do ln -sf ../../b/lib/libcudnn.so.7.6.5 $twin/lib; done");
  bundle(app_, {"--undo"});
  EXPECT_EQ(snapshot(app_), before);
}

TEST_F(BundlePackaging, LeavesAProgramThatStartsThoughItsOriginalWasLeftOut) {
  make_app();
  bundle(app_, mask_);
  fs::remove(app_ / ".cudnn-shim/originals/bin/program");
  bundle(app_, {"--undo"});
  expect_unbundled(app_);
}

TEST_F(BundlePackaging, NamesTheHiddenFolderThatACopyHasLeftBehind) {
  const Path program = make_app();
  const auto copy_of_bundle = [&](const Words& flags) {
    bundle(app_, flags);
    shell(scratch_.path(), "rm -rf copy; mkdir copy; cp -r app/* copy");
    bundle(app_, {"--undo"});
    const Path copy = scratch_.path() / "copy";
    const auto before = snapshot(copy);
    for (const Words& again : {Words{"--undo"}, Words{}, mask_})
      EXPECT_THAT(bundle(copy, again, 1)["next_step"].dump(), HasSubstr("`cp -r app/*`"));
    EXPECT_EQ(snapshot(copy), before);
    return Path(copy / "bin/program");
  };
  copy_of_bundle({});
  EXPECT_THAT(shimcheck_report(1, {"scan", copy_of_bundle(mask_)})["next_step"].dump(),
              HasSubstr("`cp -r app/*`"));
  write_file(program, read_file(program) + "an archive");
  EXPECT_THAT(start({copy_of_bundle(mask_)}).err, HasSubstr(".cudnn-shim is missing"));
}

TEST_F(BundlePackaging, HoldsNoPathOfTheMachineThatMadeIt) {
  const Path program = make_app();
  write_file(app_ / "bin/packed", read_file(program) + "an archive");
  fs::permissions(app_ / "bin/packed", fs::perms(0755));
  fs::copy(program, app_ / "bin/python3.7");
  const Path backend = scratch_.make("private/backend", fake_cudnn_folder(9));
  const Variables named = {{"CUDNN_SHIM_BACKEND", backend}};
  const Variables searched = {{"CUDNN_SHIM_SEARCH", backend}, {"CUDNN_SHIM_BACKEND", "9.10"}};
  const std::pair<Words, Variables> requests[] = {
      {{}, named},
      {{}, searched},
      {{"--with-backends", "--backend", backend}, {}},
      {{"--with-backends", "--search", backend, "--trust", backend, "--backend", "v9.10"}, {}},
      {{"--search", app_ / "lib", "--log-file", app_ / "log", "--program", app_ / "bin/python3.7"},
       named}};
  for (auto [flags, variables] : requests) {
    flags.insert(flags.end(), mask_.begin(), mask_.end());
    SCOPED_TRACE(join(flags, " "));
    const Outcome outcome = try_bundle(app_, flags, variables);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(holders_of(scratch_.path(), app_), "");
    EXPECT_EQ(holders_of(build_folder() / "lib", app_), "");
    EXPECT_EQ(outcome.out.find(concat(variables == named ? "--backend " : "--search ", backend)) !=
                  std::string::npos,
              !variables.empty());
    bundle(app_, {"--undo"});
  }
}

TEST_F(BundlePackaging, KeepsTheFoldersThatAreNamedAndMovesThoseInsideWithIt) {
  make_app();
  const Path outside = scratch_.make("outside");
  scratch_.make("app/9.10", fake_cudnn_folder(9));
  bundle(app_, {"--backend", app_ / "9.10", "--search", concat(outside, ":~/."), "--log", "info",
                "--log-file", app_ / "log"});
  EXPECT_THAT(read_file(app_ / "lib/cudnn-shim.toml"),
              HasSubstr(concat("[\"", outside, "\", \"~/.\"")));
  const Path moved = scratch_.path() / "moved";
  fs::rename(app_, moved);
  EXPECT_THAT(try_bundle(moved, {}).out, HasSubstr("bundled already"));
  fs::copy(host_file("handle_host"), moved / "bin");
  start({"env", "LD_PRELOAD=" + (moved / "lib/libcudnn.so.7").string(), moved / "bin/handle_host"});
  EXPECT_THAT(read_file(moved / "log"), HasSubstr((moved / "9.10/libcudnn.so.9").string()));
}

TEST_F(BundlePackaging, MovesWithAnInterpreterThatARelativeLinkLeadsTo) {
  const Path both = scratch_.make("both");
  install(make_release(1), both / "base");
  make_module(make_venv(both / "venv") / "a/ext.so", "return cudnnGetVersion();",
              {fake_cudnn_folder(7) / "libcudnn.so.7"});
  shell(both, "ln -sf ../../base/bin/program venv/bin/python");
  bundle(both / "venv");
  EXPECT_EQ(holders_of(scratch_.path(), both / "venv"), "");
  fs::rename(both, scratch_.path() / "moved");
  EXPECT_THAT(start({scratch_.path() / "moved/venv/bin/python"}).out, HasSubstr("release 1"));
}

TEST_F(BundlePackaging, LetsACopyOfItsPythonStartIfItsPathIsKept) {
  fs::rename(make_app(), app_ / "bin/python3.7");
  bundle(app_, {"--keep-path"});
  const Path moved = scratch_.path() / "moved";
  fs::rename(app_, moved);
  bundle(moved);
  EXPECT_EQ(holders_of(app_, moved), "");
  const Path venv = scratch_.make("venv");
  fs::copy(moved / "bin", venv / "bin");
  fs::create_directory_symlink(moved / "lib", venv / "lib");
  EXPECT_THAT(start({venv / "bin/python3.7"}).out, StartsWith("7605 release 1"));
}

}  // namespace
}  // namespace cudnn_shim::test
