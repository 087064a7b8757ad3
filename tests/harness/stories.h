// Sweeps faults over all that a program does with an object, from making it to destroying it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/harness/files.h"

namespace cudnn_shim::test::faults {

// What a careful program has seen of its calls.
class Statuses {
 public:
  // Whether it is a success.
  template <class Status>
  bool operator()(Status status) {
    has_failed_ = has_failed_ || status != Status{};
    return status == Status{};
  }
  bool has_failed() const { return has_failed_; }

 private:
  bool has_failed_ = false;
};

// It goes on only while its calls succeed, and destroys whatever a successful call has made.
struct Story {
  std::string name;
  std::function<void(Statuses& ok)> tell;
};

// Makes each backend call, driver call and allocation of each story fail in turn, or every
// `step`th, in a process of its own. The program must get an error, unless the function that failed
// only releases something or its name holds one of `dispensable`. Nothing may leak, and the story
// must then succeed. The shim must be watched.
void sweep(const std::vector<Story>& stories, const std::vector<std::string>& dispensable,
           long step = 1);

// Expects that the sweeps of a child, whose standard error this is, have injected faults.
void expect_faults_in(const std::string& said);

}  // namespace cudnn_shim::test::faults
