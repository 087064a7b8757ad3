#include "tests/harness/stories.h"

#include <sys/wait.h>

#include "shimcheck/shared_memory.h"
#include "support/text.h"
#include "tests/harness/child.h"
#include "tests/harness/faults.h"

namespace cudnn_shim::test::faults {
namespace {

struct StoryEnding {
  bool was_reached = false;
  Kind fault = kNone;
  std::array<char, 80> failed_function{};
  bool first_has_failed = false;
  bool second_has_failed = false;
  Holdings holdings;
};

// The story with the fault, and then once more without. No fault comes after -1 passes.
StoryEnding tell_twice(const Story& story, long passes) {
  const shimcheck::SharedMemory<StoryEnding> shared;
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, nullptr, 0);
    return *shared;
  }
  StoryEnding& ending = *shared;
  Statuses first;
  Statuses second;
  arm(passes);
  story.tell(first);
  ending.fault = disarm();
  failed_function().copy(ending.failed_function.data(), ending.failed_function.size() - 1);
  story.tell(second);
  ending.first_has_failed = first.has_failed();
  ending.second_has_failed = second.has_failed();
  ending.holdings = holdings();
  ending.was_reached = true;
  _exit(0);
}

void judge_story(const StoryEnding& ending, const Holdings& usual,
                 const std::vector<std::string>& dispensable) {
  const std::string function = ending.failed_function.data();
  const auto is_named = [&function](const std::string& piece) {
    return function.find(piece) != std::string::npos;
  };
  EXPECT_TRUE(ending.first_has_failed || releases_an_object(function) ||
              std::any_of(dispensable.begin(), dispensable.end(), is_named))
      << "success after a failure";
  EXPECT_FALSE(ending.second_has_failed);
  EXPECT_LE(ending.holdings.heap_blocks, usual.heap_blocks);
  EXPECT_LE(ending.holdings.backend_objects, usual.backend_objects);
  EXPECT_LE(ending.holdings.driver_objects, usual.driver_objects);
}

// What it keeps must be a cache, and not grow each time.
void expect_no_growth(const Story& story, const Holdings& usual) {
  const Holdings later = tell_twice({{},
                                     [&story](Statuses& ok) {
                                       story.tell(ok);
                                       story.tell(ok);
                                     }},
                                    -1)
                             .holdings;
  EXPECT_EQ(later.heap_blocks, usual.heap_blocks);
  EXPECT_EQ(later.backend_objects, usual.backend_objects);
  EXPECT_EQ(later.driver_objects, usual.driver_objects);
}

}  // namespace

void sweep(const std::vector<Story>& stories, const std::vector<std::string>& dispensable,
           long step) {
  std::array<long, kKinds> counts{};
  for (const Story& story : stories) {
    SCOPED_TRACE(story.name);
    const StoryEnding faultless = tell_twice(story, -1);
    if (!faultless.was_reached || faultless.first_has_failed || faultless.second_has_failed) {
      ADD_FAILURE() << "it fails without a fault";
      continue;
    }
    expect_no_growth(story, faultless.holdings);
    for (long passes = (&story - stories.data()) % step;; passes += step) {
      const StoryEnding ending = tell_twice(story, passes);
      SCOPED_TRACE(concat("fault ", passes, ", in ", ending.failed_function.data()));
      EXPECT_TRUE(ending.was_reached) << "the process ended";
      if (!ending.was_reached || ending.fault == kNone) break;
      ++counts[ending.fault];
      judge_story(ending, faultless.holdings, dispensable);
    }
  }
  std::cerr << "Failed " << counts[kBackendCall] << " backend calls, " << counts[kDriverCall]
            << " driver calls and " << counts[kAllocation] << " allocations\n";
}

void expect_faults_in(const std::string& said) {
  EXPECT_THAT(said, testing::ContainsRegex("Failed.* [1-9][0-9]* "));
  std::cout << said;
}

}  // namespace cudnn_shim::test::faults
