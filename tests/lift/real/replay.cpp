// replay_launches check|time FOLDER MOST_KERNELS FILE...
//
// The gate on real kernels. It takes those that were recorded in FOLDER from the program's FILEs,
// lifts each from every source, and prints a line of JSON for each. It leaves out those that are
// named on its standard input. The GPU must be a Hopper.
#include <sys/file.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <thread>

#include "capability/elf/device_code.h"
#include "capability/lifting/decoder.h"
#include "capability/lifting/own_modules.h"
#include "code/fat_binary.h"
#include "code/payload.h"
#include "lift/lift.h"
#include "shimcheck/shared_memory.h"
#include "support/text.h"
#include "tests/lift/real/comparison.h"

namespace cudnn_shim::test {
namespace {

using Json = nlohmann::json;
constexpr int kNative = kRecordedSources.back();
constexpr std::size_t kKernelsInJob = 24;

// Gives its cubin for an architecture, or nothing.
using ModuleReader = std::function<std::string(int)>;

struct RealKernel {
  std::string name;
  std::size_t module;
  std::vector<RecordPlace> launches;
};

ModuleReader reader_of(const Path& path, const Module& module) {
  return [path, module](int architecture) {
    for (std::size_t i = 0; i < module.image_offsets.size(); ++i) {
      if (module.images[i] != DeviceImage{.architecture = {architecture / 10, architecture % 10}})
        continue;
      const BinaryFile file(path);
      const auto header = file.read<fat_binary::ImageHeader>(module.image_offsets[i]);
      const std::string image =
          file.read_bytes(module.image_offsets[i], header.header_size + header.payload_size);
      return fat_binary::payload_of(image.data(), UINT64_MAX).value();
    }
    return std::string();
  };
}

// The place among `modules` of each of the file's own kernels.
void index_file(const Path& path, std::vector<ModuleReader>& modules,
                std::map<std::string, std::size_t>& places) {
  std::vector<NamedModule> named;
  const std::size_t first = modules.size();
  for (const Module& module : read_modules(ElfFile(path))) {
    const std::string bytes = modules.emplace_back(reader_of(path, module))(kNative);
    named.push_back({module.images, {}});
    if (bytes.empty()) continue;
    for (const Cubin cubin(bytes); const Cubin::Symbol& symbol : cubin.symbols()) {
      if (symbol.is_kernel) named.back().kernels.emplace_back(symbol.name);
    }
  }
  const std::vector<bool> is_own = which_are_own(named, {});
  for (std::size_t i = 0; i < named.size(); ++i) {
    for (const std::string& name : named[i].kernels) {
      if (is_own[i]) places.emplace(name, first + i);
    }
  }
}

// Each template gives one kernel before any gives a second, so that the rare ones are all there.
void keep_a_sample(std::vector<RealKernel>& kernels, std::size_t most) {
  std::ranges::sort(kernels, {}, [](const RealKernel& kernel) { return fnv_hash(kernel.name); });
  std::map<std::string, int> counts;
  std::vector<std::pair<int, RealKernel>> ranked;
  ranked.reserve(kernels.size());
  for (RealKernel& kernel : kernels) {
    const int rank = counts[kernel.name.substr(0, 40)]++;
    ranked.emplace_back(rank, std::move(kernel));
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  kernels.clear();
  for (auto& [rank, kernel] : ranked) {
    if (kernels.size() < most) kernels.push_back(std::move(kernel));
  }
  std::ranges::stable_sort(kernels, {}, &RealKernel::module);
}

bool writes_memory(const std::string& ptx) {
  return std::ranges::any_of(split(ptx, " \n"), [](const std::string& word) {
    return (word.starts_with("st.") || word.starts_with("atom.") || word.starts_with("red.")) &&
           word.find(".local") == std::string::npos && word.find(".param") == std::string::npos;
  });
}

// CUB's host code has chosen the sizes of its tiles for the native kernel.
std::string sizes_in(const std::string& ptx) {
  std::string sizes;
  for (const std::string& line : split(ptx, "\n")) {
    if (line.starts_with(".maxntid") || line.starts_with(".shared")) sizes += line;
  }
  return sizes;
}

// A run of kernels, with their modules decoded for each source.
class Job {
 public:
  Job(std::span<const RealKernel> kernels, const std::vector<ModuleReader>& modules) {
    for (const int source : kRecordedSources) {
      lift::Listing& listing = listings_.try_emplace(source, source).first->second;
      for (const RealKernel& kernel : kernels) {
        const auto [cubin, is_new] = cubins_.try_emplace({kernel.module, source});
        if (is_new) cubin->second = modules[kernel.module](source);
        if (cubin->second.empty()) continue;
        const lift::SourceModule& module =
            sources_.try_emplace(cubin->first, cubin->second).first->second;
        if (const auto symbol = module.kernel_named(kernel.name))
          module.add_code_to(listing, {*symbol});
      }
      decode({find_decoder(Environment::current())}, listing);
    }
  }

  void* native(const RealKernel& kernel) {
    return natives_.try_emplace(kernel.module, cubins_.at({kernel.module, kNative}), nullptr)
        .first->second.kernel(kernel.name);
  }

  // Empty if the source has no such kernel. Throws lift::Refusal.
  std::string lifted(const RealKernel& kernel, int source) const {
    const auto module = sources_.find({kernel.module, source});
    const auto symbol =
        module != sources_.end() ? module->second.kernel_named(kernel.name) : std::nullopt;
    return symbol ? lift::lift_kernel(module->second, *symbol, listings_.at(source)) : "";
  }

  lift::Variables variables(const RealKernel& kernel, int source) const {
    return sources_.at({kernel.module, source}).variables();
  }

 private:
  std::map<int, lift::Listing> listings_;
  std::map<std::pair<std::size_t, int>, std::string> cubins_;
  std::map<std::pair<std::size_t, int>, lift::SourceModule> sources_;
  std::map<std::size_t, GpuModule> natives_;
};

// What a worker is at. A fault ends it, and its successor goes on behind that.
struct Cursor {
  std::size_t kernel = 0;
  std::size_t end = 0;
  std::size_t source = 0;
  bool is_at_native = false;
};

struct Progress {
  std::atomic<std::size_t> next_kernel;
  std::array<Cursor, 256> cursors;
};

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class Replay {
 public:
  Replay(const std::vector<std::string>& arguments)
      : is_timing_(arguments.at(0) == "time"), folder_(arguments.at(1)) {
    std::map<std::string, std::size_t> places;
    for (const std::string& file : std::span(arguments).subspan(3))
      index_file(file, modules_, places);
    std::set<std::string> settled;
    for (std::string name; std::cin >> name;) settled.insert(name);
    for (auto& [kernel, launches] : launches_in(folder_)) {
      if (settled.contains(kernel.name)) continue;
      if (!kernel.module.empty()) {
        kernels_.push_back({kernel.name, modules_.size(), std::move(launches)});
        modules_.emplace_back([this, module = kernel.module](int architecture) {
          const BinaryFile file(recorded_cubin(folder_, module, architecture));
          return file.read_bytes(0, file.size());
        });
      } else if (places.contains(kernel.name)) {
        kernels_.push_back({kernel.name, places[kernel.name], std::move(launches)});
      }
    }
    std::cerr << kernels_.size() << " kernels were recorded\n";
    keep_a_sample(kernels_, std::stoul(arguments.at(2)));
  }

  void run_in_workers() {
    std::map<pid_t, Cursor*> workers;
    const auto start = [&](Cursor& cursor) {
      const pid_t worker = fork();
      if (worker == 0) work(cursor);
      workers[worker] = &cursor;
    };
    for (unsigned i = 0; i < std::min(256U, std::thread::hardware_concurrency()); ++i)
      start((*progress_).cursors[i]);
    int status = 0;
    for (pid_t ended = wait(&status); ended > 0; ended = wait(&status)) {
      Cursor& cursor = *workers.at(ended);
      if (status == 0) continue;
      print(cursor, {{"verdict", cursor.is_at_native ? "native fails" : "fails"},
                     {"detail", WIFSIGNALED(status)        ? "a crash"
                                : WEXITSTATUS(status) == 1 ? "a hang"
                                                           : "a fault"}});
      cursor.source = cursor.is_at_native ? kRecordedSources.size() : cursor.source + 1;
      start(cursor);
    }
  }

 private:
  void print(const Cursor& cursor, Json report) const {
    const RealKernel& kernel = kernels_[cursor.kernel];
    report.update({{"kernel", kernel.name}, {"source", kRecordedSources.at(cursor.source)}});
    std::cout << report.dump() + "\n" << std::flush;
  }

  [[noreturn]] void work(Cursor& cursor) {
    const std::size_t share = std::min(kKernelsInJob, kernels_.size() / 48 + 1);
    while (true) {
      if (cursor.kernel == cursor.end) {
        cursor.kernel = (*progress_).next_kernel.fetch_add(share);
        if (cursor.kernel >= kernels_.size()) _exit(0);
        cursor.end = std::min(cursor.kernel + share, kernels_.size());
      }
      cursor.is_at_native = true;
      if (cursor.source == kRecordedSources.size()) ++cursor.kernel, cursor.source = 0;
      Job job({kernels_.data() + cursor.kernel, cursor.end - cursor.kernel}, modules_);
      try {
        for (; cursor.kernel < cursor.end; ++cursor.kernel, cursor.source = 0) check(job, cursor);
      } catch (const std::runtime_error& fault) {
        std::cerr << concat(kernels_[cursor.kernel].name, ": ", fault.what(), "\n");
        _exit(2);
      }
    }
  }

  // While kernels are timed, one worker at a time has the GPU.
  template <class Work>
  auto in_turn(Work work) const {
    const FileDescriptor lock(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
    if (is_timing_) flock(lock.get(), LOCK_EX);
    return work();
  }

  void check(Job& job, Cursor& cursor) const {
    const RealKernel& kernel = kernels_[cursor.kernel];
    cursor.is_at_native = true;
    void* native = job.native(kernel);
    Comparison comparison = in_turn([&] { return Comparison(kernel.launches, native); });
    cursor.is_at_native = false;
    for (; cursor.source < kRecordedSources.size(); ++cursor.source) {
      try {
        print(cursor, outcome(job, kernel, kRecordedSources[cursor.source], comparison));
      } catch (const lift::Refusal& refusal) {
        print(cursor,
              {{"verdict", "refused"}, {"detail", concat(refusal.what(), " ", refusal.place)}});
      }
    }
  }

  Json outcome(Job& job, const RealKernel& kernel, int source, Comparison& comparison) const {
    const auto start = std::chrono::steady_clock::now();
    const std::string ptx = job.lifted(kernel, source);
    const double lifting = seconds_since(start);
    if (!writes_memory(ptx)) return {{"verdict", "no code"}};
    // FlashAttention is not for sm_75, where its kernels for bfloat16 compute in half precision.
    const auto has_halves = [](const std::string& text) { return text.find(".f16") != text.npos; };
    if (kernel.name.find("bfloat16_t") != std::string::npos && has_halves(ptx) &&
        !has_halves(job.lifted(kernel, kNative)))
      return {{"verdict", "no code"}};
    if (kernel.name.find("3cub") != std::string::npos &&
        sizes_in(ptx) != sizes_in(job.lifted(kernel, kNative)))
      return {{"verdict", "other tiles"}};
    const lift::Variables variables = job.variables(kernel, source);
    const GpuModule module(ptx, &variables);
    void* lifted = module.kernel(kernel.name);
    Json report{{"lifting", lifting}, {"compiling", seconds_since(start) - lifting}};
    if (is_timing_) {
      report.update(in_turn([&] {
        return Json{{"verdict", "timed"},
                    {"native", comparison.microseconds(job.native(kernel))},
                    {"lifted", comparison.microseconds(lifted)}};
      }));
      return report;
    }
    report.update(comparison.judge(lifted, ptx, source));
    if (source == 80 && fnv_hash(kernel.name) % 8 == 0 && report["compiling"] < 1)
      report["coverage"] = comparison.coverage(kernel.name, ptx, variables);
    return report;
  }

  bool is_timing_;
  Path folder_;
  std::vector<ModuleReader> modules_;
  std::vector<RealKernel> kernels_;
  shimcheck::SharedMemory<Progress> progress_;
};

}  // namespace
}  // namespace cudnn_shim::test

int main(int count, char** arguments) try {
  cudnn_shim::test::Replay({arguments + 1, arguments + count}).run_in_workers();
  return 0;
} catch (const std::exception& problem) {
  std::cerr << "replay_launches: " << problem.what() << '\n';
  return 1;
}
