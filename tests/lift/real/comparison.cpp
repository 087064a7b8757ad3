#include "tests/lift/real/comparison.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <set>
#include <thread>

#include "support/environment.h"
#include "support/text.h"

namespace cudnn_shim::test {
namespace {

constexpr std::size_t kMostLaunches = 96;
constexpr std::size_t kEnoughBytes = std::size_t{24} << 20U;
constexpr std::chrono::seconds kLongestRun(10);
constexpr int kTriesOfNative = 8;

void wait_for_gpu() {
  static const auto query =
      reinterpret_cast<int (*)(Stream)>(dlsym(dlopen(kDriverSoname, RTLD_NOW), "cuStreamQuery"));
  constexpr int kNotReady = 600;
  const auto end = std::chrono::steady_clock::now() + kLongestRun;
  int result = query(nullptr);
  for (; result == kNotReady && std::chrono::steady_clock::now() < end; result = query(nullptr))
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  // No destructor could free its memory.
  if (result == kNotReady) _exit(1);
  succeed(result, "running");
}

std::string words_at(std::string_view memory, std::size_t at) {
  std::array<std::uint32_t, 4> words{};
  memory.copy(reinterpret_cast<char*>(words.data()), sizeof(words), at);
  std::ostringstream text;
  for (const std::uint32_t word : words) text << std::hex << ' ' << word;
  return text.str();
}

// PTX leaves open which NaN an operation on doubles gives, and ptxas may swap its operands. For
// sm_75, PyTorch makes a bfloat16 in software, whose NaN is 7FC0.
bool differ_in_nans_alone(std::string_view a, std::string_view b, int source) {
  const auto is_usual_nan = [](std::uint16_t top) { return top % 0x8000 == 0x7FF8; };
  for (std::size_t at = 0; at < a.size(); at += 8) {
    std::array<std::uint16_t, 4> x{};
    std::array<std::uint16_t, 4> y{};
    std::memcpy(x.data(), &a[at], 8);
    std::memcpy(y.data(), &b[at], 8);
    if (is_usual_nan(x[3]) && is_usual_nan(y[3])) continue;
    for (std::size_t i = 0; i < 4; ++i) {
      if (x[i] != y[i] && (source != 75 || x[i] % 0x8000 != 0x7FFF || y[i] % 0x8000 != 0x7FC0))
        return false;
    }
  }
  return true;
}

// From sm_80 on, PyTorch adds atomically to a pair of bfloat16, with +0 for the neighbour. That
// turns a -0 there into +0, which the code for sm_75 leaves as it was.
bool differ_in_kept_zeros_alone(std::string_view before, std::string_view native,
                                std::string lifted) {
  constexpr std::string_view kMinusZero("\0\x80", 2);
  for (std::size_t at = 0; at < before.size(); at += 2) {
    if (before.substr(at, 2) == kMinusZero && lifted.compare(at, 2, kMinusZero) == 0 &&
        native[at] == 0 && native[at + 1] == 0)
      lifted[at + 1] = 0;
  }
  return differ_in_nans_alone(native, lifted, 75);
}

}  // namespace

Comparison::Comparison(const std::vector<RecordPlace>& places, void* native) : native_(native) {
  const std::size_t count = std::min(places.size(), kMostLaunches);
  for (std::size_t i = 0; i < count && before_.size() < kEnoughBytes; ++i) {
    starts_.push_back(before_.size());
    before_ += std::exchange(
        launches_.emplace_back(read_launch(places[i * places.size() / count])).memory, {});
  }
  starts_.push_back(before_.size());
  const std::uint64_t address = memory_.emplace(before_.size()).address();
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    for (const std::uint64_t at : launches_[i].pointers)
      *reinterpret_cast<std::uint64_t*>(&before_[starts_[i] + at]) += address + starts_[i];
  }
  expected_ = run(native_);
}

std::string_view Comparison::part_of(const std::string& memory, std::size_t launch) const {
  return std::string_view(memory).substr(starts_[launch], starts_[launch + 1] - starts_[launch]);
}

void Comparison::start(void* kernel, std::size_t launch) {
  constexpr int kMostDynamicShared = 8;
  const auto& [grid, block, shared_bytes] = launches_[launch].shape;
  std::vector<void*> arguments;
  for (const std::uint64_t at : launches_[launch].parameters)
    arguments.push_back(&before_[starts_[launch] + at]);
  if (shared_bytes > 0)
    started_driver().cuFuncSetAttribute(kernel, kMostDynamicShared, static_cast<int>(shared_bytes));
  succeed(
      started_driver().cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1],
                                      block[2], shared_bytes, nullptr, arguments.data(), nullptr),
      "launching");
}

std::string Comparison::run(void* kernel) {
  memory_->write(before_);
  for (std::size_t i = 0; i < launches_.size(); ++i) start(kernel, i);
  wait_for_gpu();
  return memory_->read(before_.size());
}

// The order of atomic sums cannot matter where an input has only one element that is not zero. Its
// upper 16 bits are kept, which serves each format. We do not know which input is summed.
bool Comparison::agrees_on_single_terms(void* lifted, const std::vector<std::size_t>& launches) {
  constexpr std::size_t kTerms = 6;
  const std::string whole = before_;
  std::set<std::size_t> unexplained(launches.begin(), launches.end());
  for (std::size_t input = 0; input < launches_[launches[0]].pointers.size(); ++input) {
    std::set<std::size_t> agreeing = unexplained;
    std::set<std::size_t> with_effect;
    std::string of_zeros;
    for (std::size_t term = 0; term <= kTerms && !agreeing.empty(); ++term) {
      for (const std::size_t launch : agreeing) {
        const auto [start, size] = array_of(launch, input, whole);
        if (whole.compare(start, size, expected_, start, size) != 0) continue;
        const std::size_t kept = start + 8 * (term - 1) + 6;
        before_.replace(start, size, size, '\0');
        if (term > 0 && kept < start + size) before_.replace(kept, 2, whole, kept, 2);
      }
      const std::string right = run(native_);
      const std::string found = run(lifted);
      std::erase_if(agreeing, [&](std::size_t launch) {
        const auto [start, size] = array_of(launch, input, whole);
        std::string rest(part_of(right, launch));
        rest.replace(start - starts_[launch], size, size, '\0');
        if (term > 0 && rest != part_of(of_zeros, launch)) with_effect.insert(launch);
        return part_of(right, launch) != part_of(found, launch);
      });
      if (term == 0) of_zeros = right;
      before_ = whole;
    }
    for (const std::size_t launch : agreeing) {
      if (with_effect.contains(launch)) unexplained.erase(launch);
    }
  }
  return unexplained.empty();
}

// From where that pointer of the launch leads, to where the next does.
std::pair<std::size_t, std::size_t> Comparison::array_of(std::size_t launch, std::size_t pointer,
                                                         const std::string& memory) const {
  const auto target_of = [&](std::uint64_t at) {
    return *reinterpret_cast<const std::uint64_t*>(&memory[starts_[launch] + at]) -
           memory_->address();
  };
  const std::vector<std::uint64_t>& pointers = launches_[launch].pointers;
  const std::size_t start = target_of(pointers[pointer % pointers.size()]) & ~7;
  std::size_t end = starts_[launch + 1];
  for (const std::uint64_t at : pointers) {
    if (target_of(at) >= start + 8) end = std::min(end, target_of(at));
  }
  return {start, end - start};
}

nlohmann::json Comparison::judge(void* lifted, const std::string& ptx, int source) {
  const std::string found = run(lifted);
  std::vector<std::size_t> differing;
  std::size_t effective = 0;
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    if (part_of(found, i) != part_of(expected_, i)) differing.push_back(i);
    if (part_of(before_, i) != part_of(expected_, i)) ++effective;
  }
  nlohmann::json report{{"launches", effective}, {"differing", differing.size()}};
  report["verdict"] = effective > 0 ? "same" : "wrote nothing";
  if (differing.empty()) return report;
  std::erase_if(differing, [&](std::size_t launch) {
    return differ_in_nans_alone(part_of(expected_, launch), part_of(found, launch), source);
  });
  report["verdict"] = "another NaN";
  if (differing.empty()) return report;
  const bool has_atomics =
      ptx.find(" red.") != std::string::npos || ptx.find(" atom.") != std::string::npos;
  std::erase_if(differing, [&](std::size_t launch) {
    return source == 75 && has_atomics &&
           differ_in_kept_zeros_alone(part_of(before_, launch), part_of(expected_, launch),
                                      std::string(part_of(found, launch)));
  });
  report["verdict"] = "a -0 beside an atomic sum";
  if (differing.empty()) return report;
  for (int i = 0; i < kTriesOfNative && !differing.empty(); ++i) {
    const std::string again = run(native_);
    std::erase_if(differing, [&](std::size_t launch) {
      return part_of(again, launch) != part_of(expected_, launch);
    });
  }
  report["verdict"] = "native differs from itself";
  if (differing.empty()) return report;
  report["verdict"] = "atomics in another order";
  if (has_atomics && agrees_on_single_terms(lifted, differing)) return report;
  report["verdict"] = "differs";
  const std::size_t launch = *std::ranges::min_element(
      differing, {}, [this](std::size_t each) { return part_of(before_, each).size(); });
  const std::string_view right = part_of(expected_, launch);
  const std::string_view wrong = part_of(found, launch);
  std::size_t at = 0;
  while (differ_in_nans_alone(right.substr(at, 8), wrong.substr(at, 8), source)) at += 8;
  report["detail"] = concat("at ", at, words_at(wrong, at), " for", words_at(right, at));
  if (const Path folder = Environment::current().get("TEST_LIFT_KEEP");
      !folder.empty() && right.size() < 1U << 18U) {
    const std::string stem = concat(fnv_hash(ptx));
    RecordedLaunch kept = launches_[launch];
    kept.memory = concat(part_of(before_, launch), right, wrong);
    append_launch(folder, {concat(memory_->address() + starts_[launch]), stem}, kept);
    std::ofstream(folder / (stem + ".ptx")) << ptx;
    report["kept"] = stem;
  }
  return report;
}

double Comparison::microseconds(void* kernel) {
  const Driver& driver = started_driver();
  std::array<void*, 2> events{};
  for (void*& event : events) succeed(driver.cuEventCreate(&event, 0), "timing");
  const GpuMemory copy(before_.size());
  copy.write(before_);
  float best = INFINITY;
  for (int i = 0; i < 5; ++i) {
    // The copy also keeps the GPU busy while the launch is made.
    driver.cuMemcpyDtoDAsync_v2(memory_->get(), copy.get(), before_.size(), nullptr);
    driver.cuEventRecord(events[0], nullptr);
    start(kernel, 0);
    driver.cuEventRecord(events[1], nullptr);
    wait_for_gpu();
    float milliseconds = 0;
    succeed(driver.cuEventElapsedTime(&milliseconds, events[0], events[1]), "timing");
    best = std::min(best, milliseconds);
  }
  for (void* event : events) driver.cuEventDestroy_v2(event);
  return 1000.0 * best;
}

double Comparison::coverage(const std::string& name, const std::string& ptx,
                            const lift::Variables& variables) {
  std::string marked;
  std::size_t blocks = 0;
  for (const std::string& line : split(ptx, "\n")) {
    marked += line + "\n";
    if (line.starts_with("$L") || line == "{" ||
        (line.starts_with("  @") && line.find(" bra $L") != std::string::npos))
      marked += concat("st.global.u8 [reached+", blocks++, "], 1;\n");
  }
  marked.insert(marked.find(".pragma"), concat(".visible .global .b8 reached[", blocks, "];\n"));
  const GpuModule module(marked, &variables);
  run(module.kernel(name));
  std::string reached(blocks, '\0');
  succeed(started_driver().cuMemcpyDtoH_v2(reached.data(), module.variable("reached"), blocks),
          "copying");
  return static_cast<double>(std::ranges::count(reached, 1)) / static_cast<double>(blocks);
}

}  // namespace cudnn_shim::test
