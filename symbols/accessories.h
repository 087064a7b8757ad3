// Libraries that frameworks build from source and link in, for a few of their operations. They
// have no generations and no shims.
#pragma once

#include "symbols/catalogue.h"

namespace cudnn_shim {

// What a stand-in exports. It takes a function's name, and gives its address or null. The names of
// all that is taken over in the copy tell one ABI from another.
inline constexpr const char* kStandInLookUp = "cudnn_shim_stand_in_for";
using StandInLookUp = void* (*)(const char* name, std::span<const std::string_view> all_names);

struct Accessory {
  std::string_view name;
  std::string_view stem;  // how its functions start
  std::string_view first_call;
  // Whether a function must not run where the copy's kernels cannot.
  bool (*is_taken_over)(std::string_view function);

  // Our file that serves some of those, beside the generations' folders.
  std::string_view stand_in;
  std::vector<Generation> (*computes_through)();
  // What many programs ask in vain of the stand-in. May be empty.
  std::string_view limit;

  // The others return this status, if every function of the library has one. If not, they end the
  // process. The message ends in the remedy.
  std::optional<int> refusal;
  std::string_view remedy;

  // It is not NVIDIA's, so where it cannot be redirected, its kernels count as the program's own.
  bool can_be_lifted = false;

  // A shared library that comes before the stand-in if one fits, for a copy that has the function.
  std::string_view shared_soname = {};
  std::string_view sign_of_shared_abi = {};
};

std::span<const Accessory> accessories();

}  // namespace cudnn_shim
