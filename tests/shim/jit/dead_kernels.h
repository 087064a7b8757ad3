// What must become of dead_kernel_host, under any runtime and over any driver.
#pragma once

#include <csignal>

#include "tests/harness/child.h"

namespace cudnn_shim::test {

inline void expect_stop_at_dead_kernel(const Path& runtime, const Variables& variables) {
  const auto run = [&](std::vector<std::string> steps, const char* unfit = "stop") {
    steps.insert(steps.begin(), {shimcheck_program(), "run", "--unfit", unfit, "--",
                                 host_file("dead_kernel_host"), runtime});
    return run_program(steps, variables);
  };
  SCOPED_TRACE(runtime.string() + testing::PrintToString(variables));
  const Outcome stopped = run({"live", "ask", "live", "dead", "live"});
  EXPECT_EQ(stopped.out, "live works\nask fails\nlive works\n");
  EXPECT_EQ(stopped.status, 128 + SIGABRT);
  EXPECT_THAT(stopped.err,
              testing::ContainsRegex(
                  "the kernel trains\\(\\) in .*dead_kernel_host has no code for this GPU"));
  EXPECT_THAT(run({"ask-cub"}).err, HasSubstr("EmptyKernel"));
  const Outcome allowed = run({"dead", "live"}, "allow");
  EXPECT_EQ(allowed.out, "dead fails\nlive works\n");
  EXPECT_EQ(allowed.status, 0);
}

}  // namespace cudnn_shim::test
