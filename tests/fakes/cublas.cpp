// The exports of a fake cuBLAS of any generation. A call is recorded, and succeeds unless the
// test's script says otherwise. With FAKE_CUBLAS_FAULT it can "abort" or "hang".
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "symbols/cublas/types.h"
#include "tests/fakes/fat_binary.h"
#include "tests/fakes/recorder.h"

namespace cudnn_shim::cublas {
namespace {

FAKE_FAT_BINARY(50, 60, 70, 80, 90);

template <class Result>
Result dispatch(FunctionId id, std::initializer_list<uint64_t> arguments) {
  const char* fault = std::getenv("FAKE_CUBLAS_FAULT");
  if (fault != nullptr && std::string_view(fault) == "abort") std::abort();
  if (fault != nullptr && std::string_view(fault) == "hang") pause();
  const int scripted = test::record(id, arguments).value_or(0);
  if constexpr (std::is_enum_v<Result> || std::is_arithmetic_v<Result>) {
    return static_cast<Result>(scripted);
  } else if constexpr (std::is_class_v<Result>) {
    return {1, static_cast<decltype(Result::imaginary)>(scripted)};
  } else {
    return Result();
  }
}

}  // namespace

extern "C" {
#define BITS(type, name) test::bits_of(name)
#define CUBLAS_FUNCTION(name, first, route, result, ...)                            \
  [[gnu::visibility("default")]] result cublas##name(ROW_PARAMETERS(__VA_ARGS__)) { \
    return dispatch<result>(CUBLAS_ID(name), {ROW_MAP(BITS, __VA_ARGS__)});         \
  }
#include "symbols/cublas/functions.def"
}

}  // namespace cudnn_shim::cublas
