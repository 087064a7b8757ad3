// What a cubin says about one kernel, apart from its instructions.
#pragma once

#include "lift/source_module.h"

namespace cudnn_shim::lift {

// The ids of the records in .nv.info that are read.
namespace attribute {
inline constexpr std::uint8_t kMostThreads = 0x05;
inline constexpr std::uint8_t kParameterBank = 0x0A;
inline constexpr std::uint8_t kRequiredThreads = 0x10;
inline constexpr std::uint8_t kStackSizes[] = {0x11, 0x12, 0x23};
inline constexpr std::uint8_t kParameter = 0x17;
inline constexpr std::uint8_t kNamedCollectives = 0x28;
inline constexpr std::uint8_t kRegisters = 0x2F;
inline constexpr std::uint8_t kBranchTargets = 0x34;
inline constexpr std::uint8_t kOfClusters[] = {0x3D, 0x3E, 0x3F};
inline constexpr std::uint8_t kLargeParameter = 0x45;
}  // namespace attribute

// Whether PTX can hold the name.
bool is_identifier(std::string_view name);

struct SourceKernel {
  struct Parameter {
    std::uint32_t offset;
    std::uint32_t size;
  };

  // Throws Refusal or BadCubin.
  SourceKernel(const SourceModule& owner, std::uint32_t symbol);

  std::uint32_t parameter_bytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }

  const SourceModule& module;
  std::string_view name;
  std::uint32_t section;
  int architecture;

  // Constant bank 0 holds the driver's words, then the parameters, then handles of textures.
  std::uint32_t first_parameter;
  std::vector<Parameter> parameters;  // by offset
  Cubin::Relocations handles;
  // Bank 2 holds the compiler's own constants.
  std::string_view literals;

  std::uint32_t stack_bytes = 0;
  // From sm_90 on, the driver keeps the start of shared memory for itself.
  std::uint32_t first_shared;
  std::uint32_t shared_bytes = 0;
  // The directive that keeps every block that could start able to start.
  std::string launch_bounds;
};

}  // namespace cudnn_shim::lift
