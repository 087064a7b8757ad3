// Barriers in shared memory, bulk copies and a team's products. A copy arrives as early as it may
// and a product reads as late, so that a stage which is freed too soon shows.
#include <bit>
#include <cmath>
#include <cstring>

#include "tests/lift/emulator/numbers.h"
#include "tests/lift/emulator/thread.h"

namespace cudnn_shim::test::emulator {

// Terms are cut off 25 bits below the largest, and their sum to a float.
Bits tensor_core_sum(const std::array<Bits, 16>& a, const std::array<Bits, 16>& b, Bits addend) {
  static const std::vector<double> halves = [] {
    std::vector<double> all(1 << 16);
    for (Bits i = 0; i < all.size(); ++i)
      all[i] = static_cast<double>(real_of({'f', 16}, i, false));
    return all;
  }();
  std::array<double, 17> terms{std::bit_cast<float>(static_cast<unsigned>(addend))};
  double largest = std::abs(terms[0]);
  double sum = terms[0];
  for (std::size_t k = 0; k < a.size(); ++k) {
    sum += terms[k + 1] = halves[a[k] & 0xFFFFU] * halves[b[k] & 0xFFFFU];
    largest = std::max(largest, std::abs(terms[k + 1]));
  }
  if (std::isfinite(sum) && largest > 0) {
    const double unit = std::ldexp(1, std::ilogb(largest) - 25);
    std::int64_t units = 0;
    for (const double term : terms) units += static_cast<std::int64_t>(term / unit);
    sum =
        std::bit_cast<double>(std::bit_cast<Bits>(static_cast<double>(units) * unit) >> 29U << 29U);
  }
  return std::bit_cast<unsigned>(static_cast<float>(sum));
}

void Thread::arrive_at(const Operand& barrier) {
  auto& [count, pending, round] = block_.barriers.at(low_bits(address_of(barrier), 32));
  if (--pending > 0) return;
  pending = count;
  ++round;
}

// Each announcement of bytes is taken to be followed by one copy of them all.
void Thread::use_barrier(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  if (statement.has("init")) {
    const Bits count = low_bits(get(operands[1]), 32);
    block_.barriers[low_bits(address_of(operands[0]), 32)] = {count, count};
  } else if (statement.has("parity")) {
    const Bits round = block_.barriers.at(low_bits(address_of(operands[1]), 32)).round;
    is_spinning_ = round % 2 == get(operands[2]) % 2;
    set(operands[0], is_spinning_ ? 0 : 1);
  } else if (!statement.has("expect_tx")) {
    arrive_at(operands[1]);
  }
}

void Thread::copy_in_bulk(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  for (Bits at = 0; at < low_bits(get(operands[2]), 32); at += 16)
    std::memcpy(memory("shared", address_of(operands[0]) + at, 16),
                memory("global", address_of(operands[1]) + at, 16), 16);
  arrive_at(operands[3]);
}

void Thread::multiply_as_team(const Statement& statement) {
  if (statement.has("mma_async"))
    products_.back().emplace_back(&statement, get(statement.operands[1]),
                                  get(statement.operands[2]));
  if (statement.has("commit_group")) products_.emplace_back();
  if (!statement.has("wait_group")) return;
  for (; products_.size() > get(statement.operands[0]) + 1; products_.erase(products_.begin())) {
    for (const auto& [product, a, b] : products_.front()) finish_product(*product, a, b);
  }
}

void Thread::finish_product(const Statement& statement, Bits a, Bits b) {
  const std::vector<Operand>& operands = statement.operands;
  const auto line_of = [this](Bits descriptor, Bits line, bool is_transposed) {
    const auto field = [descriptor](unsigned first) {
      return low_bits(descriptor >> first, 14) * 16;
    };
    std::array<Bits, 16> halves{};
    for (Bits k = 0; k < halves.size(); ++k) {
      const Bits in_square = is_transposed ? k % 8 * 16 + line % 8 * 2 : line % 8 * 16 + k % 8 * 2;
      const Bits address = field(0) + k / 8 * field(16) + line / 8 * field(32) + in_square;
      if (address + 2 > block_.shared.size()) throw Fault("a matrix beyond shared memory");
      std::memcpy(&halves[k], &block_.shared[address], 2);
    }
    return halves;
  };
  const Bits first_row = index_ % 128 / 32 * 16 + index_ % 32 / 4;
  const std::array rows{line_of(a, first_row, get(operands[6]) != 0),
                        line_of(a, first_row + 8, get(operands[6]) != 0)};
  for (std::size_t i = 0; const Operand& sum : operands[0].parts) {
    set(sum, tensor_core_sum(rows[i / 2 % 2],
                             line_of(b, i / 4 * 8 + index_ % 4 * 2 + i % 2, get(operands[7]) != 0),
                             get(operands[3]) != 0 ? get(sum) : 0));
    ++i;
  }
}

}  // namespace cudnn_shim::test::emulator
