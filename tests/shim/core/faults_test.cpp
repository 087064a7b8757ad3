// Every backend call, driver call and allocation of every translated function fails in turn, each
// in a process of its own, so that it meets empty caches.
#include "tests/harness/faults.h"

#include <sys/wait.h>

#include "generated/cublas/ids.h"
#include "shimcheck/shared_memory.h"
#include "support/text.h"
#include "tests/harness/client.h"
#include "tests/harness/devices.h"
#include "tests/harness/valid_call.h"
#include "tests/harness/willing_backend.h"

namespace cudnn_shim::test {
namespace {

constexpr long kNoFault = -1;
constexpr long kNoCall = -2;

struct Ending {
  bool was_reached = false;
  faults::Kind fault = faults::kNone;
  Status first{};
  Status second{};
  uint64_t first_digest = 0;
  uint64_t second_digest = 0;
  faults::Holdings holdings;
};

class Sweep {
 public:
  Sweep(const OpenedLibrary& library, const Choices& choices, bool is_fast)
      : library_(library), choices_(choices), is_fast_(is_fast) {}

  // With a step, each function starts at another place.
  void over(FunctionId id, long step) {
    SCOPED_TRACE(
        concat(row_of(id).name, " of ", library_.library().name, " ", library_.generation()));
    const Ending after_two = run(id, kNoFault);
    const Ending after_one = run(id, kNoCall);
    ASSERT_TRUE(after_two.was_reached);
    ASSERT_OK(after_two.first);
    for (long passes = static_cast<long>(id) % step; !testing::Test::HasFailure(); passes += step) {
      const Ending ending = run(id, passes);
      ASSERT_TRUE(ending.was_reached) << "fault " << passes << " ended the process";
      if (ending.fault == faults::kNone) break;
      ++counts_[ending.fault];
      SCOPED_TRACE(concat("fault ", passes, " of kind ", static_cast<int>(ending.fault)));
      judge(ending, ending.first == Status::kSuccess ? after_two : after_one);
    }
  }

  // For the parent to add up.
  void print_counts() const {
    std::cerr << counts_[faults::kBackendCall] << ' ' << counts_[faults::kDriverCall] << ' '
              << counts_[faults::kAllocation] << '\n';
  }

 private:
  // The call with the fault, and then the same one without.
  Ending run(FunctionId id, long passes) const {
    const shimcheck::SharedMemory<Ending> shared;
    if (const pid_t child = fork(); child != 0) {
      waitpid(child, nullptr, 0);
      return *shared;
    }
    Ending& ending = *shared;
    ValidCall first(library_, id, choices_);
    ValidCall second(library_, id, choices_);
    faults::arm(passes);
    if (passes != kNoCall) ending.first = first.make();
    ending.fault = faults::disarm();
    ending.second = second.make();
    ending.first_digest = first.digest();
    ending.second_digest = second.digest();
    ending.holdings = faults::holdings();
    ending.was_reached = true;
    _exit(0);
  }

  void judge(const Ending& ending, const Ending& faultless) const {
    if (ending.first == Status::kSuccess) {
      EXPECT_EQ(ending.first_digest, faultless.first_digest) << "success, with other results";
    } else {
      EXPECT_THAT(static_cast<int>(ending.first), testing::AnyOfArray(statuses_for(ending.fault)));
    }
    EXPECT_OK(ending.second);
    EXPECT_EQ(ending.second_digest, faultless.second_digest);
    // A call that could not be timed runs by an ordinary plan, which is then remembered too.
    const long spare_plan = is_fast_ && ending.fault == faults::kDriverCall ? 2 : 0;
    EXPECT_LE(ending.holdings.heap_blocks, faultless.holdings.heap_blocks + spare_plan);
    EXPECT_LE(ending.holdings.backend_objects, faultless.holdings.backend_objects + spare_plan);
    EXPECT_EQ(ending.holdings.device_allocations, 0);
  }

  // In the host's numbering. A step that fails may also leave no way to do the work.
  std::vector<int> statuses_for(faults::Kind fault) const {
    if (&library_.library() == &cublas::kLibrary)
      return fault == faults::kAllocation ? std::vector{3} : std::vector{7, 14, 15};
    if (fault == faults::kAllocation) return {2};
    return fault == faults::kBackendCall ? std::vector{4, 9} : std::vector{2, 8};
  }

  const OpenedLibrary& library_;
  Choices choices_;
  bool is_fast_;
  std::array<long, faults::kKinds> counts_{};
};

struct Scene {
  const char* name;
  int backend;
  Choices choices;
  bool is_for_convolutions_only = false;
  bool is_fast = false;
};

void PrintTo(const Scene& scene, std::ostream* stream) { *stream << scene.name; }

// The newest generation for which the row is translated onto that backend, or 0.
int generation_to_try(const FunctionRow& row, int backend) {
  if (row.route == Route::kAnswer)
    return std::string_view(row.name).find("Create") != std::string_view::npos
               ? (backend > 9 ? 101 : 6)
               : 0;
  const bool is_rebuilt =
      row.route == Route::kRenamed || (row.rebuilt_since != 0 && row.rebuilt_since <= backend);
  int last = std::min(
      {is_rebuilt ? row.last : row.upgraded_through, row.last, backend > 9 ? 110 : backend - 1});
  // Generation 7 takes the longer way, for its precision.
  if (last == 8 && row.first < 8) last = 7;
  return last >= row.first ? last : 0;
}

bool is_convolution(FunctionId id) {
  const auto& parameters = parameters_of(id);
  return parameters.size() > 6 && parameters.front().type == "Handle" &&
         std::string_view(row_of(id).name).find("Convolution") != std::string_view::npos;
}

bool is_of_lt(FunctionId id) { return std::string_view(row_of(id).name).starts_with("cublasLt"); }

// Returns the counts of each kind of fault.
std::string sweep_generation(const Scene& scene, Generation posed) {
  const int generation = posed.number;
  std::vector<FunctionId> rows = rows_in(posed);
  std::erase_if(rows, [&](FunctionId id) {
    return generation_to_try(row_of(id), scene.backend) != generation ||
           (scene.is_for_convolutions_only && !is_convolution(id));
  });
  // Tuning lies below the hub, so one generation shows it.
  if (rows.empty() || (scene.is_fast && generation != 7)) return {};
  const bool is_cublas = posed.library == &cublas::kLibrary;
  // An early release takes the longest way, and spares the search for a displaced one.
  const std::string release = is_cublas ? "" : concat(generation, ".0.5");
  const Variables variables = {{"CUDNN_SHIM_CUBLAS_BACKEND", fake_cublas_folder(120)},
                               {"CUDNN_SHIM_REPORT_VERSION", release},
                               {"CUDNN_SHIM_FAST", scene.is_fast ? "1" : "0"},
                               {"CUDNN_SHIM_LOG", "off"},
                               {"XDG_CACHE_HOME", "/dev/null"},
                               {"FAKE_CUDA_GPUS", "6.1"}};
  return over_fake(is_cublas ? 9 : scene.backend, variables, [&] {
    std::map<Path, std::vector<FunctionId>> by_file;
    for (const FunctionId id : rows)
      by_file[shim_folder(posed) / posed.soname(is_of_lt(id) ? "Lt" : "")].push_back(id);
    script_willing_backend(scene.backend);
    for (const auto& [file, ids] : by_file) {
      const OpenedLibrary library(posed, {file});
      ASSERT_OK(ValidCall(library,
                          is_cublas
                              ? (is_of_lt(ids[0]) ? ids::cublasLtCreate : ids::cublasCreate_v2)
                              : ids::cudnnCreate,
                          {})
                    .make());
      faults::watch(file, is_cublas ? 14
                                    : static_cast<int>(status_for_generation(Status::kInternalError,
                                                                             scene.backend)));
      Sweep sweep(library, scene.choices, scene.is_fast);
      for (const FunctionId id : ids) sweep.over(id, faults::step_in("TEST_FAULT_STEP", 5));
      sweep.print_counts();
    }
  });
}

class Faults : public testing::TestWithParam<Scene> {};
INSTANTIATE_TEST_SUITE_P(In, Faults,
                         testing::Values(Scene{"Over9", 9, {}}, Scene{"Over8", 8, {}},
                                         Scene{"Over7", 7, {}},
                                         Scene{"Substitution", 9, {.number = 1, .alpha = 3}, true},
                                         Scene{"Repacking", 9, {.alpha = 3, .stride = 2}, true},
                                         Scene{"Tuning", 9, {}, true, true},
                                         Scene{"Cublas", 120, {}},
                                         Scene{"CublasPreferences", 120, {.number = 2}}),
                         testing::PrintToStringParamName());

TEST_P(Faults, GiveAStatusLeakNothingAndLeaveTheNextCallWorking) {
  std::string said;
  const Library& library = GetParam().backend > 9 ? cublas::kLibrary : cudnn::kLibrary;
  for (const Generation generation : generations_of(library))
    said += sweep_generation(GetParam(), generation);
  std::array<long, 3> totals{};
  size_t index = 0;
  for (const std::string& count : split(said, " \n")) totals[index++ % 3] += std::stol(count);
  EXPECT_GT(totals[0], 0);
  std::cout << "Failed " << totals[0] << " backend calls, " << totals[1] << " driver calls and "
            << totals[2] << " allocations\n";
}

// Choosing a backend takes thousands of allocations, so it is sampled.
TEST(FaultsInTheFirstCall, GiveAStatusAndLeaveTheNextCallWorking) {
  const std::string said = over_fake(9, {{"CUDNN_SHIM_LOG", "off"}}, [] {
    const Client cudnn(7);
    faults::watch(shim_library(7), 4000);
    Sweep sweep(cudnn, {}, false);
    sweep.over(ids::cudnnCreate, faults::step_in("TEST_FIRST_CALL_STEP", 101));
    sweep.print_counts();
  });
  std::cout << "Failed backend calls, driver calls and allocations: " << said;
}

}  // namespace
}  // namespace cudnn_shim::test
