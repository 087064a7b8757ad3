// A module of PTX, or the objects of a relocatable one, as the pieces that can be compiled apart.
//
// A kernel's piece holds all that it reaches. What must exist once is dealt with in two ways:
// - An ordinary variable is *moved* into memory that we allocate. A function that uses it starts by
//   loading its address into a register of the same name, so no instruction has to change.
// - Anything else *ties* together all that reaches it, into one piece: constant memory, a texture,
//   and the addresses of functions, which mean nothing outside their piece.
#pragma once

#include <unordered_map>

#include "code/ptx/variable.h"

namespace cudnn_shim::ptx {

using SymbolId = std::size_t;

struct Piece {
  std::vector<std::string> objects;  // each object's text; empty where it has no part in this
  // The moved variables that its code uses. Whoever loads it must store each one's address in the
  // variable `address_holder(id)`.
  std::vector<SymbolId> moved;
};

class Program {
 public:
  // Throws NotUnderstood.
  explicit Program(std::vector<std::string> objects);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::size_t text_size() const;
  std::size_t symbol_count() const { return symbols_.size(); }
  // What a runtime gets when it asks for that name.
  std::optional<SymbolId> find(std::string_view name, Statement::Kind kind) const;
  std::string name_of(SymbolId id) const { return std::string(symbols_[id].name); }

  // Null unless it is a moved variable. One that holds addresses is in a piece too, for its value.
  const Contents* moved_contents(SymbolId id) const;
  static std::string address_holder(SymbolId id);

  // The same for all the symbols that are tied together.
  SymbolId piece_of(SymbolId id) const { return symbols_[id].piece; }
  Piece cut(SymbolId piece) const;
  // With the same variables moved.
  Piece whole() const;

 private:
  struct Place {
    std::size_t object;
    std::size_t statement;
    std::vector<SymbolId> uses = {};
  };

  struct Symbol {
    std::string_view name;
    Statement::Kind kind;
    SymbolId piece;
    std::vector<Place> places = {};
    std::optional<Contents> contents = {};
    bool is_used = false;
    bool has_unusual_use = false;
    bool has_own_variable = false;
    bool deals_in_function_addresses = false;
    bool is_moved = false;
  };

  const Statement& statement_at(const Place& place) const {
    return statements_[place.object][place.statement];
  }
  const Statement* definition_of(const Symbol& symbol) const;
  void name_symbols();
  void read_uses(Symbol& user, Place& place);
  // Returns whether the variable must exist once, and could not be moved.
  bool move_if_possible(Symbol& variable);
  void tie(const std::vector<bool>& is_single);
  Piece piece_with(const std::vector<bool>& is_included) const;
  std::string text_of(const Place& place) const;

  std::vector<std::string> objects_;
  std::vector<std::vector<Statement>> statements_;
  std::vector<std::unordered_map<std::string_view, SymbolId>> names_;
  std::vector<Symbol> symbols_;
};

}  // namespace cudnn_shim::ptx
