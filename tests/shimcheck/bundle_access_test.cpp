// Who may use a bundled application, and with which rights.
#include <grp.h>
#include <linux/capability.h>
#include <linux/xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tests/shimcheck/bundle_life.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using testing::StartsWith;

class BundleAccess : public BundleLife {
 protected:
  static constexpr unsigned kColleague = 61001;
  static constexpr unsigned kOwner = 61002;
  static constexpr unsigned kProjectGroup = 61003;

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root, to act as other users";
    fs::permissions(scratch_.path(), fs::perms(0755));
    if (!set(scratch_.make("trial"), XATTR_NAME_POSIX_ACL_ACCESS, list_for_colleague()))
      GTEST_SKIP() << "needs a file system with access lists";
    program_ = make_app();
  }

  static std::string bytes(const std::vector<std::uint32_t>& words) {
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])};
  }

  // u::rwx, u:colleague:r-x, g::---, m::r-x, o::---
  static std::string list_for_colleague() {
    return bytes({2, 0x70001, ~0U, 0x50002, kColleague, 0x4, ~0U, 0x50010, ~0U, 0x20, ~0U});
  }

  static std::string raw_sockets() {
    return bytes({VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE, 1U << CAP_NET_RAW, 0, 0, 0});
  }

  static bool set(const Path& file, const char* name, const std::string& value) {
    return setxattr(file.c_str(), name, value.data(), value.size(), 0) == 0;
  }

  static std::string get(const Path& file, const char* name) {
    std::string value(256, '\0');
    value.resize(std::max<ssize_t>(getxattr(file.c_str(), name, value.data(), value.size()), 0));
    return value;
  }

  // setpriv itself would start a program with root's rights.
  static Outcome as_user(unsigned user, const Words& command) {
    Words words = {"setpriv",    "--reuid",  concat(user),          "--regid",
                   concat(user), "--groups", concat(kProjectGroup), "env"};
    words.insert(words.end(), command.begin(), command.end());
    return run_program(words, {{"HOME", "/nowhere"}});
  }

  // The build may lie where only root can go.
  Words shimcheck_for_all(const Words& flags) const {
    const Path prefix = scratch_.path() / "prefix";
    if (!fs::exists(prefix)) {
      fs::copy(shimcheck_program(), scratch_.make("prefix/bin"));
      scratch_.make("prefix/lib/cudnn-shim/cudnn7", shim_folder(7));
      fs::copy(hook_file(kMaskLibrary), prefix / "lib/cudnn-shim");
      scratch_.make("prefix/backend", fake_cudnn_folder(9));
      shell(prefix, "chmod -R a+rX .");
    }
    Words words = {
        prefix / "bin/shimcheck", "bundle", app_, "--gpu", "9.0", "--driver", "13.0", "--backend",
        prefix / "backend"};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  const Words mask_ = {"--report-cc", "5.2"};
  Path program_;
};

TEST_F(BundleAccess, LetsInExactlyThoseWhomAnAccessListDid) {
  shell(app_, concat("chgrp -R ", kProjectGroup, " ."));
  ASSERT_TRUE(set(app_, XATTR_NAME_POSIX_ACL_ACCESS, list_for_colleague()));
  for (const auto& entry : fs::recursive_directory_iterator(app_))
    ASSERT_TRUE(set(entry, XATTR_NAME_POSIX_ACL_ACCESS, list_for_colleague()));
  bundle(app_, mask_);
  EXPECT_THAT(as_user(kColleague, {program_}).out, StartsWith("7605 release 1"));
  for (const char* name :
       {"bin/program", "lib/libcudnn.so.7", ".cudnn-shim", ".cudnn-shim/originals/lib"})
    EXPECT_EQ(get(app_ / name, XATTR_NAME_POSIX_ACL_ACCESS), list_for_colleague()) << name;
}

TEST_F(BundleAccess, AddsNoListThatAFolderHandsDown) {
  ASSERT_TRUE(set(app_, XATTR_NAME_POSIX_ACL_DEFAULT, list_for_colleague()));
  fs::permissions(program_, fs::perms(0750));
  bundle(app_, mask_);
  EXPECT_EQ(get(program_, XATTR_NAME_POSIX_ACL_ACCESS), "");
  EXPECT_EQ(as_user(kColleague, {program_}).out, "");
}

TEST_F(BundleAccess, KeepsOwnerModeAndOtherAttributes) {
  const Path library = app_ / "lib/libcudnn.so.7.6.5";
  for (const Path& file : {program_, library}) {
    ASSERT_TRUE(set(file, "user.origin", "the vendor"));
    ASSERT_EQ(chown(file.c_str(), kOwner, kProjectGroup), 0);
  }
  fs::permissions(program_, fs::perms(0510));
  fs::permissions(library, fs::perms(02550));
  bundle(app_, mask_);
  for (const auto& [file, mode] : {std::pair(program_, 0510U), {library, 02550U}}) {
    struct stat status {};
    stat(file.c_str(), &status);
    EXPECT_EQ(std::tuple(status.st_uid, status.st_gid, status.st_mode & 07777U),
              std::tuple(kOwner, kProjectGroup, mode));
    EXPECT_EQ(get(file, "user.origin"), "the vendor");
  }
}

TEST_F(BundleAccess, KeepsWhatWasGrantedAfterBundling) {
  bundle(app_, mask_);
  ASSERT_TRUE(set(program_, XATTR_NAME_POSIX_ACL_ACCESS, list_for_colleague()));
  for (const Words& flags : {Words{"--log", "error"}, Words{"--undo"}}) {
    bundle(app_, flags);
    EXPECT_EQ(get(program_, XATTR_NAME_POSIX_ACL_ACCESS), list_for_colleague());
  }
}

TEST_F(BundleAccess, GivesAPrivilegedProgramTheShimOnlyByAPathThatIsKept) {
  const Path cudnn = app_ / "lib/libcudnn.so.7";
  for (const bool by_capability : {true, false}) {
    fs::remove(program_);
    make_program(program_, R"(int main(void) {
        return printf("%d secure %d", cudnnGetVersion(), getauxval(23)) < 0; })",
                 {cudnn, "-Wl,-rpath," + cudnn.parent_path().string()});
    fs::permissions(program_, fs::perms(by_capability ? 0755 : 02755));
    ASSERT_TRUE(!by_capability || set(program_, XATTR_NAME_CAPS, raw_sockets()));
    if (as_user(kColleague, {program_}).out != "0 secure 1") GTEST_SKIP() << "mounted nosuid";
    const auto before = snapshot(app_);
    EXPECT_THAT(try_bundle(app_, mask_).err, HasSubstr("Add --keep-path"));
    fs::permissions(app_, fs::perms(0775));
    EXPECT_THAT(try_bundle(app_, {"--report-cc", "5.2", "--keep-path"}).err,
                HasSubstr("would gain its rights"));
    fs::permissions(app_, fs::perms(0755));
    EXPECT_EQ(snapshot(app_), before);
    bundle(app_, {"--report-cc", "5.2", "--keep-path"});
    EXPECT_EQ(as_user(kColleague, {program_}).out, "7605 secure 1");
    bundle(app_, {"--undo"});
    EXPECT_EQ(as_user(kColleague, {program_}).out, "0 secure 1");
  }
}

TEST_F(BundleAccess, DoesNotCallABundleWorkingWhoseProgramHasSinceGainedPrivileges) {
  bundle(app_, mask_);
  ASSERT_TRUE(set(program_, XATTR_NAME_CAPS, raw_sockets()));
  EXPECT_THAT(try_bundle(app_, {}).err, HasSubstr("Add --keep-path"));
  bundle(app_, {"--keep-path"});
  EXPECT_EQ(get(program_, XATTR_NAME_CAPS), raw_sockets());
}

TEST_F(BundleAccess, WorksForAGroupAndIsRefusedWholeToWhoeverCannotKeepAnOwner) {
  shell(app_, concat("chown -R ", kOwner, ":", kProjectGroup,
                     " .; chmod -R g+w,o= .; find . -type d -exec chmod g+s {} +"));
  const auto expect_refused = [this](const Words& flags) {
    const auto before = snapshot(app_);
    EXPECT_THAT(as_user(kColleague, shimcheck_for_all(flags)).err,
                HasSubstr("cannot be given its owner"));
    EXPECT_EQ(snapshot(app_), before);
  };
  const auto original = snapshot(app_);
  expect_refused(mask_);
  const Outcome made =
      as_user(kOwner, shimcheck_for_all({"--report-cc", "5.2", "--report-version", "7.0.2"}));
  EXPECT_EQ(made.status, 0) << made.err;
  const Outcome started = as_user(kColleague, {program_});
  EXPECT_THAT(started.out + started.err, testing::MatchesRegex("7002 release 1 [^\n]*"));
  expect_refused({"--log", "info"});
  EXPECT_EQ(as_user(kColleague, shimcheck_for_all({"--undo"})).status, 0);
  EXPECT_EQ(snapshot(app_), original);
}

TEST_F(BundleAccess, FollowsAColleaguesEditAndCarriedBackendsInAGroupsFolder) {
  fs::copy(host_file("handle_host"), app_ / "bin");
  shell(app_, concat("chown -R ", kOwner, ":", kProjectGroup,
                     " .; chmod -R g+w,o= .; find . -type d -exec chmod g+s {} +"));
  ASSERT_EQ(as_user(kOwner, shimcheck_for_all({"--with-backends"})).status, 0);
  const Path settings = app_ / "lib/cudnn-shim.toml";
  ASSERT_EQ(as_user(kColleague, {"sed", "-i", "$a log = 'info'", settings}).status, 0);
  const Outcome renewed = as_user(kOwner, shimcheck_for_all(mask_));
  EXPECT_EQ(renewed.status, 0) << renewed.err;
  const Path driver = scratch_.make("driver", fake_driver_folder());
  shell(scratch_.path(), "rm -r prefix; chmod -R a+rX driver");
  EXPECT_THAT(as_user(kColleague, {concat("LD_LIBRARY_PATH=", driver, ":", app_ / "lib"),
                                   app_ / "bin/handle_host"})
                  .err,
              HasSubstr(".cudnn-shim/backends/libcudnn.so.9"));
}

}  // namespace
}  // namespace cudnn_shim::test
