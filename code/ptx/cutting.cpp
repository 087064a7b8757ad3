// Writing a program's pieces. Their text is the same in every run, so the driver's cache knows
// them.
#include <map>
#include <set>

#include "code/ptx/program.h"
#include "code/ptx/repairs.h"
#include "support/text.h"

namespace cudnn_shim::ptx {

std::string Program::address_holder(SymbolId id) { return concat("cudnn_shim_address_", id); }

Piece Program::cut(SymbolId piece) const {
  std::vector<bool> is_included(symbols_.size());
  std::vector<SymbolId> pending;
  const auto include = [&](SymbolId id) {
    if (!is_included[id]) pending.push_back(id);
    is_included[id] = true;
  };
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    if (symbols_[id].piece == piece) include(id);
  }
  while (!pending.empty()) {
    const Symbol& symbol = symbols_[pending.back()];
    pending.pop_back();
    for (const Place& place : symbol.places) {
      for (const SymbolId used : place.uses) include(used);
    }
  }
  return piece_with(is_included);
}

Piece Program::whole() const { return piece_with(std::vector<bool>(symbols_.size(), true)); }

std::string Program::text_of(const Place& place) const {
  const Statement& statement = statement_at(place);
  std::string text(statement.text.substr(0, statement.text.size() - statement.content.size()));
  for (const SymbolId used : place.uses) {
    if (symbols_[used].is_moved)
      text += concat("\n.reg .u64 ", symbols_[used].name, ";\nld.global.u64 ", symbols_[used].name,
                     ", [", address_holder(used), "];");
  }
  return concat(text, statement.content, "\n");
}

Piece Program::piece_with(const std::vector<bool>& is_included) const {
  // For each object, in the order of its statements.
  std::vector<std::map<std::size_t, const Place*>> places(objects_.size());
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    const Symbol& symbol = symbols_[id];
    if (!is_included[id] || (symbol.is_moved && !symbol.contents->holds_addresses)) continue;
    for (const Place& place : symbol.places) places[place.object][place.statement] = &place;
  }
  Piece piece{std::vector<std::string>(objects_.size()), {}};
  std::set<SymbolId> moved;
  for (std::size_t object = 0; object < objects_.size(); ++object) {
    std::string& text = piece.objects[object];
    std::set<SymbolId> declared;
    for (std::size_t i = 0; !places[object].empty() && i < statements_[object].size(); ++i) {
      const Statement& statement = statements_[object][i];
      if (statement.kind == Statement::Kind::kDirective) text += concat(statement.text, "\n");
      const auto place = places[object].find(i);
      if (place == places[object].end()) continue;
      for (const SymbolId used : place->second->uses) {
        if (symbols_[used].is_moved && declared.insert(used).second)
          text += concat(objects_.size() > 1 ? ".weak " : "", ".global .align 8 .u64 ",
                         address_holder(used), ";\n");
      }
      text += text_of(*place->second);
    }
    repair_known_kernels(text);
    moved.merge(declared);
  }
  piece.moved.assign(moved.begin(), moved.end());
  return piece;
}

}  // namespace cudnn_shim::ptx
