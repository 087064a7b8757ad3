#include "tests/harness/reports.h"
#include "tests/shimcheck/containers/root.h"

namespace cudnn_shim::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class Images : public NeedsPrivateMounts {
 protected:
  Path at(const Path& name) const { return scratch_.path() / name; }

  Path pack(const Path& folder, const Path& archive, const char* flags = "-cf") const {
    fs::create_directories(at(archive).parent_path());
    EXPECT_EQ(run_program({"tar", "-C", folder, flags, at(archive), "."}).status, 0);
    return at(archive);
  }

  // As `docker save` would write it, with the root below these layers.
  Path save(const std::vector<Path>& layers, const Words& variables = {},
            const char* flags = "-cf") const {
    Words names{"z/layer.tar"};
    pack(root_, "saved/z/layer.tar");
    for (const Path& layer : layers) {
      names.push_back(concat(layer.filename(), "/layer.tar"));
      pack(layer, "saved/" + names.back(), "-czf");
    }
    make_text(at("saved/c.json"), json{{"config", {{"Env", variables}}}}.dump());
    make_text(at("saved/manifest.json"),
              json::array({{{"Config", "c.json"}, {"Layers", names}}}).dump());
    return pack(at("saved"), "image.tar", flags);
  }

  // With its name left out.
  std::string scan(const Path& image, int status = 1) const {
    std::string text = shimcheck_report(status, {"scan", image}, variables_).dump(1);
    for (std::size_t start = 0; (start = text.find(image)) != std::string::npos;)
      text.replace(start, image.native().size(), "IMAGE");
    return text;
  }

  std::string refusal(const Path& image) const {
    const Outcome outcome =
        run_program({shimcheck_program(), "scan", image, "--gpu", "9.0"}, variables_);
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  }

  ScratchFolder scratch_;
  Path root_ = make_root(at("root"));
  Variables variables_{{"XDG_DATA_HOME", at("data")},
                       {"XDG_CACHE_HOME", at("cache")},
                       {"TMPDIR", scratch_.make("tmp")}};
};

TEST_F(Images, GiveOneReportInEveryForm) {
  const auto before = snapshot(root_);
  const std::string report = scan(root_);
  EXPECT_THAT(report,
              testing::AllOf(HasSubstr("\"/opt/app/bin/program\""), HasSubstr("fetch IMAGE")));
  EXPECT_EQ(scan(pack(root_, "export.tar")), report);
  EXPECT_EQ(scan(save({})), report);
  EXPECT_EQ(scan(save({}, {}, "-czf")), report);

  pack(root_, "oci/blobs/sha256/l", "-czf");
  make_text(at("oci/oci-layout"), "{}");
  make_text(
      at("oci/index.json"),
      R"({"manifests": [{"digest": "sha256:none", "platform": {"architecture": "arm64"}}, {"digest": "sha256:m"}]})");
  make_text(at("oci/blobs/sha256/m"),
            R"({"config": {"digest": "sha256:c"}, "layers": [{"digest": "sha256:l"}]})");
  make_text(at("oci/blobs/sha256/c"), "{}");
  EXPECT_EQ(scan(pack(at("oci"), "oci.tar")), report);

  variables_["PATH"] = concat(at("engine"), ":/usr/bin:/bin");
  make_script(at("engine/docker"), concat("[ \"$1\" != save ] || cp ", at("oci.tar"), " \"$3\""));
  EXPECT_EQ(scan("old/tensorflow:17.09"), report);
  EXPECT_EQ(snapshot(root_), before);
  EXPECT_TRUE(fs::is_empty(at("tmp")));
}

TEST_F(Images, LoseWhatALaterLayerRemoves) {
  make_text(at("removing/opt/.wh.app"), "");
  EXPECT_THAT(scan(save({at("removing")}), 0), HasSubstr("Nothing in it uses CUDA"));
  make_text(at("hiding/opt/app/.wh..wh..opq"), "");
  make_unfit_application(at("hiding/opt/app/new"));
  const std::string report = scan(save({at("hiding")}));
  EXPECT_THAT(report, testing::AllOf(HasSubstr("/opt/app/new/bin/program"),
                                     testing::Not(HasSubstr("/opt/app/bin/program"))));
}

TEST_F(Images, AreJudgedByTheirOwnVariablesAndLinks) {
  fs::remove_all(root_ / "opt");
  const Path library = make_library(root_ / "real/libcudart.so.12", "int cudaFree() { return 0; }");
  make_program(root_ / "usr/bin/a", "int main(void) { return cudaFree(); }", {library});
  fs::create_symlink("/real", root_ / "linked");
  variables_["LD_LIBRARY_PATH"] = concat(fake_driver_folder(), ":", root_ / "real", ":/linked");
  EXPECT_THAT(scan(save({})), HasSubstr("libcudart.so.12"));
  scan(save({}, {"LD_LIBRARY_PATH=/linked"}), 0);
  make_text(root_ / ".singularity.d/env/10-docker.sh",
            R"(export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-"/a:/linked"}")");
  scan(root_, 0);
}

TEST_F(Images, NeitherReadNorWriteOutsideThemselves) {
  make_unfit_application(at("outside/secret"));
  const auto before = snapshot(at("outside"));
  fs::create_symlink(at("outside"), root_ / "usr/lib");
  EXPECT_THAT(scan(root_), testing::Not(HasSubstr("secret")));
  make_text(at("through/usr/lib/written"), "");
  make_text(at("through/usr/lib/.wh.secret"), "");
  const Path image = save({at("through")});
  // Without entries for its folders, which would replace the link.
  run_program({"tar", "-C", at("through"), "-cf", at("saved/through/layer.tar"), "usr/lib/written",
               "usr/lib/.wh.secret"});
  EXPECT_THAT(scan(pack(at("saved"), image)), testing::Not(HasSubstr("secret")));
  EXPECT_EQ(snapshot(at("outside")), before);
}

TEST_F(Images, ThatAreBrokenAreRefusedWithTheCause) {
  const Path image = save({});
  fs::resize_file(image, fs::file_size(image) / 2);
  EXPECT_THAT(refusal(image), HasSubstr("damaged or cut short"));
  fs::remove(at("saved/c.json"));
  EXPECT_THAT(refusal(pack(at("saved"), image)), HasSubstr("lacks a part"));
  make_text(at("saved/manifest.json"), "[{}, {}]");
  EXPECT_THAT(refusal(pack(at("saved"), image)), HasSubstr("holds 2 images"));
  fs::resize_file(make_text(root_ / "huge", ""), std::uint64_t{129} << 30U);
  EXPECT_THAT(refusal(pack(root_, image, "-cSf")), HasSubstr("past the limit of 128 GiB"));
  EXPECT_TRUE(fs::is_empty(at("tmp")));
}

TEST_F(Images, GetDownloadsForTheirOwnCLibrary) {
  const auto packages = [this] {
    return shimcheck_report(0, {"fetch", root_, "--dry-run", "--driver", "13.0"},
                            variables_)["packages"]
        .dump();
  };
  EXPECT_THAT(packages(), HasSubstr("cu13"));
  make_library(root_ / "usr/lib64/libc.so.6", "int puts() { return 0; }",
               {"-nostdlib", concat("-Wl,--version-script,",
                                    make_text(at("versions"), "GLIBC_2.17 { puts; };"))});
  EXPECT_THAT(packages(), HasSubstr("cu12"));
}

}  // namespace
}  // namespace cudnn_shim::test
