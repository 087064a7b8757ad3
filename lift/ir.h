// The lifter's one intermediate form: functions of blocks, whose nodes each define one value.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "lift/instruction.h"

namespace cudnn_shim::lift {

class SourceCode;

// The index of a node.
using Value = std::uint32_t;
inline constexpr Value kNoValue = 0;
using BlockId = std::uint32_t;

enum class Type : std::uint8_t { kNone, kPredicate, k16, k32, k64 };

enum class Op : std::uint8_t {
  kConstant,   // in no block
  kUndefined,  // of a register that was never written. It is emitted as 0
  kRead,       // these two stand for the machine's registers, until the pass `values`
  kWrite,
  kPhi,     // an argument for each predecessor, in their order
  kInput,   // of a subroutine
  kResult,  // of the node that is its first argument. The second is its value if that is skipped

  // Any PTX, which the passes do not look into.
  kPure,
  kQuery,   // may be dropped, but not moved
  kEffect,  // may be neither
  kCall,

  // Those that the folding rules know.
  kPack,
  kLow,
  kHigh,
  kAdd,
  kSubtract,
  kAnd,
  kOr,
  kXor,
  kNot,
  kSelect,
  kCompare,
  kUpperHalf,  // as kHigh, of a sum whose low half is the second argument

  // Those that PTX lacks. The pass `expand` replaces what folding has left of them.
  kCarry,         // whether more than so many carries leave a sum of 32-bit terms
  kAddCarries,    // three terms and two carries
  kCompareUpper,  // of two high words, and the outcome for the low words
  kOfTurns,       // a sine or cosine whose angle is in turns
  kUnknown,       // refuses the kernel if it is used

  // What the machine code says about a warp. The pass `convergence` replaces them.
  kSplit,    // BSSY
  kRejoin,   // BSYNC
  kLeave,    // BREAK
  kYield,    // the thread may wait for others here
  kGather,   // WARPSYNC, or a barrier: the lanes of its argument now run together
  kMembers,  // the lanes that take part in a collective

  // The last node of a block.
  kJump,
  kBranch,  // to the first successor if its argument holds, or else to the second
  kSwitch,  // the argument is compared with each further one. The last successor takes the rest
  kReturn,
  kStop,  // the thread exits or traps
};

inline constexpr std::uint32_t kAllLanes = 0xFFFFFFFF;

// Who wants the members of a collective.
enum class Asker : std::uint8_t {
  kSource,    // an operation that had a mask in the source
  kAdaptive,  // __activemask, or the compiler's own code, which serves whoever is there
  kTogether,  // what must wait for no more lanes than are together already
};

// How a value differs between the lanes of a warp.
enum class Spread : std::uint8_t { kAsArguments, kVaries, kUniform };

struct Node {
  Op op = Op::kUndefined;
  Type type = Type::kNone;
  Spread spread = Spread::kAsArguments;
  std::uint16_t results = 0;  // so many nodes of Op::kResult follow it
  Value guard = kNoValue;     // it is skipped unless this holds
  std::uint32_t offset = 0;   // of the instruction that it comes from
  // A constant's bits, a location, a callee, or what else its op needs.
  std::uint64_t number = 0;
  // Its PTX. "^0" is its value or first result. "$0" is its first argument as a register, "#0" the
  // same or an integer, and "~0" the same or a floating-point number.
  std::string_view text{};
  std::vector<Value> arguments{};
};

struct Block {
  std::vector<Value> nodes;
  std::vector<BlockId> successors;
  std::vector<BlockId> predecessors;
};

struct Function {
  std::string name;
  const SourceCode* code = nullptr;
  std::vector<Block> blocks;  // the first is the entry. None if it is never called
  // A call has an argument for each input, and a result for each output.
  std::vector<Location> inputs;
  std::vector<Location> outputs;
  bool is_kernel = false;
  bool may_wait = false;  // for other threads

  void connect(BlockId from, BlockId to);
  // The blocks that can be reached, each before its successors unless it closes a loop.
  std::vector<BlockId> order() const;
};

class Program {
 public:
  Program() : nodes_(1), replacements_(1) {}

  // A reference lasts until the next node is made.
  Node& operator[](Value value) { return nodes_[value]; }
  const Node& operator[](Value value) const { return nodes_[value]; }
  std::size_t size() const { return nodes_.size(); }

  Value make(Node node);
  Value constant(Type type, std::uint64_t bits);
  Value undefined(Type type);
  // A copy that lasts as long as the program.
  std::string_view keep(std::string text) { return *texts_.insert(std::move(text)).first; }

  // Its users learn of it when they are next refreshed.
  void replace(Value old_value, Value new_value) { replacements_[old_value] = new_value; }
  Value current(Value value);
  void refresh(Value user);

  // Callees stand before their callers, and the kernel last.
  std::vector<Function> functions;
  // What is declared outside all functions, by the name that a node's text uses for it.
  std::map<std::string, std::string> declarations;

 private:
  std::vector<Node> nodes_;
  std::vector<Value> replacements_;
  std::unordered_map<std::uint64_t, Value> constants_[5];
  Value undefined_[5] = {};
  std::unordered_set<std::string> texts_;
};

inline bool is_about_warps(Op op) { return op >= Op::kSplit && op <= Op::kMembers; }
inline Type type_of(Location location) {
  return holds_predicate(location) ? Type::kPredicate : Type::k32;
}
inline int bits_of(Type type) { return type == Type::kPredicate ? 1 : 4 << static_cast<int>(type); }
inline std::uint64_t ones_of(Type type) { return ~std::uint64_t{0} >> (64 - bits_of(type)); }

}  // namespace cudnn_shim::lift
