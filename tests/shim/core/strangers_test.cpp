// Who besides the user could change a file, and which of them count as strangers.
#include <sys/stat.h>

#include "capability/search/discovery.h"
#include "support/record_store.h"
#include "support/settings_file.h"
#include "support/text.h"
#include "tests/harness/host.h"
#include "tests/harness/mocks.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr uid_t kAlice = 7001;  // with a private group of the same number
constexpr uid_t kBob = 7002;
constexpr gid_t kLab = 7100;
constexpr gid_t kOtherLab = 7101;

class Strangers : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 || chown(library_.c_str(), kAlice, kLab) != 0)
      GTEST_SKIP() << "needs root, to give files away";
    give(library_, 0644);
    give(scratch_.path(), 0755);
    make_text(root_ / "etc/passwd",
              "root:x:0:0::/:/bin/sh\nhalt:x:7:0::/:/sbin/halt\nalice:x:7001:7001::/:/bin/sh\n"
              "bob:x:7002:100::/:/bin/sh\n");
    list_groups("alice:x:7001:\nlab:x:7100:alice\n");
  }

  void list_groups(const std::string& lines) const {
    make_text(root_ / "etc/group", "root:x:0:\nusers:x:100:\n" + lines);
  }

  static Path give(const Path& path, mode_t mode, uid_t owner = 0, gid_t group = 0) {
    EXPECT_EQ(lchown(path.c_str(), owner, group), 0);
    EXPECT_TRUE(fs::is_symlink(path) || chmod(path.c_str(), mode) == 0);
    return path;
  }

  std::string objection(const Path& file) const { return Trust(grounds_).objection(file); }

  // What the shim says of a cuDNN 9 in the project's folder.
  std::string defect_of_backend() const {
    Settings settings;
    settings.search = {project_ / "cudnn"};
    settings.trust = grounds_.named;
    return discover(settings, process_, cudnn::kLibrary).candidates.at(0).defect;
  }

  ScratchFolder scratch_;
  Path root_ = scratch_.path() / "root";
  Path project_ = scratch_.path() / "project";
  Path library_ = make_text(project_ / "deep/lib/library", "");
  Trust::Grounds grounds_{.root = root_};
  Process process_;
};

TEST_F(Strangers, MayChangeNeitherTheFileNorAnyFolderAboveIt) {
  EXPECT_EQ(objection(library_), "");
  for (Path place = library_; place != scratch_.path(); place = place.parent_path()) {
    give(place, 0757);
    EXPECT_THAT(objection(library_), HasSubstr(concat("every user can write to ", place, ";")));
    give(place, 0775, 0, kLab);
    EXPECT_THAT(objection(library_), HasSubstr(concat("group 7100 can write to ", place, ";")));
    give(place, 0555, kBob);
    EXPECT_THAT(objection(library_), HasSubstr(concat(place, " belongs to user 7002;")));
    give(place, 0755, 0, kLab);
    EXPECT_EQ(objection(library_), "");
  }
}

TEST_F(Strangers, MayShareAStickyFolderThatIsOnlyPassed) {
  give(project_, 01777);
  EXPECT_EQ(objection(library_), "");
  EXPECT_THAT(objection(make_text(project_ / "library", "")), HasSubstr("a folder of your own"));
  give(project_ / "deep", 0755, kBob);
  EXPECT_THAT(objection(library_), HasSubstr("belongs to user 7002"));
}

TEST_F(Strangers, AreSeenOnBothSidesOfALink) {
  const Path links = scratch_.make("links");
  fs::create_symlink("../project/deep/./lib/", links / "folder");
  fs::create_symlink(library_, links / "file");
  for (const Path& path : {links / "folder/library", links / "file", links / "folder/../lib"}) {
    EXPECT_EQ(objection(path), "") << path;
    for (const Path& open : {project_ / "deep", links}) {
      give(open, 0777);
      EXPECT_THAT(objection(path), HasSubstr(concat("write to ", open))) << path;
      give(open, 0755);
    }
  }
  give(links, 01777);
  give(links / "folder", 0, kBob);
  EXPECT_THAT(objection(links / "folder/library"), HasSubstr("belongs to user 7002"));
  fs::create_symlink("loop", links / "loop");
  EXPECT_THAT(objection(links / "loop"), HasSubstr("cannot be reached"));
}

TEST_F(Strangers, AreSeenInAnAccessList) {
  const auto allow = [this](const char* entry) {
    return run_program({"setfacl", "-b", "-m", entry, project_}).status == 0;
  };
  if (!allow("u:7002:r-x")) GTEST_SKIP() << "needs setfacl, and a disk with access lists";
  EXPECT_EQ(objection(library_), "");
  ASSERT_TRUE(allow("u:7002:rwx"));
  EXPECT_THAT(objection(library_), HasSubstr("user 7002 can write"));
  ASSERT_TRUE(allow("g:7100:rwx"));
  EXPECT_THAT(objection(library_), HasSubstr("group 7100 can write"));
  ASSERT_TRUE(allow("u:7002:rwx,m::r-x"));
  EXPECT_EQ(objection(library_), "");
  // The mode's bits for the group are then the list's mask, and give the group nothing.
  give(project_, 0755, 0, kLab);
  ASSERT_TRUE(allow("u:0:rwx,g::r-x"));
  EXPECT_EQ(objection(library_), "");
}

TEST_F(Strangers, AreNotInAPrivateGroupOrTheAdministrators) {
  const auto objection_of_alice = [this](gid_t group) {
    give(project_, 0775, kAlice, group);
    return in_child({}, [this] {
      ASSERT_TRUE(setgid(kAlice) == 0 && setuid(kAlice) == 0);
      std::cerr << objection(library_);
    });
  };
  EXPECT_EQ(objection_of_alice(kAlice), "");
  EXPECT_EQ(objection_of_alice(0), "");
  // A directory service may have more members for these than the files list.
  EXPECT_THAT(objection_of_alice(kLab), HasSubstr("run chmod g-w on it"));
  EXPECT_NE(objection_of_alice(kOtherLab), "");
  EXPECT_NE(objection_of_alice(100), "");
  for (const char* joined : {"alice:x:7001:bob\n", "alice:x:7001:alice,unlisted\n"}) {
    list_groups(joined);
    EXPECT_NE(objection_of_alice(kAlice), "") << joined;
  }
  list_groups("staff:x:50:\n");
  EXPECT_EQ(objection_of_alice(kAlice), "");
  EXPECT_EQ(objection_of_alice(50), "");
  list_groups("staff:x:50:bob\n");
  EXPECT_NE(objection_of_alice(50), "");
}

TEST_F(Strangers, AreNotThoseWhoCanChangeTheRunningProgram) {
  give(project_, 02775, 0, kLab);
  give(project_ / "deep", 02775, kBob, kLab);
  EXPECT_NE(objection(library_), "");
  grounds_.code = {make_text(project_ / "env/program", "")};
  EXPECT_EQ(objection(library_), "");
  give(project_ / "deep", 02775, kBob, kOtherLab);
  EXPECT_THAT(objection(library_), HasSubstr("group 7101"));

  give(project_ / "deep", 0755);
  give(project_, 0777);
  EXPECT_EQ(objection(library_), "");
  EXPECT_NE(objection(make_text(project_ / "library", "")), "");
  // Nobody can replace the program in a sticky folder, so its writers gain nothing.
  give(project_, 01775, 0, kLab);
  give(project_ / "deep", 0775, 0, kLab);
  EXPECT_THAT(objection(library_), HasSubstr("group 7100"));
}

TEST_F(Strangers, OutsideAUserNamespaceCountAsRootExceptInAnOpenFolder) {
  give(project_ / "deep", 0755, 65534);
  make_text(root_ / "proc/self/uid_map", "         0          0 4294967295\n");
  EXPECT_NE(objection(library_), "");
  make_text(root_ / "proc/self/uid_map", "         0       1000          1\n");
  EXPECT_EQ(objection(library_), "");
  grounds_.code = {give(make_text(scratch_.path() / "program", ""), 0755, 65534)};
  give(project_, 01777);
  EXPECT_THAT(objection(library_), HasSubstr("belongs to user 65534"));
}

TEST_F(Strangers, AreTrustedInTheFolderThatTheMessageNamesAndNowhereElse) {
  const Path beside = make_text(project_ / "beside/library", "");
  give(project_, 0777);
  EXPECT_THAT(objection(library_), testing::EndsWith(concat(" to ", project_ / "deep/lib")));
  grounds_.named = {project_ / "deep/lib"};
  EXPECT_EQ(objection(library_), "");
  EXPECT_NE(objection(beside), "");
  fs::create_symlink(beside, project_ / "deep/lib/link");
  fs::create_symlink(library_.parent_path(), give(scratch_.make("open"), 0777) / "link");
  EXPECT_NE(objection(scratch_.path() / "open/link/library"), "");
  give(beside, 0666);
  EXPECT_NE(objection(project_ / "deep/lib/link"), "");
}

TEST_F(Strangers, KeepABackendFromBeingChosenUntilTheirFolderIsTrusted) {
  const Path cudnn = scratch_.make("project/cudnn", fake_cudnn_folder(9));
  EXPECT_EQ(defect_of_backend(), "");
  give(cudnn / "libcudnn_ops.so.9", 0666);
  EXPECT_THAT(defect_of_backend(), HasSubstr(concat("chmod -R go-w on ", cudnn)));
  give(cudnn / "libcudnn_ops.so.9", 0644);
  give(project_, 02775, 0, kLab);
  EXPECT_THAT(defect_of_backend(), testing::EndsWith(concat("CUDNN_SHIM_TRUST to ", project_)));
  process_.loaded = {library_};
  EXPECT_EQ(defect_of_backend(), "");
  process_.loaded.clear();
  grounds_.named = {project_};
  EXPECT_EQ(defect_of_backend(), "");
}

TEST_F(Strangers, CannotSupplyWhatABackendNeeds) {
  const Path cudnn = scratch_.make("project/cudnn", fake_cudnn_folder(9));
  fs::copy(build_folder() / "tests/fake-cublas-user/libcudnn_adv.so.9", cudnn,
           fs::copy_options::overwrite_existing);
  const Path cublas = scratch_.make("shared/cublas", fake_cublas_folder(120));
  // Under a root of its own, the process finds no cuBLAS of this machine's.
  process_.root = root_;
  const Path libc = LibrarySearch(Process()).find("libc.so.6", {});
  process_.environment.set("LD_LIBRARY_PATH", concat(cublas, ":", libc.parent_path()));
  EXPECT_EQ(defect_of_backend(), "");
  for (const Path& open : {cublas.parent_path(), cublas / "libcublasLt.so.12"}) {
    give(open, 0775, 0, kLab);
    EXPECT_THAT(defect_of_backend(), HasSubstr(concat("group 7100 can write to ", open)));
    give(open, 0755);
  }
}

TEST_F(Strangers, CannotSupplyARuntimeToRun) {
  const Path runtime =
      make_library(project_ / "deep/libcudart.so.11.0", "int cudaFree(void) { return 0; }");
  const Path program =
      make_program(scratch_.path() / "program", "int main(void) { return cudaFree(); }", {runtime});
  const Words search{"--search", runtime.parent_path()};
  EXPECT_EQ(run_through_shim(search, {program}).status, 0);
  give(project_, 0775, 0, kLab);
  EXPECT_NE(run_through_shim(search, {program}).status, 0);
  EXPECT_EQ(run_through_shim(search, {program}, {{"CUDNN_SHIM_TRUST", project_}}).status, 0);
}

TEST_F(Strangers, CannotWriteSettingsNorVouchForThemselves) {
  const Path file = make_text(project_ / "deep" / kSettingsFileName, "math = 'tf32'\ntrust = '..'");
  give(project_, 0775, 0, kLab);
  const Settings refused = read_settings({}, {file});
  EXPECT_EQ(refused.math, MathSetting::kExact);
  EXPECT_THAT(refused.trust, IsEmpty());
  EXPECT_THAT(refused.warnings, ElementsAre(AllOf(HasSubstr("is ignored"), HasSubstr("7100"))));

  const Path own = make_text(scratch_.path() / kSettingsFileName, "trust = ['project']");
  EXPECT_EQ(read_settings({}, {own, file}).math, MathSetting::kTf32);
  EXPECT_EQ(read_settings({}, {file}, {{library_}}).math, MathSetting::kTf32);
  Program reader;
  reader.add_arguments({library_});
  EXPECT_EQ(read_settings({}, {file}, reader).math, MathSetting::kExact);
}

TEST_F(Strangers, CannotWriteToTheFoldersThatWeMake) {
  give(project_, 02755, 0, kLab);
  run_program({"setfacl", "-d", "-m", "g:7101:rwx", project_ / "deep"});
  in_child({}, [this] {
    umask(0);
    for (const Path& file : {project_ / "a/b/kernel", project_ / "deep/a/b/kernel"}) {
      ASSERT_TRUE(replace_file(file, "code"));
      EXPECT_EQ(objection(file), "");
    }
  });
}

}  // namespace
}  // namespace cudnn_shim::test
