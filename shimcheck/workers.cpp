#include "shimcheck/workers.h"

#include <sched.h>

#include <atomic>
#include <list>

#include "shimcheck/child.h"
#include "shimcheck/shared_memory.h"
#include "shimcheck/terminal.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::vector<std::optional<std::string>> in_workers(
    std::size_t modules, int most_workers, const std::string& verb,
    const std::function<std::string(std::size_t)>& work) {
  const SharedMemory<std::atomic<std::size_t>> next;
  std::list<Child> workers;
  while (workers.size() < std::min<std::size_t>(modules, most_workers)) {
    workers.emplace_back([&](const Child::Report& report) {
      for (std::size_t i = (*next)++; i < modules; i = (*next)++) report(concat(i, " ", work(i)));
    });
  }
  std::vector<std::optional<std::string>> results(modules);
  Progress progress;
  for (std::size_t done = 0; !workers.empty();
       workers.remove_if([](const Child& worker) { return worker.has_ended(); })) {
    for (Child& worker : workers) {
      for (; const auto line = worker.next_line(std::chrono::milliseconds(10)); ++done)
        results.at(std::stoul(*line)) = line->substr(line->find(' ') + 1);
    }
    progress.show(concat(verb, " ", done, " of ", modules, " modules"));
  }
  return results;
}

}  // namespace cudnn_shim::shimcheck
