#include "capability/select/selection.h"

#include <algorithm>
#include <random>

#include "capability/select/advice.h"
#include "tests/harness/child.h"

namespace cudnn_shim::test {
namespace {

Candidate release(Version version, Version cuda, const std::vector<int>& machine_code,
                  int ptx = 0) {
  Candidate candidate;
  candidate.library = &cudnn::kLibrary;
  candidate.path = "/" + version.text();
  candidate.version = version;
  candidate.cuda = cuda;
  auto& images = candidate.code.emplace_back(LibraryCode{"ops", {}}).images;
  for (const int number : machine_code)
    images.push_back({DeviceImage::Kind::kMachineCode, {number / 10, number % 10}});
  if (ptx != 0) images.push_back({DeviceImage::Kind::kPtx, {ptx / 10, ptx % 10}});
  return candidate;
}

Candidate v7() { return release({7, 6, 5}, {10, 0}, {30, 35, 50, 60, 70, 75}, 70); }
Candidate v8() { return release({8, 9, 7}, {12, 2}, {50, 60, 70, 80, 90}, 90); }
Candidate v9_10() { return release({9, 10, 2}, {12, 9}, {50, 60, 70, 80, 90, 100, 120}, 120); }
Candidate v9_19() { return release({9, 19, 0}, {13, 1}, {75, 80, 90, 100, 120}, 121); }

Machine machine(const std::vector<Version>& capabilities, Version driver = {13, 0}) {
  Machine made{{}, driver, {}};
  for (const Version capability : capabilities) made.gpus.push_back({"GPU", capability});
  return made;
}

std::string choice(const Machine& on, const std::vector<Candidate>& candidates, int generation = 7,
                   const Settings& settings = {}) {
  const Decision decision = select(on, candidates, of_cudnn(generation), settings);
  return decision.chosen() != nullptr ? decision.chosen()->candidate.version_text() : "none";
}

std::string objection(const Candidate& candidate, const Machine& on, int generation = 7) {
  const Verdict verdict = judge(candidate, on, of_cudnn(generation));
  return verdict.usable ? "usable" : verdict.reason;
}

TEST(Selection, TakesTheNewestThatFitsInAnyOrder) {
  const std::vector<Candidate> all = {v8(), v9_10(), v9_19()};
  std::array order = {0, 1, 2};
  do {
    const std::vector<Candidate> shuffled = {all[order[0]], all[order[1]], all[order[2]]};
    EXPECT_EQ(choice(machine({{9, 0}}), shuffled), "9.19.0");
    EXPECT_EQ(choice(machine({{6, 1}}), shuffled), "9.10.2");
    EXPECT_EQ(choice(machine({{9, 0}}, {12, 4}), shuffled), "9.10.2");
  } while (std::next_permutation(order.begin(), order.end()));
}

class RandomChoice {
 public:
  explicit RandomChoice(unsigned seed) : random_(seed) {
    constexpr Version kGpus[] = {{3, 0}, {5, 2}, {6, 1}, {7, 5}, {8, 6}, {9, 0}, {12, 0}, {14, 0}};
    for (int i = below(3); i > 0; --i) on.gpus.push_back({"GPU", kGpus[below(8)]});
    if (below(8) != 0) on.driver = Version{10 + below(5), below(10)};
    for (int i = below(6); i > 0; --i) candidates.push_back(draw_candidate());
    if (below(6) == 0) settings.backends[&cudnn::kLibrary].version = std::to_string(7 + below(3));
    if (below(6) == 0 && !settings.backend_of(cudnn::kLibrary).is_given())
      settings.backends[&cudnn::kLibrary].path = "/named";
    generation = 2 + below(8);
  }

  void shuffle() { std::shuffle(candidates.begin(), candidates.end(), random_); }

  Machine on;
  std::vector<Candidate> candidates;
  Settings settings;
  int generation;

 private:
  int below(unsigned end) { return static_cast<int>(random_() % end); }

  Candidate draw_candidate() {
    Candidate made = std::array{v7, v8, v9_10, v9_19}[below(4)]();
    if (below(4) == 0) made.version = Version{4 + below(7), below(20)};
    if (below(4) == 0) made.code[0].images.erase(made.code[0].images.begin() + below(5));
    if (below(10) == 0) made.defect = "is truncated";
    if (below(10) == 0) made.missing_required = {"libcublasLt.so.12"};
    if (below(20) == 0) made.version.reset();
    made.named = below(3) == 0;
    made.loaded = below(6) == 0;
    made.is_hosts_own = below(4) == 0;
    made.is_stand_in = below(12) == 0;
    return made;
  }

  std::mt19937 random_;
};

TEST(Selection, NeverChoosesWhatItCallsUnusableWhateverTheOrder) {
  int choices = 0;
  for (unsigned seed = 0; seed < 5000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomChoice c(seed);
    const auto is_eligible = [&c](const Candidate& candidate) {
      return judge(candidate, c.on, of_cudnn(c.generation)).usable &&
             (!c.settings.backend_of(cudnn::kLibrary).is_given() ||
              is_named(candidate, c.settings));
    };
    const std::string first = choice(c.on, c.candidates, c.generation, c.settings);
    EXPECT_EQ(first != "none", std::any_of(c.candidates.begin(), c.candidates.end(), is_eligible));
    for (int order = 0; order < 4; ++order) {
      c.shuffle();
      const Decision decision = select(c.on, c.candidates, of_cudnn(c.generation), c.settings);
      const Judged* chosen = decision.chosen();
      EXPECT_EQ(chosen != nullptr ? chosen->candidate.version_text() : "none", first);
      if (chosen == nullptr) continue;
      EXPECT_TRUE(chosen->verdict.usable && is_eligible(chosen->candidate));
      ++choices;
    }
  }
  EXPECT_GT(choices, 5000);
}

TEST(Selection, PrefersNamedThenLoadedThenOwnGeneration) {
  std::vector<Candidate> all = {v7(), v8(), v9_10()};
  const Machine pascal = machine({{6, 1}});
  EXPECT_EQ(choice(pascal, all), "7.6.5");
  all[1].loaded = true;
  EXPECT_EQ(choice(pascal, all), "8.9.7");
  Settings settings;
  settings.backends[&cudnn::kLibrary].version = "9.10";
  EXPECT_EQ(choice(pascal, all, 7, settings), "9.10.2");
}

TEST(Selection, KeepsTheHostsOwnCopyWhenItIsHealthy) {
  std::vector<Candidate> all = {v9_19(), v9_10()};
  all[1].is_hosts_own = true;
  EXPECT_EQ(choice(machine({{9, 0}}), all, 9), "9.10.2");
  EXPECT_EQ(choice(machine({{9, 0}}), all, 8), "9.19.0");
}

TEST(Selection, NeverFallsBackFromANamedBackend) {
  Settings settings;
  for (const char* named : {"9.19", "9.1", "8"}) {
    settings.backends[&cudnn::kLibrary].version = named;
    EXPECT_EQ(choice(machine({{6, 1}}), {v9_10(), v9_19()}, 7, settings), "none") << named;
  }
}

TEST(Selection, NeedsCodeForEveryVisibleGpu) {
  EXPECT_EQ(choice(machine({{9, 0}, {6, 1}}), {v7(), v9_19(), v9_10()}), "9.10.2");
}

TEST(Selection, JudgesEachSubLibrary) {
  Candidate mixed = v9_10();
  mixed.code.push_back({"cnn", {{DeviceImage::Kind::kMachineCode, {7, 0}}}});
  EXPECT_THAT(objection(mixed, machine({{9, 0}})), HasSubstr("cnn has 7.0"));
}

TEST(Selection, ComparesOnlyTheDriversMajorFromCuda11) {
  EXPECT_EQ(objection(v9_10(), machine({{9, 0}}, {12, 0})), "usable");
  EXPECT_THAT(objection(v9_19(), machine({{9, 0}}, {12, 9})), HasSubstr("newer driver"));
  EXPECT_THAT(objection(release({7, 6, 5}, {10, 2}, {60}), machine({{6, 0}}, {10, 1})),
              HasSubstr("newer driver"));
}

TEST(Selection, TrustsPtxOnlyWhereNvidiaPromisesIt) {
  const Machine future = machine({{14, 0}}, {14, 0});
  EXPECT_THAT(objection(v8(), future), HasSubstr("no machine code"));
  EXPECT_THAT(objection(release({9, 9, 0}, {11, 8}, {90}, 90), future),
              HasSubstr("no machine code"));
  EXPECT_THAT(objection(v9_19(), machine({{14, 0}}, {13, 0})), HasSubstr("its PTX needs a driver"));
  EXPECT_TRUE(judge(v9_19(), future, of_cudnn(7)).needs_compiling);
  EXPECT_EQ(choice(future, {v9_19(), release({9, 12, 0}, {13, 0}, {140})}), "9.12.0");
}

TEST(Selection, RefusesKnownFaultsEvenWithMatchingCode) {
  EXPECT_THAT(objection(release({7, 6, 5}, {10, 2}, {80}), machine({{8, 0}})),
              HasSubstr("wrong results"));
  EXPECT_THAT(objection(release({4, 0, 7}, {7, 0}, {60}), machine({{6, 1}}), 4),
              HasSubstr("without converging"));
  EXPECT_THAT(objection(release({5, 1, 10}, {7, 5}, {60}), machine({{6, 1}}), 5),
              HasSubstr("CUDA 7.5"));
  EXPECT_EQ(objection(release({5, 1, 10}, {8, 0}, {60}), machine({{6, 1}}), 5), "usable");
  EXPECT_THAT(objection(release({9, 11, 0}, {12, 9}, {70}), machine({{7, 0}})),
              HasSubstr("dropped"));
}

TEST(Selection, KnowsTheFaultsOfEachLibraryOnLaterGpusOnly) {
  struct Case {
    std::string_view stem;
    Release faulty, sound;
    Version failing, working;
  };
  const Case cases[] = {
      {"cublas", {Version{9, 0}, {}}, {Version{10, 0}, {}}, {7, 5}, {7, 0}},
      {"cublas", {Version{9, 1}, {}}, {Version{9, 2}, {}}, {7, 5}, {6, 1}},
      {"cudnn", {Version{7, 5}, Version{9, 0}}, {Version{7, 5}, Version{10, 0}}, {7, 5}, {7, 0}},
      {"cudnn", {Version{8, 9, 1}, {}}, {Version{8, 9, 2}, {}}, {6, 1}, {7, 0}},
      {"cusparse", {Version{10, 0}, {}}, {Version{11, 0}, {}}, {9, 0}, {7, 5}},
      {"cusparse", {Version{10, 3, 1}, {}}, {Version{11, 7, 5}, {}}, {8, 0}, {7, 5}},
      {"cusolver", {Version{11, 0, 1}, {}}, {Version{11, 1}, {}}, {8, 9}, {8, 6}},
      {"cufft", {Version{10, 7, 2}, {}}, {Version{10, 9}, {}}, {8, 9}, {8, 6}}};
  for (const Case& c : cases) {
    SCOPED_TRACE(c.faulty.version.value_or(Version()).text());
    const Library& library =
        **std::find_if(catalogue().begin(), catalogue().end(),
                       [&c](const Library* own) { return own->stem == c.stem; });
    EXPECT_NE(known_fault(library, c.faulty, c.failing), "");
    EXPECT_EQ(known_fault(library, c.faulty, c.working), "");
    EXPECT_EQ(known_fault(library, c.sound, c.failing), "");
  }
}

TEST(Selection, TakesTheNewestWhereAllHaveOnlyPtx) {
  Candidate own = v9_10();
  own.is_hosts_own = true;
  EXPECT_EQ(choice(machine({{9, 0}}), {own, v9_19()}, 9), "9.10.2");
  EXPECT_EQ(choice(machine({{14, 0}}, {14, 0}), {own, v9_19()}, 9), "9.19.0");
}

TEST(Selection, DoesNotRefuseForWhatItCouldNotLearn) {
  Candidate unknown_toolkit = release({5, 1, 10}, {}, {60});
  unknown_toolkit.cuda.reset();
  EXPECT_EQ(objection(unknown_toolkit, machine({{6, 1}}), 5), "usable");
}

TEST(Selection, TranslatesOnlyUpwardAndOnlyOnto76OrLater) {
  const Machine pascal = machine({{6, 1}});
  EXPECT_EQ(objection(v7(), pascal, 4), "usable");
  EXPECT_THAT(objection(v7(), pascal, 8), HasSubstr("older than"));
  EXPECT_THAT(objection(release({7, 0, 5}, {9, 0}, {60}), pascal, 6), HasSubstr("only 7.6"));
  EXPECT_EQ(objection(release({7, 0, 5}, {9, 0}, {60}), pascal, 7), "usable");
}

TEST(Selection, SaysWhenTheGpuIsTooOld) {
  EXPECT_THAT(objection(v8(), machine({{3, 0}})), HasSubstr("too old"));
}

TEST(Selection, NeedsCublasOnlyToCompute) {
  Candidate bare = v9_10();
  bare.missing_required = {"libcublasLt.so.12"};
  EXPECT_THAT(objection(bare, machine({{9, 0}})), HasSubstr("libcublasLt.so.12"));
  EXPECT_EQ(choice(machine({}), {v7(), bare}), "9.10.2");
}

TEST(Advice, NamesThePackageForTheOldestGpuAndTheDriver) {
  const auto advice = [](const Machine& on) { return what_to_install(on, of_cudnn(7)).text; };
  EXPECT_THAT(advice(machine({{6, 1}, {9, 0}})), HasSubstr("nvidia-cudnn-cu12==9.10.2"));
  EXPECT_THAT(advice(machine({{9, 0}})), HasSubstr("nvidia-cudnn-cu13"));
  EXPECT_THAT(advice(machine({{9, 0}}, {12, 4})), HasSubstr("nvidia-cudnn-cu12"));
  EXPECT_THAT(advice(machine({{8, 6}}, {11, 4})), HasSubstr("nvidia-cudnn-cu11"));
  EXPECT_THAT(advice(machine({{6, 1}}, {10, 2})), HasSubstr("Update the NVIDIA driver"));
}

}  // namespace
}  // namespace cudnn_shim::test
