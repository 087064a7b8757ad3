// A collective in machine code acts on the lanes that happen to run together, which we call the
// group. PTX wants them named. So the group becomes a value: a branch divides it by a ballot, a
// BSYNC restores what its BSSY saw, and a WARPSYNC sets it. docs/lifting.md has the reasoning.
#include <algorithm>

#include "lift/builder.h"
#include "lift/passes/passes.h"
#include "lift/passes/regions.h"

namespace cudnn_shim::lift {
namespace {

enum class Certainty : std::uint8_t {
  // In these two, every lane of the group that has not exited comes here.
  kExact,     // it is the machine code's own
  kBorrowed,  // it is what PTX's activemask gave, which may be a part of that
  kClaimed,   // it is right if the compiler relied on it. Lanes may also have met from other places
  kUnknown,
};

// What holds at some point, on every path.
struct Knowledge {
  Certainty certainty = Certainty::kExact;
  bool is_whole = true;
  bool is_named = false;  // by a WARPSYNC, with no branch since that could divide it
  Locations varying;      // those that may differ between the lanes of the warp

  void weaken_to(Certainty other) { certainty = std::max(certainty, other); }
  friend bool operator==(const Knowledge&, const Knowledge&) = default;
};

Knowledge common_to(const Knowledge& a, const Knowledge& b) {
  return {std::max(a.certainty, b.certainty), a.is_whole && b.is_whole, a.is_named && b.is_named,
          a.varying | b.varying};
}

class Convergence {
 public:
  Convergence(Program& program, Function& function)
      : program_(program),
        function_(function),
        build_(program),
        order_(function.order()),
        regions_(closed_regions(program, function)),
        at_start_(function.blocks.size()),
        at_end_(function.blocks.size()),
        group_at_end_(function.blocks.size()) {}

  void establish() {
    find_blocks_that_matter();
    for (const Block& block : function_.blocks)
      has_source_collective_.push_back(std::ranges::any_of(block.nodes, [this](Value value) {
        return is_asked_by(program_[value], Asker::kSource);
      }));
    at_start_[0] = function_.is_kernel ? Knowledge()
                                       : Knowledge{Certainty::kClaimed, false, false, ~Locations()};
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const BlockId block : order_) has_changed = learn_from(block) || has_changed;
    }
    for (const BlockId block : order_) rewrite(block);
  }

 private:
  // Lanes that take any other path only exit. No collective needs to know, since it waits for that.
  void find_blocks_that_matter() {
    matters_.resize(function_.blocks.size());
    std::vector<BlockId> pending;
    for (const BlockId block : order_) {
      if (std::ranges::any_of(function_.blocks[block].nodes, [this](Value value) {
            const Op op = program_[value].op;
            return op == Op::kMembers || op == Op::kGather || op == Op::kYield || op == Op::kReturn;
          }))
        pending.push_back(block);
    }
    while (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (matters_[block]) continue;
      matters_[block] = true;
      pending.insert(pending.end(), function_.blocks[block].predecessors.begin(),
                     function_.blocks[block].predecessors.end());
    }
  }

  bool varies(Value value) const { return varying_.contains(value); }

  bool divides(BlockId block, const Node& ending) const {
    return (ending.op == Op::kBranch || ending.op == Op::kSwitch) && varies(ending.arguments[0]) &&
           std::ranges::count_if(function_.blocks[block].successors,
                                 [this](BlockId next) { return matters_[next]; }) > 1;
  }

  // Whatever a part of the warp computes may differ from what the rest holds.
  bool result_varies(const Node& node, const Knowledge& known) const {
    if (!known.is_whole || node.spread == Spread::kVaries || varies(node.guard)) return true;
    if (node.op == Op::kResult && program_[node.arguments[0]].guard == kNoValue)
      return varies(node.arguments[0]);
    return node.spread == Spread::kAsArguments &&
           std::ranges::any_of(node.arguments, [this](Value each) { return varies(each); });
  }

  static bool is_asked_by(const Node& node, Asker asker) {
    return node.op == Op::kMembers && static_cast<Asker>(node.number) == asker;
  }

  // Code that adapts to whoever is there may have any lanes that really are, unless it works with a
  // collective that counts on the whole warp.
  bool borrows(BlockId block, const Node& node, const Knowledge& known) const {
    return is_asked_by(node, Asker::kAdaptive) && known.certainty > Certainty::kBorrowed &&
           (known.is_whole ? !has_source_collective_[block] : !known.is_named);
  }

  void step(BlockId block, const Node& node, Knowledge& known) const {
    if (node.op == Op::kRejoin && !known.is_whole) {
      const auto region = regions_.find(block);
      const Knowledge before = region != regions_.end()
                                   ? at_end_[region->second.start]
                                   : Knowledge{Certainty::kUnknown, false, false, {}};
      const bool may_have_waited = region != regions_.end() && region->second.has_waits &&
                                   known.certainty != Certainty::kExact;
      known = {before.certainty, before.is_whole, before.is_named, known.varying};
      if (may_have_waited) known.weaken_to(Certainty::kClaimed);
    } else if (node.op == Op::kGather) {
      const bool is_whole = build_.bits_in(node.arguments[0]) == kAllLanes;
      if (!is_whole || !known.is_whole || known.certainty != Certainty::kExact)
        known = {Certainty::kClaimed, is_whole, true, known.varying};
    } else if (is_asked_by(node, Asker::kSource) && known.is_whole) {
      // The claim has proved true, or else the lanes would still be waiting.
      known.certainty = Certainty::kExact;
    } else if (borrows(block, node, known)) {
      known.certainty = Certainty::kBorrowed;
      known.is_named = false;
    } else if (node.op == Op::kYield && !known.is_whole) {
      known.weaken_to(Certainty::kClaimed);
    } else if (divides(block, node)) {
      known.is_whole = false;
      known.is_named = false;
    }
  }

  // Returns whether anything was unlearned.
  bool learn_from(BlockId block) {
    const Knowledge& start = *at_start_[block];
    Knowledge known = start;
    bool was_whole = start.is_whole;
    for (const Value value : function_.blocks[block].nodes) {
      const Node& node = program_[value];
      if (node.op == Op::kRead ? start.varying[node.number] : result_varies(node, known))
        varying_.insert(value);
      // A block's writes stand at its end, behind the WARPSYNC that may close it.
      if (node.op == Op::kWrite)
        known.varying[node.number] = !was_whole || varies(node.arguments[0]);
      step(block, node, known);
      if (node.op == Op::kRejoin) was_whole = known.is_whole;
    }
    bool has_changed = std::exchange(at_end_[block], known) != known;
    for (const BlockId next : function_.blocks[block].successors) {
      const Knowledge common = at_start_[next] ? common_to(*at_start_[next], known) : known;
      has_changed = std::exchange(at_start_[next], common) != common || has_changed;
    }
    return has_changed;
  }

  Value query(std::string_view text, std::vector<Value> arguments) {
    return build_.add_node(
        {.op = Op::kQuery, .type = Type::k32, .text = text, .arguments = std::move(arguments)});
  }

  Value ballot(Value condition, Value lanes) {
    return query("vote.sync.ballot.b32 ^0, $0, #1", {condition, lanes});
  }

  Value members(Value marker, const Knowledge& known, Value group, bool is_just_borrowed) {
    const auto asker = static_cast<Asker>(program_[marker].number);
    const Value guard = program_[marker].arguments[0];
    if (known.certainty == Certainty::kUnknown)
      return build_.add_node({.op = Op::kUnknown,
                              .type = Type::k32,
                              .text = "a collective whose lanes cannot be established"});
    // Lanes may have met unseen, in a subroutine, or a borrowed group may lack some. The compiler
    // then relies only on a whole warp.
    const bool may_be_more =
        known.certainty != Certainty::kExact && !known.is_named && !is_just_borrowed;
    if (asker == Asker::kSource && (known.is_whole || may_be_more)) group = build_.word(kAllLanes);
    return varies(guard) ? ballot(guard, group) : group;
  }

  Value part_of(Value group, Op ending, Value choice) {
    if (ending == Op::kSwitch) return query("match.any.sync.b32 ^0, $0, #1", {choice, group});
    const Value taking = ballot(choice, group);
    return build_.select(choice, taking, build_.differ(group, taking));
  }

  void rewrite(BlockId block) {
    std::vector<Value> nodes;
    build_.append_to(nodes);
    Knowledge known = *at_start_[block];
    Value group = build_.add_node({.op = Op::kRead, .type = Type::k32, .number = kGroup});
    Value borrowed = kNoValue;
    const std::vector<Value>& old_nodes = function_.blocks[block].nodes;
    for (const Value value : old_nodes) {
      const Op op = program_[value].op;
      build_.offset = program_[value].offset;
      if (known.is_whole && known.certainty == Certainty::kExact) group = build_.word(kAllLanes);
      if (op == Op::kRejoin && !known.is_whole && regions_.contains(block))
        group = group_at_end_[regions_.at(block).start];
      if (op == Op::kGather) group = program_[value].arguments[0];
      if (borrows(block, program_[value], known)) group = borrowed = query("activemask.b32 ^0", {});
      if (divides(block, program_[value]) && known.certainty != Certainty::kUnknown)
        group = part_of(group, op, program_[value].arguments[0]);
      step(block, program_[value], known);
      if (op == Op::kMembers)
        program_.replace(value, members(value, known, group, group == borrowed));
      if (value == old_nodes.back())
        build_.add_node({.op = Op::kWrite, .number = kGroup, .arguments = {group}});
      nodes.push_back(value);
    }
    group_at_end_[block] = group;
    function_.blocks[block].nodes = std::move(nodes);
  }

  Program& program_;
  Function& function_;
  Builder build_;
  std::vector<BlockId> order_;
  std::map<BlockId, Region> regions_;
  std::vector<bool> matters_;
  std::vector<bool> has_source_collective_;
  std::vector<std::optional<Knowledge>> at_start_;
  std::vector<Knowledge> at_end_;
  std::vector<Value> group_at_end_;
  std::unordered_set<Value> varying_;
};

}  // namespace

void establish_convergence(Program& program) {
  for (Function& function : program.functions) {
    const auto asks = [&program](const Block& block) {
      return std::ranges::any_of(
          block.nodes, [&program](Value value) { return program[value].op == Op::kMembers; });
    };
    if (std::ranges::any_of(function.blocks, asks)) Convergence(program, function).establish();
    for (Block& block : function.blocks)
      std::erase_if(block.nodes,
                    [&program](Value value) { return is_about_warps(program[value].op); });
  }
}

}  // namespace cudnn_shim::lift
