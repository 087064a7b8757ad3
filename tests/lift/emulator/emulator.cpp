// Schedules a block's threads, and completes their collectives.
#include <bit>
#include <cstring>
#include <ranges>

#include "support/text.h"
#include "tests/lift/emulator/thread.h"

namespace cudnn_shim::test::emulator {
namespace {

constexpr unsigned kLanes = 32;
// A thread that spins must let the others run at some time.
constexpr std::size_t kStatementsInTurn = 5000;
constexpr std::size_t kMostStatementsInBlock = 200'000'000;

using Lanes = std::map<unsigned, Thread*>;

bool is_block_barrier(const Statement& statement) {
  return statement.name.starts_with("bar") && !statement.has("warp");
}

// The value and, where the instruction has one, the predicate.
using Answer = std::pair<Bits, bool>;

Answer shuffled(const Lanes& lanes, unsigned lane) {
  const Thread& own = *lanes.at(lane);
  const Statement& statement = *own.awaited();
  const auto distance = static_cast<int>(own.get(statement.operands[2]) % kLanes);
  const Bits bounds = own.get(statement.operands[3]);
  const auto segment = static_cast<int>(bounds >> 8U & 31U);
  const int self = static_cast<int>(lane);
  const int last = (self & segment) | (static_cast<int>(bounds & 31U) & ~segment);
  int source = (self & segment) | (distance & ~segment);
  if (!statement.has("idx"))
    source = statement.has("up")     ? self - distance
             : statement.has("down") ? self + distance
                                     : self ^ distance;
  const bool is_valid = statement.has("up") ? source >= last : source <= last;
  const auto giver = lanes.find(is_valid ? source : self);
  // A lane that takes no part gives anything.
  return {giver != lanes.end() ? giver->second->get(giver->second->awaited()->operands[1]) : 0xBAD,
          is_valid};
}

Bits reduced(const Statement& statement, Bits a, Bits b) {
  const auto order = [&statement](Bits x) {
    return static_cast<std::int64_t>(extended(x, statement.formats[0]));
  };
  if (statement.has("min") || statement.has("max"))
    return (order(a) < order(b)) == statement.has("min") ? a : b;
  return statement.has("add")   ? a + b
         : statement.has("and") ? a & b
         : statement.has("or")  ? a | b
                                : a ^ b;
}

Answer answer_for(const Lanes& lanes, unsigned lane) {
  const Statement& statement = *lanes.at(lane)->awaited();
  if (statement.name == "shfl") return shuffled(lanes, lane);
  if (statement.name == "elect") return {lanes.begin()->first, lane == lanes.begin()->first};
  const int width = statement.name == "vote" ? 1 : statement.formats[0].bits;
  const auto offer = [width](const Thread* thread) {
    return low_bits(thread->get(thread->awaited()->operands[1]), width);
  };
  Bits members = 0;
  Bits alike = 0;
  Bits nonzero = 0;
  std::optional<Bits> total;
  for (const auto& [other, thread] : lanes) {
    members |= Bits{1} << other;
    if (offer(thread) == offer(lanes.at(lane))) alike |= Bits{1} << other;
    if (offer(thread) != 0) nonzero |= Bits{1} << other;
    total = total ? reduced(statement, *total, offer(thread)) : offer(thread);
  }
  if (statement.name == "redux") return {*total, false};
  if (statement.name == "match")
    return {statement.has("any") || alike == members ? alike : 0, alike == members};
  if (statement.name == "movmatrix") return {mixed(1, offer(lanes.at(lane))), false};
  if (statement.name != "vote") throw Fault("unknown instruction " + statement.text);
  if (statement.has("ballot")) return {nonzero, false};
  return {static_cast<Bits>(statement.has("any")   ? nonzero != 0
                            : statement.has("all") ? nonzero == members
                                                   : alike == members),
          false};
}

// Each matrix has its eight rows where eight lanes point.
void move_matrices(const Lanes& lanes) {
  const Statement& statement = *lanes.begin()->second->awaited();
  const bool is_load = statement.name == "ldmatrix";
  std::vector<Bits> rows;
  for (const auto& [lane, thread] : lanes)
    rows.push_back(thread->address_of(statement.operands[is_load ? 1 : 0]));
  const std::vector<Operand>& matrices = statement.operands[is_load ? 0 : 1].parts;
  for (const auto& [lane, thread] : lanes) {
    for (std::size_t matrix = 0; matrix < matrices.size(); ++matrix) {
      Bits pair = is_load ? 0 : thread->get(matrices[matrix]);
      for (unsigned half = 0; half < 2; ++half) {
        unsigned row = lane / 4;
        unsigned column = lane % 4 * 2 + half;
        if (statement.has("trans")) std::swap(row, column);
        char* element = thread->memory("shared", rows.at(8 * matrix + row) + 2 * column, 2);
        char* own = reinterpret_cast<char*>(&pair) + 2 * half;
        std::memcpy(is_load ? own : element, is_load ? element : own, 2);
      }
      if (is_load) thread->set(matrices[matrix], pair);
    }
  }
}

// m16n8k16: four lanes hold a row of the first factor, and four a column of the second.
void multiply_halves(const Lanes& lanes) {
  const std::vector<Operand>& operands = lanes.begin()->second->awaited()->operands;
  for (const auto& [lane, thread] : lanes) {
    for (unsigned i = 0; i < 4; ++i) {
      std::array<Bits, 16> row{};
      std::array<Bits, 16> column{};
      for (unsigned k = 0; k < row.size(); ++k) {
        const auto half = [&](unsigned line, const Operand& pair) {
          return lanes.at(4 * line + k % 8 / 2)->get(pair) >> k % 2 * 16;
        };
        row[k] = half(lane / 4, operands[1].parts[k / 8 * 2 + i / 2]);
        column[k] = half(lane % 4 * 2 + i % 2, operands[2].parts[k / 8]);
      }
      thread->set(operands[0].parts[i],
                  tensor_core_sum(row, column, thread->get(operands[3].parts[i])));
    }
  }
}

void multiply_doubles(const Lanes& lanes) {
  const std::vector<Operand>& operands = lanes.begin()->second->awaited()->operands;
  for (const auto& [lane, thread] : lanes) {
    for (unsigned i = 0; i < 4; ++i) {
      auto sum = std::bit_cast<double>(thread->get(operands[3].parts[i]));
      for (unsigned k = 0; k < 16; ++k) {
        const auto term = [&](unsigned line, const Operand& part) {
          return std::bit_cast<double>(lanes.at(4 * line + k % 4)->get(part));
        };
        sum += term(lane / 4, operands[1].parts[k / 4 * 2 + i / 2]) *
               term(lane % 4 * 2 + i % 2, operands[2].parts[k / 4]);
      }
      thread->set(operands[0].parts[i], std::bit_cast<Bits>(sum));
    }
  }
}

void complete(const Lanes& lanes) {
  const std::string& name = lanes.begin()->second->awaited()->name;
  std::map<unsigned, Answer> answers;
  if (name == "ldmatrix" || name == "stmatrix") {
    move_matrices(lanes);
  } else if (name == "mma") {
    (lanes.begin()->second->awaited()->formats[0].bits == 64 ? multiply_doubles
                                                             : multiply_halves)(lanes);
  } else if (name != "bar") {
    for (const auto& [lane, thread] : lanes) answers[lane] = answer_for(lanes, lane);
  }
  for (const auto& [lane, answer] : answers) {
    Thread& thread = *lanes.at(lane);
    const Operand& target = thread.awaited()->operands[0];
    thread.set(target.parts.empty() ? target : target.parts[0], answer.first);
    if (!target.parts.empty()) thread.set(target.parts[1], answer.second ? 1 : 0);
  }
  for (const auto& [lane, thread] : lanes) thread->resume();
}

class Scheduler {
 public:
  Scheduler(BlockState& block, const Routine& kernel) {
    threads_.reserve(block.launch.threads);
    for (unsigned i = 0; i < block.launch.threads; ++i) threads_.emplace_back(block, kernel, i);
  }

  void run() {
    for (std::size_t total = 0; !std::ranges::all_of(threads_, &Thread::has_exited);) {
      std::size_t count = 0;
      // From the last to the first, which no GPU does.
      for (Thread& thread : std::views::reverse(threads_)) count += thread.run(kStatementsInTurn);
      if ((total += count) > kMostStatementsInBlock) throw Fault("it does not end");
      bool has_moved = count > 0;
      for (std::size_t first = 0; first < threads_.size(); first += kLanes)
        has_moved = serve_warp(first) || has_moved;
      if (serve_barrier() || has_moved) continue;
      throw Fault("a deadlock at " +
                  std::ranges::find_if(threads_, &Thread::awaited)->awaited()->text);
    }
  }

 private:
  static Bits mask_of(const Thread& thread) {
    return thread.awaited()->has("aligned")
               ? 0xFFFFFFFF
               : low_bits(thread.get(thread.awaited()->operands.back()), kLanes);
  }

  bool serve_warp(std::size_t first) {
    const std::span<Thread> warp =
        std::span(threads_).subspan(first, std::min<std::size_t>(kLanes, threads_.size() - first));
    bool has_moved = false;
    for (unsigned lane = 0; lane < warp.size(); ++lane) {
      const Statement* own = warp[lane].awaited();
      if (own == nullptr || is_block_barrier(*own)) continue;
      has_moved =
          (own->name == "activemask" ? tell_active(warp, own) : serve_collective(warp, lane)) ||
          has_moved;
    }
    return has_moved;
  }

  // Any answer that holds the lane itself would be right. This is all that have come so far.
  static bool tell_active(std::span<Thread> warp, const Statement* statement) {
    Bits mask = 0;
    for (unsigned lane = 0; lane < warp.size(); ++lane)
      mask |= static_cast<Bits>(warp[lane].awaited() == statement) << lane;
    for (Thread& thread : warp) {
      if (thread.awaited() != statement) continue;
      thread.set(statement->operands[0], mask);
      thread.resume();
    }
    return true;
  }

  static bool serve_collective(std::span<Thread> warp, unsigned own_lane) {
    const Statement& own = *warp[own_lane].awaited();
    const Bits mask = mask_of(warp[own_lane]);
    if ((mask >> own_lane & 1U) == 0)
      throw Fault("a lane is missing from its own mask at " + own.text);
    Lanes lanes;
    for (unsigned lane = 0; lane < warp.size(); ++lane) {
      if ((mask >> lane & 1U) == 0 || warp[lane].has_exited()) continue;
      const Statement* other = warp[lane].awaited();
      if (other == nullptr || other->name != own.name || other->modifiers != own.modifiers ||
          mask_of(warp[lane]) != mask)
        return false;
      lanes[lane] = &warp[lane];
    }
    complete(lanes);
    return true;
  }

  // Only barriers of the whole block are served.
  bool serve_barrier() {
    Bits count = 0;
    Bits votes = 0;
    for (const Thread& thread : threads_) {
      if (thread.has_exited()) continue;
      if (thread.awaited() == nullptr || !is_block_barrier(*thread.awaited())) return false;
      ++count;
      if (thread.awaited()->has("red")) votes += thread.get(thread.awaited()->operands.back()) & 1U;
    }
    for (Thread& thread : threads_) {
      const Statement* statement = thread.awaited();
      if (statement != nullptr && statement->has("red"))
        thread.set(statement->operands[0],
                   statement->has("popc")
                       ? votes
                       : static_cast<Bits>(statement->has("and") ? votes == count : votes > 0));
      thread.resume();
    }
    return count > 0;
  }

  std::vector<Thread> threads_;
};

}  // namespace

Module::Module(const std::string& ptx, GlobalMemory& memory)
    : code_(std::make_unique<Code>(parse(ptx, memory))), memory_(memory) {}

Module::~Module() = default;

void Module::set_constant(const std::string& name, std::uint64_t value) {
  if (code_->addresses.contains(name))
    std::memcpy(&code_->constants[code_->addresses[name]], &value, sizeof(value));
}

std::vector<std::string> Module::run(const Launch& launch) {
  const auto kernel = std::ranges::find(code_->routines, launch.kernel, &Routine::name);
  if (kernel == code_->routines.end()) throw Fault("no kernel " + launch.kernel);
  for (std::size_t i = 0; i < kernel->parameters.size(); ++i) {
    if (launch.parameters.at(i).size() != kernel->parameters[i].size)
      throw Fault("a parameter of another size");
    std::ranges::copy(launch.parameters[i], &code_->constants[kernel->parameters[i].place]);
  }
  std::vector<std::string> log;
  for (unsigned index = 0; index < launch.blocks; ++index) {
    BlockState block{*code_,
                     launch,
                     memory_,
                     code_->constants,
                     log,
                     index,
                     std::string(code_->shared_end + launch.dynamic_shared_bytes, '\xCD')};
    Scheduler(block, *kernel).run();
  }
  std::ranges::sort(log);
  return log;
}

}  // namespace cudnn_shim::test::emulator
