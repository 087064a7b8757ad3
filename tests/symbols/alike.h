// Whether two prototypes make the same call.
#pragma once

#include <type_traits>

namespace fallback {

// A name that the header lacks is found with this type instead.
struct Absent {};

template <class T>
concept Complete = requires {
  sizeof(T);
};

// Alike in size and register class, and so is what they point to.
template <class A, class B, bool VoidMatchesAll>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    return alike<std::remove_pointer_t<A>, std::remove_pointer_t<B>, VoidMatchesAll>();
  } else if constexpr (std::is_function_v<A> || !Complete<A> || !Complete<B>) {
    return std::is_void_v<A> == std::is_void_v<B> || std::is_class_v<B> ||
           (VoidMatchesAll && std::is_void_v<B>);
  } else {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B> &&
           std::is_floating_point_v<A> == std::is_floating_point_v<B> &&
           (!VoidMatchesAll || std::is_class_v<A> == std::is_class_v<B>);
  }
}

template <bool VoidMatchesAll = false, class R, class... A, class S, class... B>
constexpr bool same_call(R (*)(A...), S (*)(B...)) {
  if constexpr (sizeof...(A) == sizeof...(B))
    return alike<R, S, false>() && (alike<A, B, VoidMatchesAll>() && ...);
  return false;
}

// For a table that says exactly which generations have a function.
template <class Theirs, class Ours>
constexpr bool agrees_exactly(bool is_expected) {
  if constexpr (std::is_same_v<Theirs, Absent>) {
    return !is_expected;
  } else {
    return is_expected && same_call<true>(std::add_pointer_t<Theirs>{}, std::add_pointer_t<Ours>{});
  }
}

}  // namespace fallback
