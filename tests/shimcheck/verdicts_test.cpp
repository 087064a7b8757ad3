// "works" means that scan saw all that matters, and that it fits.
#include "support/text.h"
#include "tests/harness/mocks.h"
#include "tests/harness/reports.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Verdicts : public testing::Test {
 protected:
  Path at(const Path& relative) const { return scratch_.path() / relative; }

  // Returns the advice and the findings.
  std::string expect(const std::string& verdict, const Path& path) const {
    const json report = shimcheck_report(verdict == "works" ? 0 : 1, {"scan", path}, variables_);
    EXPECT_EQ(report["verdict"], verdict) << path << report.dump(1);
    return report["next_step"].get<std::string>() + report["findings"].dump();
  }

  Path needy_module(const Path& file) const {
    return make_module(file, "return cudnnCreate(&handle);",
                       {fake_cudnn_folder(7) / "libcudnn.so.7"});
  }

  void make_framework() const {
    make_library(
        site_ / "a/libframework.so", kernels_for({90}),
        {scratch_.make(site_ / "a", fake_cudnn_folder(9)) / "libcudnn.so.9", rpath_to(".")});
  }

  Path pack(const Path& archive, const Path& folder, const std::string& level = "-6") const {
    fs::create_directories(archive.parent_path());
    EXPECT_EQ(run_program({"env", "-C", folder, "zip", "-qr", level, archive, "."}).status, 0);
    return archive;
  }

  // Returns the folder, which is new.
  Path beside_a_plain_program(const std::string& name, const std::string& contents) const {
    const Path folder = scratch_.make("with " + name);
    fs::copy("/bin/true", folder);
    write_file(folder / name, contents);
    return folder;
  }

  ScratchFolder scratch_;
  Path env_ = at("env");
  Path site_ = make_venv(env_);
  Variables variables_ = {{"CUDNN_SHIM_BACKEND", fake_cudnn_folder(9)},
                          {"TMPDIR", scratch_.make("tmp")},
                          {"PATH", "/usr/bin:/bin"}};
};

TEST_F(Verdicts, GoByWhatMostModulesCanDo) {
  const auto with = [this](int ptx, int dead, int native) {
    std::vector<int> modules(ptx, -52);
    modules.insert(modules.end(), dead, 75);
    modules.insert(modules.end(), native, 90);
    return make_library(at("libown.so"), kernels_for(modules));
  };
  EXPECT_THAT(expect("cannot-help", with(1, 495, 0)), HasSubstr("495 of the 496 modules"));
  expect("cannot-help", with(0, 40, 1));
  EXPECT_THAT(expect("works-in-part", with(30, 2, 0)),
              HasSubstr("This part will fail: 2 of the 32"));
  // A tuned library has other modules for other GPUs.
  expect("works", with(0, 20, 10));
}

TEST_F(Verdicts, NameAnExtensionThatCannotRunBesideAFrameworkThatCan) {
  make_framework();
  make_library(site_ / "b/ops_cu118.so", kernels_for({75}));
  make_library(site_ / "b/ops_cu124.so", kernels_for({90}));
  make_library(site_ / "b/layer2.so", kernels_for({90}));
  expect("works", env_);
  make_library(site_ / "b/layer1.so", kernels_for({75}));
  EXPECT_THAT(expect("works-in-part", env_),
              HasSubstr("will fail: lib/python3.11/site-packages/b/layer1.so"));
}

TEST_F(Verdicts, FollowALibraryOnlyIfItsFunctionsAreImported) {
  const Path library =
      make_library(at("app/libnppig.so.10"), kernels_for({75}) + "int nppiResize(void) {}");
  const Words flags{library, rpath_to(".")};
  expect("works", make_program(at("app/idle"), "int main(void) {}", flags));
  expect("cannot-help", make_program(at("app/busy"), "int main(void) { nppiResize(); }", flags));
  expect("works-in-part", make_module(at("app/module.so"), "return nppiResize();", flags));
}

TEST_F(Verdicts, JudgeAnOpenedLibraryThatHasNoShim) {
  const Path folder = scratch_.make("toolkit", fake_cublas_folder(130));
  fs::create_symlink("libcublas.so.13", folder / "libcublas.so");
  const Path program =
      make_program(at("program"), R"(int main(void) { return !dlopen("libcublas.so", 2); })");
  variables_["LD_LIBRARY_PATH"] = concat(folder, ":", fake_driver_folder());
  expect("works", program);
  variables_["FAKE_CUDA_GPUS"] = "6.1";
  variables_["FAKE_CUDA_VERSION"] = "12020";
  expect("cannot-help", program);
}

TEST_F(Verdicts, FollowEditableInstallsAndLinkedPackages) {
  const Path module = needy_module(at("project/ops/ext.so"));
  const std::pair<std::string, std::string> files[] = {
      {"easy-install.pth", "import sys\r\n../../../../project\r\n"},
      {"ops.egg-link", concat(at("project"), "\n.")},
      {"__editable___ops_1_finder.py",
       concat("MAPPING: dict[str, str] = {'ops': '", module.parent_path(), "'}\n")}};
  for (const auto& [name, text] : files) {
    make_text(site_ / name, text);
    expect("needs-shim", env_ / "bin/python");
    fs::remove(site_ / name);
  }
  for (const Path& target : {module, module.parent_path()}) {
    fs::create_symlink(target, site_ / target.filename());
    expect("needs-shim", env_);
    fs::remove(site_ / target.filename());
  }
  const Path helper = make_library(at("libstart.so"), "int start(char* w) { return system(w); }");
  expect("cannot-tell", make_program(at("java"), "int main(int n, char** w) { return start(*w); }",
                                     {helper, rpath_to(".")}));
  expect("works", env_);
}

TEST_F(Verdicts, FollowPyenvToTheVersionThatItWouldChoose) {
  needy_module(make_venv(at("pyenv/versions/3.6.15")) / "a/ext.so");
  make_venv(at("pyenv/versions/3.6.9"));
  make_script(at("pyenv/shims/python"), R"(exec "$PYENV_ROOT/libexec/pyenv" exec python "$@")");
  variables_["PATH"] = at("pyenv/shims");
  make_text(at("pyenv/version"), "3.6.9\n");
  expect("works", "python");
  variables_["PYENV_VERSION"] = "3.6";
  expect("needs-shim", "python");
  expect("needs-shim", make_script(at("project/train.sh"), "python train.py"));
}

TEST_F(Verdicts, FollowAScriptOrSayThatTheyCannot) {
  const Path program = make_unfit_application(at("opt/my app"));
  needy_module(site_ / "a/ext.so");
  variables_["HOME"] = scratch_.path();
  const Path inner = make_script(at("tools/inner.sh"), concat("exec '", program, "' \"$@\""));
  for (const std::string& lines :
       {concat("nice \"", program, "\" train|tee log"), concat("cd /; ", inner),
        std::string("\"$HOME/opt/my app/bin/program\""), std::string("~/env/bin/python train.py")})
    expect("needs-shim", make_script(at("project/train.sh"), lines));
  make_text(env_ / "bin/activate", "");
  expect("needs-shim", make_script(at("project/train.sh"), ". ../env/bin/activate\npython a.py"));
  for (const char* lines : {"exec \"$PROGRAM\"", "conda activate old; train"})
    expect("cannot-tell", make_script(at("project/train.sh"), lines));
}

TEST_F(Verdicts, FollowAPythonScriptToWhatLiesBesideItAndToWhatItStarts) {
  const auto script = [this](const Path& file, const std::string& text) {
    write_file(make_script(file, ""), concat("#!", env_ / "bin/python\n", text));
    return file;
  };
  const Path program = make_unfit_application(at("opt/app"));
  expect("needs-shim", script(at("a/go.py"), concat("subprocess.run([\"", program, "\", x])")));
  expect("cannot-tell", script(at("b/go.py"), "os.system(sys.argv[1])"));
  needy_module(at("b/ops/ext.so"));
  expect("needs-shim", at("b/go.py"));
}

TEST_F(Verdicts, FollowLinksToApplicationsAndProgramsButNotToData) {
  const Path program = make_unfit_application(at("opt/app"));
  fs::create_directory_symlink(at("opt/app"), scratch_.make("a") / "current");
  fs::create_symlink(program, scratch_.make("b") / "train");
  for (const char* folder : {"a", "b"}) expect("needs-shim", at(folder));
  const Path folder = beside_a_plain_program("notes", "");
  fs::create_directory_symlink(at("opt"), folder / "data");
  EXPECT_THAT(expect("cannot-tell", folder), HasSubstr("data is a link"));
}

TEST_F(Verdicts, DoNotCallWorkingWhatOnlyLeadsToOtherCode) {
  expect("cannot-tell", scratch_.make("empty"));
  expect("cannot-tell", beside_a_plain_program("train.py", "import torch"));
  expect("cannot-tell", make_script(at("job/start"), "exec \"$APP\"").parent_path());
  expect("cannot-tell", fake_cudnn_folder(7));
  for (const char* call : {"execv(w[1], w)", "system(w[1])", "dlopen(w[1], 1)"}) {
    const std::string source = concat("int main(int n, char** w) { return !", call, "; }");
    expect("cannot-tell", make_program(at("starter"), source));
    expect("cannot-tell", make_program(at("starter"), source, {"-static"}));
  }
  expect("works", env_);
}

TEST_F(Verdicts, LookInsideJarsAndLeaveNothingBehind) {
  make_unfit_application(at("natives"));
  fs::remove_all(at("natives/bin"));
  make_module(at("natives/lib/libjni.so"), "return cudnnCreate(&handle);",
              {at("natives/lib/libcudnn.so.7")});
  const Path jar = pack(at("app/lib/natives.jar"), at("natives"));
  EXPECT_THAT(expect("needs-shim", at("app")), HasSubstr("lib/natives.jar!/lib/libcudnn.so.7"));
  expect("needs-shim", jar);
  const Path outer = pack(at("fat/all.jar"), at("app"), "-0");
  write_file(outer, "#!/bin/sh\nexec java -jar $0\n" + read_file(outer));
  EXPECT_THAT(expect("needs-shim", at("fat")), HasSubstr("all.jar!/lib/natives.jar!/lib/"));
  make_unfit_application(at("whole"));
  pack(at("tools/tool.jar"), at("whole"));
  expect("needs-shim", at("tools"));
  EXPECT_THAT(shimcheck_report(1, {"scan", at("tools")}, variables_)["command"].dump(),
              HasSubstr("-- PROGRAM"));
  variables_["FAKE_CUDA_GPUS"] = "6.1";
  expect("works", at("app"));
  fs::resize_file(jar, fs::file_size(jar) / 2);
  EXPECT_THAT(expect("cannot-tell", at("app")), HasSubstr("natives.jar is damaged"));
  EXPECT_TRUE(fs::is_empty(at("tmp")));
}

TEST_F(Verdicts, DoNotCallWorkingWhatIsPackedAway) {
  needy_module(at("natives/ext.so"));
  EXPECT_THAT(expect("cannot-tell", pack(at("a/x.whl"), at("natives")).parent_path()),
              HasSubstr("x.whl is an archive"));
  for (const std::string name : {"app.tar.gz", "app.TAR.XZ", "app.deb", "libx.so.1.zst"})
    expect("cannot-tell", beside_a_plain_program(name, "packed"));
  for (const std::string name : {"digits.csv.gz", "notes.txt", "libc.so"})
    expect("works", beside_a_plain_program(name, "text"));
  const Path gzipped = beside_a_plain_program("tool", read_file(at("natives/ext.so")));
  run_program({"gzip", gzipped / "tool"});
  expect("cannot-tell", gzipped);
  EXPECT_THAT(expect("cannot-tell", beside_a_plain_program("libops.so", "version https://git-lfs")),
              HasSubstr("Git LFS"));
  const Path program = make_program(at("one-file"), "int main(void) {}");
  expect("works", program);
  write_file(program, read_file(program) + std::string(4000, 'x'));
  EXPECT_THAT(expect("cannot-tell", program), HasSubstr("unpacks an archive"));
}

}  // namespace
}  // namespace cudnn_shim::test
