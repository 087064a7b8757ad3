// Lifts some kernels of one module, with one call of the decoder.
#pragma once

#include <functional>

#include "capability/lifting/decoder.h"
#include "lift/lift.h"

namespace cudnn_shim::shimcheck {

struct Lifted {
  std::string ptx{};
  std::string reason{};  // empty unless it was refused
  std::string place{};
};

// What the body returns, or else why it gave up.
Lifted attempt(const std::function<std::string()>& body);

// `kernels` are symbols.
void lift_each(const lift::SourceModule& module, const std::vector<std::uint32_t>& kernels,
               const Decoder& decoder, const std::string& last_pass,
               const std::function<void(std::uint32_t kernel, const Lifted&)>& take);

// All that use a texture or surface reference and are not refused, as one module.
std::string lifted_with_references(const lift::SourceModule& module, const Decoder& decoder);

}  // namespace cudnn_shim::shimcheck
