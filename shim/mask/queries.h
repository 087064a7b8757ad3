// The calls that tell the compute capability. The mask and the JIT each carry these hooks.
#pragma once

#include "capability/search/process.h"
#include "shim/driver/hook.h"
#include "shim/driver/interposer.h"

namespace cudnn_shim::preload {

// What the code at this address is told of a GPU. Each of the two defines it. It never throws.
Version capability_shown_to(const void* return_address, Version truth);

// NVIDIA's libraries and our own choose kernels and backends by the capability.
bool must_see_truth(const Path& caller);
// One file often asks for the capability, and another launches the kernels.
bool may_share_answers(const Path& a, const Path& b, const Process& process);

std::span<const HookRow> capability_rows();
// Null to leave the function as it is.
void* masking_hook_for(const LookUp& look_up);

int get_attribute(Original<int*, int, int> original, int* value, int attribute, int device);
int get_capability(Original<int*, int*, int> original, int* major, int* minor, int device);
int get_properties(Original<char*, int> original, char* properties, int device);

}  // namespace cudnn_shim::preload
