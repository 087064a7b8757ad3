// Gives the including file machine code for a list of GPUs, as far as the headers go.
#pragma once

#include <cstdint>

namespace cudnn_shim::test {

struct FakeImage {
  std::uint16_t kind = 2;  // machine code
  std::uint16_t version = 1;
  std::uint32_t header_size = sizeof(FakeImage);
  std::uint32_t payload_size_and_more[5] = {};
  std::uint32_t architecture;
  std::uint64_t name_and_flags[2] = {};
};

// A negative architecture stands for PTX.
template <int... Architectures>
struct FakeFatBinary {
  std::uint32_t magic = 0xBA55ED50;
  std::uint16_t version = 1;
  std::uint16_t header_size = 16;
  std::uint64_t payload_size = sizeof(images);
  FakeImage images[sizeof...(Architectures)] = {
      {.kind = Architectures < 0 ? 1 : 2,
       .architecture = Architectures < 0 ? -Architectures : Architectures}...};
};

#define FAKE_FAT_BINARY(...)                                             \
  [[gnu::section(".nv_fatbin"),                                          \
    gnu::used]] constexpr ::cudnn_shim::test::FakeFatBinary<__VA_ARGS__> \
      kFatBinary

}  // namespace cudnn_shim::test
