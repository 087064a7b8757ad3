// Working out what belongs together. cutting.cpp writes the pieces.
#include "code/ptx/program.h"

#include <algorithm>

namespace cudnn_shim::ptx {
namespace {

using Kind = Statement::Kind;

// The compiler's own strings and tables, which nothing writes and no program can name.
bool may_be_copied(std::string_view name) {
  constexpr std::string_view kStarts[] = {"$str", "__cudart_", "__unnamed_", "__T2", "__const_$"};
  return std::any_of(std::begin(kStarts), std::end(kStarts),
                     [name](std::string_view start) { return name.starts_with(start); });
}

// Whether a 64-bit register could stand where this variable does.
bool suits_a_register(std::string_view opcode, std::string_view before, std::string_view after) {
  if (opcode.starts_with('.')) return false;
  if (before == "[") return after == "]" || after == "+";
  return before == "," && after == ";" && opcode.ends_with("64") &&
         (opcode.starts_with("mov.") || opcode.starts_with("cvta."));
}

}  // namespace

Program::Program(std::vector<std::string> objects) : objects_(std::move(objects)) {
  for (const std::string& object : objects_) statements_.push_back(statements_of(object));
  name_symbols();
  for (Symbol& symbol : symbols_) {
    for (Place& place : symbol.places) read_uses(symbol, place);
  }
  std::vector<bool> is_single;
  for (Symbol& symbol : symbols_) {
    const bool is_fixed = symbol.kind == Kind::kVariable && move_if_possible(symbol);
    is_single.push_back(is_fixed || symbol.has_own_variable || symbol.deals_in_function_addresses);
  }
  tie(is_single);
}

void Program::name_symbols() {
  std::unordered_map<std::string_view, SymbolId> linked;
  names_.resize(objects_.size());
  for (const bool takes_linked : {true, false}) {
    for (std::size_t object = 0; object < objects_.size(); ++object) {
      for (std::size_t i = 0; i < statements_[object].size(); ++i) {
        const Statement& statement = statements_[object][i];
        if (statement.kind == Kind::kDirective || statement.is_linked() != takes_linked) continue;
        const SymbolId id = (takes_linked ? linked : names_[object])
                                .try_emplace(statement.name, symbols_.size())
                                .first->second;
        if (id == symbols_.size()) symbols_.push_back({statement.name, statement.kind, id});
        if (symbols_[id].kind != statement.kind) throw NotUnderstood("a name has two meanings");
        names_[object].emplace(statement.name, id);
        symbols_[id].places.push_back({object, i});
      }
    }
  }
}

void Program::read_uses(Symbol& user, Place& place) {
  const auto& names = names_[place.object];
  const Statement& statement = statement_at(place);
  // A parameter may hide a variable, and must not be hidden in turn by that variable's register.
  Tokens signature(statement.text.substr(0, statement.text.size() - statement.content.size()));
  for (std::string_view token; !(token = signature.next()).empty();) {
    const auto hidden = token != statement.name && is_name(token) ? names.find(token) : names.end();
    if (hidden != names.end()) symbols_[hidden->second].has_unusual_use = true;
  }
  Tokens tokens(statement.content);
  std::string_view opcode;  // of the instruction that is being read
  std::string_view before;
  for (std::string_view token; !(token = tokens.next()).empty(); before = token) {
    const bool is_in_code = user.kind != Kind::kVariable;
    // Labels, predicates and braces come before an opcode. A line number has no semicolon.
    if (token == ";" || token == ":" || (token[0] > '9' && opcode == ".loc")) opcode = {};
    if (is_in_code && opcode.empty() && (token[0] == '.' || is_name(token)) && before != "@" &&
        before != "!") {
      opcode = token;
      if (token == ".callprototype" || token == ".calltargets")
        user.deals_in_function_addresses = true;
      continue;
    }
    if (before.starts_with(".global") || before.starts_with(".const"))
      user.has_own_variable = user.has_own_variable || opcode.starts_with('.');
    const auto found = is_name(token) ? names.find(token) : names.end();
    if (found == names.end()) continue;
    Symbol& used = symbols_[found->second];
    place.uses.push_back(found->second);
    used.is_used = true;
    if (used.kind == Kind::kKernel) throw NotUnderstood("a kernel launches another");
    if (used.kind == Kind::kFunction) {
      if (opcode != "call" && !opcode.starts_with("call.")) user.deals_in_function_addresses = true;
    } else if (!is_in_code || !suits_a_register(opcode, before, tokens.peek())) {
      used.has_unusual_use = true;
    }
  }
  std::sort(place.uses.begin(), place.uses.end());
  place.uses.erase(std::unique(place.uses.begin(), place.uses.end()), place.uses.end());
}

// Null unless there is exactly one.
const Statement* Program::definition_of(const Symbol& symbol) const {
  const Statement* definition = nullptr;
  for (const Place& place : symbol.places) {
    if (statement_at(place).has_directive(".extern")) continue;
    if (definition != nullptr) return nullptr;
    definition = &statement_at(place);
  }
  return definition;
}

bool Program::move_if_possible(Symbol& variable) {
  const Statement& first = statement_at(variable.places.front());
  if (first.has_directive(".shared") || first.has_directive(".local") ||
      may_be_copied(variable.name))
    return false;
  const Statement* definition = definition_of(variable);
  if (definition != nullptr) variable.contents = contents_of(*definition);
  if (!variable.contents || variable.has_unusual_use ||
      (variable.is_used && first.has_directive(".const")))
    return true;
  for (const Place& place : variable.places) {
    for (const SymbolId used : place.uses) {
      if (symbols_[used].kind != Kind::kFunction) return true;
    }
  }
  if (variable.contents->holds_addresses != variable.deals_in_function_addresses) return true;
  variable.is_moved = true;
  return false;
}

void Program::tie(const std::vector<bool>& is_single) {
  const auto leader_of = [this](SymbolId id) {
    while (symbols_[id].piece != id) id = symbols_[id].piece = symbols_[symbols_[id].piece].piece;
    return id;
  };
  const auto join = [&](SymbolId a, SymbolId b) { symbols_[leader_of(a)].piece = leader_of(b); };

  std::vector<std::vector<SymbolId>> users(symbols_.size());
  std::vector<SymbolId> pending;
  std::optional<SymbolId> first_dealer;
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    for (const Place& place : symbols_[id].places) {
      for (const SymbolId used : place.uses) users[used].push_back(id);
    }
    if (is_single[id]) pending.push_back(id);
    if (!symbols_[id].deals_in_function_addresses) continue;
    if (!first_dealer) first_dealer = id;
    join(id, *first_dealer);
  }
  for (std::vector<bool> is_tied = is_single; !pending.empty();) {
    const SymbolId id = pending.back();
    pending.pop_back();
    for (const SymbolId user : users[id]) {
      join(user, id);
      if (!is_tied[user]) pending.push_back(user);
      is_tied[user] = true;
    }
  }
  for (SymbolId id = 0; id < symbols_.size(); ++id) symbols_[id].piece = leader_of(id);
}

std::size_t Program::text_size() const {
  std::size_t size = 0;
  for (const std::string& object : objects_) size += object.size();
  return size;
}

std::optional<SymbolId> Program::find(std::string_view name, Kind kind) const {
  for (const auto& names : names_) {
    const auto found = names.find(name);
    if (found != names.end() && symbols_[found->second].kind == kind) return found->second;
  }
  return std::nullopt;
}

const Contents* Program::moved_contents(SymbolId id) const {
  return symbols_[id].is_moved ? &*symbols_[id].contents : nullptr;
}

}  // namespace cudnn_shim::ptx
