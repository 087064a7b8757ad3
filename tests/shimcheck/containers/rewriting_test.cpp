// Each engine is a script whose help has the form of the real one's.
#include "support/text.h"
#include "tests/shimcheck/containers/lines.h"

namespace cudnn_shim::test {
namespace {

constexpr const char* kCobraHelp = R"(
  -e, --env stringArray   a
                          --flag, b
      --app string        c
      --entrypoint string   d
  -f, --flag              e
      --rootfs            f
      --pull string[="always"]   g)";
constexpr const char* kGetoptHelp = R"(
  -e, --env=x             a
  -f, --flag              b
  -I, --immediate[=secs]  c
      --container-image=[USER@]IMAGE
      --container-mounts=SRC:DST)";
constexpr const char* kWordsHelp = R"(
    --flag                A
    --env VAR VALUE       Set
    --overlay RWSRC WORKDIR DEST Mount it)";

class Rewriting : public testing::Test {
 protected:
  Outcome dry_run(const Words& line) const {
    const std::string& engine = line.front();
    make_script(scratch_.path() / engine, concat("cat <<'E'",
                                                 engine == "srun"    ? kGetoptHelp
                                                 : engine == "bwrap" ? kWordsHelp
                                                                     : kCobraHelp,
                                                 "\nE"));
    return run_program(
        Words{shimcheck_program(), "run", "--dry-run", "--json", "--math", "tf32", "--"} + line,
        variables_);
  }

  Words rewritten(const Words& line) const {
    const Outcome outcome = dry_run(line);
    EXPECT_EQ(outcome.err, "");
    return nlohmann::json::parse(outcome.out)["arguments"];
  }

  // The user's options must come first, and ours, of the given form, between them and `operand`.
  void expect_grammar(const Words& start, const std::vector<Words>& options, const Words& operand,
                      const std::string& our_options, const Words& our_start) const {
    for (unsigned seed = 0; seed < 20; ++seed) {
      LineMaker maker(seed);
      const Words before = start + maker.some_of(options);
      const Words image = maker.one_of<Words>({{}, {"--"}}) + operand;
      const Words command = Words{"program"} + maker.some_of({{"@"}, {"-f"}, {"--"}, {""}});
      const Words result = rewritten(before + image + command);
      const Words after = image + our_start + command;
      ASSERT_GE(result.size(), before.size() + after.size());
      const auto first = result.begin() + std::ssize(before);
      const auto last = result.end() - std::ssize(after);
      EXPECT_EQ(Words(result.begin(), first) + Words(last, result.end()), before + after);
      EXPECT_THAT(join({first, last}, " ") + " ", testing::MatchesRegex(our_options));
    }
  }

  static Words entering(const std::string& place) {
    return {place + "/lib/cudnn-shim/enter",
            place + "/bin/shimcheck",
            "run",
            "--math=tf32",
            "--mounted=" + place,
            "--"};
  }

  ScratchFolder scratch_;
  std::string path_ = "/[^ ,:\"']+";
  std::vector<Words> options_{{"-e", "@"},    {"-fe", "@"}, {"-ex@"},
                              {"--env", "@"}, {"--env=@"},  {"--flag"}};
  Words on_node_{std::filesystem::canonical(shimcheck_program()), "run", "--math=tf32", "--"};
  Variables variables_{{"PATH", concat(scratch_.path(), ":/usr/bin:/bin")},
                       {"XDG_DATA_HOME", scratch_.make("a, 'b':c/cudnn-shim").parent_path()},
                       {"XDG_CACHE_HOME", scratch_.path()}};
};

TEST_F(Rewriting, KeepsToPodmansGrammar) {
  options_.push_back({"--pull"});
  const Words start = entering("/.shimcheck");
  expect_grammar({"podman", "-f", "run", "--rootfs"}, options_, {"/my root"},
                 concat("(--mount=type=bind,source=", path_, ",target=", path_,
                        "(,readonly)? ){4,}--entrypoint=", start[0], " "),
                 {start.begin() + 1, start.end()});
  EXPECT_THAT(
      join(rewritten({"podman", "run", "--rootfs", "--entrypoint", R"(["a b", "c"])", "/r", "d"}),
           "|"),
      testing::EndsWith("|--|a b|c|d"));
}

TEST_F(Rewriting, KeepsToApptainersGrammar) {
  expect_grammar({"apptainer", "exec"}, options_, {"my image.sif"},
                 concat("(--bind=", path_, ":", path_, "(:ro)? ){4,}"), entering("/.shimcheck"));
  const auto line = [this](const Words& words) {
    return join(rewritten(Words{"singularity"} + words), "|");
  };
  EXPECT_THAT(line({"run", "a.sif", "b"}),
              testing::MatchesRegex("singularity.exec.*--./.singularity.d/runscript.b"));
  EXPECT_THAT(line({"run", "--app", "x", "a.sif"}),
              testing::EndsWith("|--|/scif/apps/x/scif/runscript"));
  EXPECT_THAT(line({"shell", "a.sif"}), HasSubstr("exec /bin/bash --norc"));
  EXPECT_THAT(dry_run({"apptainer", "exec", "instance://a", "b"}).err,
              HasSubstr("running instance"));
}

TEST_F(Rewriting, KeepsToEnrootsGrammar) {
  expect_grammar({"enroot", "start"}, {{"-e", "@"}, {"--mount=@"}, {"--rc", "@"}, {"-r"}, {"--rw"}},
                 {"a name"},
                 concat("(--mount=", path_, ":", path_,
                        ":none:x-create=auto,rbind,r[ow] ){4,}(--env=[A-Z_]+=[^ ]+ ){4}"),
                 {});
}

TEST_F(Rewriting, KeepsToBubblewrapsGrammar) {
  expect_grammar({"bwrap"}, {{"--flag"}, {"--env", "@", "@"}, {"--overlay", "@", "@", "/a@"}}, {},
                 concat("(--(ro-)?bind ", path_, " ", path_, " ){4,}"), entering("/.shimcheck"));
}

TEST_F(Rewriting, KeepsToSrunsGrammar) {
  options_.insert(options_.end(), {{"-I"}, {"-I5"}, {"--immediate"}, {"-K"}, {"--cpu-bind", "@"}});
  expect_grammar({"srun"}, options_, {}, " ", on_node_);
  expect_grammar({"srun", "--container-image", "a#b", "--container-mounts=/a:/b"}, options_, {},
                 concat("--container-mounts=/a:/b(,", path_, ":", path_, "(:ro)?){4,} "),
                 entering("/var/run/shimcheck"));
}

TEST_F(Rewriting, KeepsToMpirunsGrammarInEachPartOfAJob) {
  expect_grammar({"mpirun"},
                 {{"-np", "2"},
                  {"--mca", "@", "@"},
                  {"-x", "@"},
                  {"--oversubscribe"},
                  {"-genv", "A=@"},
                  {"-env", "A", "@"},
                  {"--map-by=@"}},
                 {}, " ", on_node_);
  EXPECT_EQ(rewritten({"mpiexec", "-n", "1", "a", ":", "-n", "2", "b"}),
            (Words{"mpiexec", "-n", "1"} + on_node_ + Words{"a", ":", "-n", "2"} + on_node_ +
             Words{"b"}));
}

TEST_F(Rewriting, WarnsOfAJobAndRefusesAContainerThatItCannotRead) {
  const Outcome job = dry_run({"srun", "--new", "a"});
  EXPECT_THAT(job.err, HasSubstr("put `shimcheck run --` right before the program"));
  EXPECT_THAT(job.out, HasSubstr("LD_PRELOAD"));
  EXPECT_EQ(dry_run({"srun", "--new", "--container-image=a", "b"}).status, 2);
  EXPECT_THAT(dry_run({"podman", "--url=ssh://host.invalid", "run", "a"}).err,
              HasSubstr("another machine"));
}

TEST(Env, LeadsAProgramToTheShimFromAShellAndKeepsTextAsText) {
  const ScratchFolder scratch;
  const Path backend = scratch.make("it's $(a) \"b\" [c]", fake_cudnn_folder(9));
  const Path program = make_unfit_application(scratch.path());
  const Variables variables{{"LD_LIBRARY_PATH", fake_driver_folder()}};
  const Outcome outcome =
      run_program({"sh", "-c", R"sh(eval "$("$0" env --backend "$1")" && "$2")sh",
                   shimcheck_program(), backend, program},
                  variables);
  EXPECT_EQ(outcome.out, "served\n") << outcome.err;
  const auto printed = [&](const char* format) {
    return run_program({shimcheck_program(), "env", "--backend", backend, "--format", format},
                       variables)
        .out;
  };
  EXPECT_THAT(printed("module"), HasSubstr(R"(it's \$(a) \"b\" \[c\]")"));
  EXPECT_THAT(printed("dockerfile"), HasSubstr(R"(it's \$(a) \"b\" [c]")"));
  EXPECT_THAT(
      nlohmann::json::parse(printed("jupyter"))["env"]["CUDNN_SHIM_BACKEND"].get<std::string>(),
      HasSubstr("it's $$(a)"));
}

}  // namespace
}  // namespace cudnn_shim::test
