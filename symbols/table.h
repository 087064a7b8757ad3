// The rows of the function tables as data.
#pragma once

#include <span>

#include "symbols/function_id.h"
#include "symbols/libraries.h"

namespace cudnn_shim {

enum class Up { kAsHub, kRenamed, kAdapt, kAnswer };

struct FunctionRow {
  const char* name;
  int first;
  int last;
  Part part;
  Up up;
  int adapted_through;     // Up::kAdapt only
  const char* renamed_to;  // Up::kRenamed only
  int rebuilt_since;       // 0 when every backend has the function, or the hub does not
  const char* parameters;  // their names, separated by ", "

  bool exists_in(int generation) const { return first <= generation && generation <= last; }
};

// Indexed by FunctionId.
std::span<const FunctionRow> function_table();

inline const FunctionRow& row_of(FunctionId id) {
  return function_table()[static_cast<std::size_t>(id)];
}

}  // namespace cudnn_shim
