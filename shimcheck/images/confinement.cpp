#include "shimcheck/images/confinement.h"

#include <sched.h>
#include <sys/mount.h>

#include <fstream>

#include "shimcheck/child.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

void require_of_system(bool is_done) {
  if (!is_done)
    throw UsageError(concat("reading an image needs a private mount, which this system refuses (",
                            std::generic_category().message(errno),
                            "). Scan from inside instead: give the container the command `",
                            Passage::kUsualPlace,
                            "/bin/shimcheck scan FOLDER` under `shimcheck run`"));
}

// Only root needs no namespace of users for it.
void make_mounts_private() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWNS) != 0) {
    require_of_system(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << concat(user, " ", user, " 1");
    std::ofstream("/proc/self/gid_map") << concat(group, " ", group, " 1");
  }
  require_of_system(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0);
}

void bind_onto(const Path& source, const Path& target) {
  const bool is_folder = fs::is_directory(source);
  fs::create_directories(is_folder ? target : target.parent_path());
  if (!is_folder && !fs::exists(target)) std::ofstream{target};
  require_of_system(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0);
}

}  // namespace

Json in_confinement(const std::function<Path()>& prepare, const std::function<Json()>& work) {
  Child child([&](const Child::Report& report) {
    Json answer;
    try {
      make_mounts_private();
      require_of_system(chroot(prepare().c_str()) == 0 && chdir("/") == 0);
      answer["result"] = work();
    } catch (const std::exception& problem) {
      answer["problem"] = problem.what();
    }
    report(answer.dump(-1, ' ', false, Json::error_handler_t::replace));
  });
  const std::optional<std::string> line = child.next_line(std::chrono::hours(24));
  if (!line)
    throw UsageError(
        concat("reading the image ended early (", child.finish(), "); check the free memory"));
  const Json answer = Json::parse(*line);
  if (answer.contains("problem")) throw UsageError(answer["problem"]);
  return answer["result"];
}

Path stage_image(const Path& root, const std::vector<Mount>& mounts, const Path& stage) {
  for (const std::string& name : names_in(root)) {
    if (name == "proc" || name == "sys" || name == "dev" || name == kBundleFolder) continue;
    const fs::file_status status = fs::symlink_status(root / name);
    if (is_symlink(status)) fs::copy_symlink(root / name, stage / name);
    if (is_directory(status) || is_regular_file(status)) bind_onto(root / name, stage / name);
  }
  for (const Mount& each : mounts) {
    if (!each.is_writable) bind_onto(each.source, stage / each.target.relative_path());
  }
  return stage;
}

}  // namespace cudnn_shim::shimcheck
