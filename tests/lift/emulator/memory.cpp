// A thread's accesses of memory, textures and surfaces.
#include <cstring>

#include "support/text.h"
#include "tests/lift/emulator/thread.h"

namespace cudnn_shim::test::emulator {
namespace {

// Where each space lies among the generic addresses. Global memory lies above them.
constexpr std::pair<std::string_view, Bits> kWindows[] = {
    {"shared", Bits{0x7E} << 32U},
    {"local", (Bits{0x7F} << 32U) + (1U << 24U)},
    {"const", Bits{0x7D} << 32U}};
constexpr Bits kWindowBytes = 1U << 24U;

std::string_view space_of(const Statement& statement) {
  for (const std::string_view space : {"global", "shared", "local", "const", "param"}) {
    if (statement.has(space)) return space;
  }
  return {};
}

Bits after_atomic(const Statement& statement, Bits old, Bits a, Bits b) {
  const Format format = statement.formats[0];
  const auto is_below = [format](Bits x, Bits y) {
    return format.kind == 's' ? sign_extended(x, format.bits) < sign_extended(y, format.bits)
                              : x < y;
  };
  if (format.is_float()) return add_floats(format, old, a, format.bits == 32);
  if (statement.has("cas")) return old == a ? b : old;
  if (statement.has("min") || statement.has("max"))
    return is_below(old, a) == statement.has("min") ? old : a;
  if (statement.has("inc")) return old >= a ? 0 : old + 1;
  if (statement.has("dec")) return old == 0 || old > a ? a : old - 1;
  if (statement.has("and")) return old & a;
  if (statement.has("or")) return old | a;
  if (statement.has("xor")) return old ^ a;
  return statement.has("add") ? old + a : a;
}

}  // namespace

std::uint64_t GlobalMemory::allocate(std::string bytes) {
  // Each one straddles a multiple of 2^32, so that a lost carry shows.
  const std::uint64_t address = ((0x100 + 2 * allocations_.size()) << 32U) - 256;
  allocations_[address] = std::move(bytes);
  return address;
}

char* GlobalMemory::find(std::uint64_t address, std::uint64_t size) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  auto& [start, bytes] = *std::prev(after);
  return address - start + size <= bytes.size() ? &bytes[address - start] : nullptr;
}

char* Thread::memory(std::string_view space, Bits address, Bits size) {
  for (const auto& [name, window] : kWindows) {
    if (space.empty() && address - window < kWindowBytes)
      return memory(name, address - window, size);
  }
  char* found = nullptr;
  if (space.empty() || space == "global") {
    found = block_.global.find(address, size);
  } else {
    std::string& bytes = space == "shared"  ? block_.shared
                         : space == "local" ? local_
                                            : block_.constants;
    address = low_bits(address, 32);
    if (address + size <= bytes.size() && address >= (space == "shared" ? kFirstShared : 1))
      found = &bytes[address];
  }
  if (found == nullptr || address % size != 0)
    throw Fault(concat("a bad ", space, " address ", address));
  return found;
}

char* Thread::memory_at(const Statement& statement, const Operand& address, Bits size) {
  const bool is_in_frame = address.parts.at(0).kind == Operand::Kind::kInFrame;
  return memory(is_in_frame ? "local" : space_of(statement), address_of(address), size);
}

void Thread::load_or_store(const Statement& statement) {
  const bool is_load = statement.name == "ld";
  const Operand& data = statement.operands[is_load ? 0 : 1];
  const std::span<const Operand> parts =
      data.kind == Operand::Kind::kList ? std::span(data.parts) : std::span(&data, 1);
  const Format format = statement.formats[0];
  char* place =
      memory_at(statement, statement.operands[is_load ? 1 : 0], format.bytes() * parts.size());
  for (const Operand& part : parts) {
    Bits value = is_load ? 0 : get(part);
    is_load ? std::memcpy(&value, place, format.bytes())
            : std::memcpy(place, &value, format.bytes());
    if (is_load) set(part, extended(value, format));
    place += format.bytes();
  }
}

void Thread::atomic(const Statement& statement) {
  const std::span<const Operand> operands =
      std::span(statement.operands).subspan(statement.name == "atom" ? 1 : 0);
  const int size = statement.formats[0].bytes();
  char* place = memory_at(statement, operands[0], size);
  Bits old = 0;
  std::memcpy(&old, place, size);
  const Bits stored =
      after_atomic(statement, old, low_bits(get(operands[1]), 8 * size), get(operands.back()));
  std::memcpy(place, &stored, size);
  if (statement.name == "atom") set(statement.operands[0], old);
}

void Thread::convert_address(const Statement& statement) {
  const Bits address = get(statement.operands[1]);
  const std::string_view space = space_of(statement) == "param" ? "const" : space_of(statement);
  Bits own_window = 0;
  std::string_view actual = "global";
  for (const auto& [name, window] : kWindows) {
    if (name == space) own_window = window;
    if (address - window < kWindowBytes) actual = name;
  }
  if (statement.name == "isspacep") return set(statement.operands[0], actual == space ? 1 : 0);
  set(statement.operands[0], statement.has("to") ? address - own_window : address + own_window);
}

// A copy arrives as late as it may, so that a lost wait shows.
void Thread::copy_asynchronously(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  if (statement.has("bulk")) return copy_in_bulk(statement);
  if (statement.has("mbarrier")) {
    copies_.emplace_back();
    finish_copies(0);
    return arrive_at(operands[0]);
  }
  if (statement.has("commit_group") || statement.has("wait_all")) copies_.emplace_back();
  if (statement.has("wait_group") || statement.has("wait_all"))
    finish_copies(operands.empty() ? 0 : get(operands[0]));
  if (operands.size() < 3) return;
  std::string bytes(get(operands[2]), '\0');
  if (operands.size() == 3 || (get(operands[3]) & 1U) == 0)
    std::memcpy(bytes.data(), memory("global", address_of(operands[1]), bytes.size()),
                bytes.size());
  copies_.back().emplace_back(address_of(operands[0]), std::move(bytes));
}

void Thread::finish_copies(std::size_t groups_left) {
  for (; copies_.size() > groups_left + 1; copies_.erase(copies_.begin())) {
    for (const auto& [address, bytes] : copies_.front())
      std::memcpy(memory("shared", address, bytes.size()), bytes.data(), bytes.size());
  }
}

// What the hardware is asked for counts. It takes floats for one dimension as for two, and a layer
// has 16 bits.
void Thread::access_image(const Statement& statement) {
  const bool is_store = statement.name == "sust";
  const Operand& place = statement.operands[is_store ? 0 : 1];
  const std::vector<Operand>& data = statement.operands[is_store ? 1 : 0].parts;
  std::vector<Bits> coordinates;
  for (const Operand& part : place.parts.at(1).parts)
    coordinates.push_back(low_bits(get(part), 32));
  if (coordinates.size() == 4) coordinates.pop_back();
  const bool has_layer = statement.has("a1d") || statement.has("a2d");
  const bool takes_floats = statement.name == "tex" && statement.formats.back().is_float();
  if (has_layer) coordinates[0] = std::min<Bits>(coordinates[0], 0xFFFF);
  if (takes_floats && (statement.has("1d") || statement.has("a1d"))) coordinates.push_back(0);
  const Operand& image = place.parts[0];
  Bits hash = image.name.empty() ? low_bits(get(image), 32) : fnv_hash(image.name);
  for (const bool trait : {has_layer, takes_floats, statement.has("trap"), statement.has("zero")})
    hash = mixed(hash, trait ? 1 : 2);
  for (const Bits coordinate : coordinates) hash = mixed(hash, coordinate);
  if (statement.has("level")) hash = mixed(hash, low_bits(get(statement.operands[2]), 32));
  const int width = statement.formats[0].bits;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (is_store)
      block_.log.push_back(
          concat("surface ", mixed(hash, i), " ", width, " ", low_bits(get(data[i]), width)));
    if (!is_store) set(data[i], low_bits(mixed(hash, i), width));
  }
}

}  // namespace cudnn_shim::test::emulator
