// What the threads of a warp or a block do together. passes/convergence.cpp finds the masks.
#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

Asker asker_of(const Translation& t) {
  const bool is_sources =
      t.is_compilers_routine() || t.given_mask || t.code.is_named_collective(t.offset) ||
      (!t.code.names_any_collective() && t.text_before(1).starts_with("WARPSYNC"));
  return is_sources ? Asker::kSource : Asker::kAdaptive;
}

// The mask becomes the last argument. Lanes in another place may wait for one of the source's, so
// that stays even if its result is not used.
void run_collective(Translation& t, const std::string& text, std::vector<Value> arguments,
                    const std::vector<Translation::Target>& targets, Spread spread) {
  const Asker asker = asker_of(t);
  const std::string whole_text = concat(text, ", #", arguments.size());
  arguments.push_back(t.members(asker));
  t.run(asker == Asker::kSource ? Op::kEffect : Op::kQuery, t.keep(whole_text),
        std::move(arguments), targets, asker == Asker::kSource ? spread : Spread::kVaries);
}

void gather(Translation& t, Value mask) {
  t.function.may_wait = true;
  if (t.is_guarded() || t.given_mask) return t.mark(Op::kYield, "yield", 0);
  t.mark(Op::kGather, "gather #0", 0, {mask});
  t.end_block();
}

// With COLLECTIVE, the lanes may come from several places, and part again at ENDCOLLECTIVE.
void synchronize_warp(Translation& t) {
  const bool is_collective = t.take("COLLECTIVE");
  t.take("EXCLUSIVE");
  const Value mask = t.take("ALL") ? t.word(kAllLanes) : t.integer();
  if (is_collective) t.next_number();
  t.run(Op::kEffect, "bar.warp.sync #0", {mask});
  t.given_mask.reset();
  if (is_collective || t.is_guarded()) t.given_mask = {t.guard, mask};
  gather(t, mask);
}

// Where the lanes are together already, this is all that is left of a __syncwarp. It also stands
// behind the path that has done one, so it must wait for no more lanes than are there.
void no_operation(Translation& t) {
  if (t.code.is_named_collective(t.offset))
    t.run(Op::kEffect, "bar.warp.sync #0", {t.members(Asker::kTogether)});
}

void shuffle(Translation& t) {
  const Location is_valid = t.next_predicate_target();
  const Location target = t.next_register();
  const std::vector<Value> arguments{t.integer(), t.integer(), t.integer()};
  constexpr std::uint64_t kWholeWarp = 0x1F;
  const bool broadcasts =
      t.instruction.has("IDX") && t.bits_in(arguments[1]) && t.bits_in(arguments[2]) == kWholeWarp;
  run_collective(t, t.spell("shfl.sync{IDX|UP|DOWN|BFLY:!}.b32 ^0|^1, $0, #1, #2"), arguments,
                 {{target}, {is_valid, Type::kPredicate}},
                 broadcasts ? Spread::kUniform : Spread::kVaries);
}

void vote(Translation& t) {
  const std::string text = t.spell("vote.sync{ANY|ALL|EQ=.uni:!}.pred ^0, $0");
  const Location ballot = t.next_is(Operand::Kind::kRegister) ? t.next_register() : kZero;
  const Location outcome = t.next_predicate_target();
  const Value question = t.predicate();
  if (ballot != kZero || outcome == kTrue)
    run_collective(t, "vote.sync.ballot.b32 ^0, $0", {question}, {{ballot}}, Spread::kUniform);
  if (outcome != kTrue)
    run_collective(t, text, {question}, {{outcome, Type::kPredicate}}, Spread::kUniform);
}

void match(Translation& t) {
  const bool is_all = t.take_one({"ANY", "ALL"}) == "ALL";
  const bool is_wide = t.take("U64");
  const Location outcome =
      is_all && t.next_is(Operand::Kind::kPredicate) ? t.next_predicate_target() : kTrue;
  std::vector<Translation::Target> targets{{t.next_register()}};
  if (is_all) targets.push_back({outcome, Type::kPredicate});
  run_collective(t,
                 concat(is_all ? "match.all" : "match.any", is_wide ? ".sync.b64" : ".sync.b32",
                        is_all ? " ^0|^1" : " ^0", ", $0"),
                 {is_wide ? t.integer64() : t.integer()}, targets, Spread::kVaries);
}

void reduce(Translation& t) {
  std::string name = t.spell("{SUM=.add|MIN|MAX}");
  name += name.empty() ? t.spell("{OR|XOR:.and}.b32") : t.spell("{S32:.u32}");
  const Location target = t.next_register();
  run_collective(t, concat("redux.sync", name, " ^0, $0"), {t.integer()}, {{target}},
                 Spread::kUniform);
}

// "bar" promises that a warp's lanes all come to the same instruction, and "barrier" does not.
void barrier(Translation& t) {
  t.take("DEFER_BLOCKING");
  std::string text = t.function.is_kernel && !t.given_mask ? "bar" : "barrier";
  const std::string_view kind = t.take_one({"SYNC", "ARV", "RED"});
  std::vector<Translation::Target> targets;
  if (kind == "RED") {
    const bool counts = t.instruction.has("POPC");
    text += t.spell(".red{AND=.and.pred|OR=.or.pred|POPC=.popc.u32:!} ^0,");
    targets.push_back(
        {counts ? kBarrierCount : kBarrierVote, counts ? Type::k32 : Type::kPredicate});
  } else {
    text += kind == "SYNC" ? ".sync" : ".arrive";
  }
  std::vector<Value> arguments;
  while (t.operands_left() > 0) {
    const bool is_vote = t.next_is(Operand::Kind::kPredicate);
    text += concat(arguments.empty() ? " " : ", ", is_vote ? "$" : "#", arguments.size());
    arguments.push_back(is_vote ? t.predicate() : t.integer());
  }
  t.run(Op::kEffect, t.keep(text), arguments, targets, Spread::kUniform);
  gather(t, t.word(kAllLanes));
}

void barrier_result(Translation& t) {
  t.take_one({"RESULT"});
  t.put(t.next_register(), t.read(kBarrierCount));
  if (t.operands_left() > 0) t.put(t.next_predicate_target(), t.read(kBarrierVote));
}

std::uint64_t convergence_barrier(Translation& t) {
  const std::string_view name = t.next_name();
  require(name.size() >= 2 && name.size() <= 3 && name[0] == 'B' &&
              name.find_first_not_of("0123456789", 1) == std::string_view::npos,
          "a move of the warp's state");
  return std::stoul(std::string(name.substr(1)));
}

// Its number holds the barrier, and above that the offset of the BSYNC.
void open_region(Translation& t) {
  const std::uint64_t barrier = convergence_barrier(t);
  const std::uint64_t end = t.code.target_of(t.offset, t.next()) - kInstructionBytes;
  t.mark(t.is_guarded() ? Op::kLeave : Op::kSplit, "split", end << 8U | barrier);
  t.end_block();
}

void close_region(Translation& t) {
  const std::uint64_t barrier = convergence_barrier(t);
  if (t.is_guarded()) t.mark(Op::kLeave, "leave", barrier);
  t.mark(Op::kRejoin, "rejoin", barrier);
}

void leave_region(Translation& t) {
  if (t.next_is(Operand::Kind::kPredicate)) t.predicate();
  t.mark(Op::kLeave, "leave", convergence_barrier(t));
}

// It saves or restores a convergence barrier, whose lanes the lifted code keeps by itself.
void move_barrier(Translation& t) {
  t.take_one({"32"});
  t.take("CLEAR");
  if (t.next_is(Operand::Kind::kRegister)) {
    t.put(t.next_register(), t.word(0));
    convergence_barrier(t);
  } else {
    convergence_barrier(t);
    t.next_register();
  }
}

void give_way(Translation& t) {
  t.function.may_wait = true;
  t.mark(Op::kYield, "yield", 0);
}

void sleep_briefly(Translation& t) {
  t.take("WARP");
  t.run(Op::kEffect, "nanosleep.u32 #0", {t.integer()});
  give_way(t);
}

constexpr Row kWarpRows[] = {
    {"WARPSYNC", synchronize_warp},
    {"ENDCOLLECTIVE", [](Translation& t) { t.given_mask.reset(); }},
    {"NOP", no_operation},
    {"SHFL", shuffle},
    {"VOTE VOTEU", vote},
    {"MATCH", match},
    {"REDUX", reduce},
    {"BAR", barrier},
    {"B2R", barrier_result},
    {"BSSY", open_region},
    {"BSYNC", close_region},
    {"BREAK", leave_region},
    {"BMOV", move_barrier},
    {"YIELD", give_way},
    {"NANOSLEEP", sleep_briefly},
};

}  // namespace

std::span<const Row> warp_rows() { return kWarpRows; }

}  // namespace cudnn_shim::lift
