// Transforms to and from real numbers. Those between complex numbers need nothing from the shim.
#include "generated/cufft/routes.h"
#include "shim/cufft/plans.h"
#include "support/log.h"

namespace cudnn_shim::cufft {
namespace {

[[noreturn]] void refuse(const char* what) {
  log::say_once(log::Level::kError, "the shim cannot translate ", what,
                "; name the program's own cuFFT in CUDNN_SHIM_CUFFT_BACKEND if it fits this GPU");
  throw Failure(Fault::kNotSupported);
}

void require_padding(const PlanNotes& notes, const void* input, const void* output) {
  if (notes.is_real && !notes.is_padded && input == output)
    refuse("a real transform in place with the padding turned off by cufftSetCompatibilityMode");
}

const ScratchPool::Share& share_for(Plan plan, PlanNotes& notes) {
  if (notes.share == nullptr) {
    notes.share = std::make_shared<const ScratchPool::Share>();
    keep_notes(plan, notes);
  }
  return *notes.share;
}

// From 10.1 on a complex-to-real transform destroys its input, which older hosts go on to use.
template <class... Rest>
Status execute_by(Status (*execute)(Plan, void*, void*, Rest...), Plan plan, void* input,
                  void* output, Rest... rest) {
  PlanNotes notes = notes_of(plan);
  require_padding(notes, input, output);
  if (!notes.spectrum || input == nullptr || output == nullptr)
    return execute(plan, input, output, rest...);
  const Spectrum spectrum = *notes.spectrum;
  if (spectrum.strides[2] < 0 || spectrum.distance < 0)
    refuse("a complex-to-real transform with negative strides");
  std::optional<SpectrumCopy> copy;
  if (input != output)
    input = copy.emplace(spectrum, notes.stream, share_for(plan, notes)).take_from(input);
  symmetrize(spectrum, input, notes.stream);
  return execute(plan, input, output, rest...);
}

// A number and its mirror image may lie on different GPUs, in an order that only the backend knows.
template <class... Rest>
Status spread_by(Status (*execute)(Plan, Distributed, Distributed, Rest...), Plan plan,
                 Distributed input, Distributed output, Rest... rest) {
  const PlanNotes notes = notes_of(plan);
  require_padding(notes, input, output);
  if (notes.spectrum) refuse("a complex-to-real transform on several GPUs");
  return execute(plan, input, output, rest...);
}

}  // namespace

Status upgrade::execute_r2c(Plan plan, void* input, void* output) {
  return execute_by(native::ExecR2C, plan, input, output);
}

Status upgrade::execute_d2z(Plan plan, void* input, void* output) {
  return execute_by(native::ExecD2Z, plan, input, output);
}

Status upgrade::execute_c2r(Plan plan, void* input, void* output) {
  return execute_by(native::ExecC2R, plan, input, output);
}

Status upgrade::execute_z2d(Plan plan, void* input, void* output) {
  return execute_by(native::ExecZ2D, plan, input, output);
}

Status upgrade::execute_typed(Plan plan, void* input, void* output, int direction) {
  return execute_by(native::XtExec, plan, input, output, direction);
}

Status upgrade::spread_r2c(Plan plan, Distributed input, Distributed output) {
  return spread_by(native::XtExecDescriptorR2C, plan, input, output);
}

Status upgrade::spread_d2z(Plan plan, Distributed input, Distributed output) {
  return spread_by(native::XtExecDescriptorD2Z, plan, input, output);
}

Status upgrade::spread_c2r(Plan plan, Distributed input, Distributed output) {
  return spread_by(native::XtExecDescriptorC2R, plan, input, output);
}

Status upgrade::spread_z2d(Plan plan, Distributed input, Distributed output) {
  return spread_by(native::XtExecDescriptorZ2D, plan, input, output);
}

Status upgrade::spread_typed(Plan plan, Distributed input, Distributed output, int direction) {
  return spread_by(native::XtExecDescriptor, plan, input, output, direction);
}

// It would be handed the copy's address, and the symmetry would be made before it had run.
Status upgrade::set_callback(Plan plan, void** routines, int type, void** caller_data) {
  if (type <= kLastLoadCallback && notes_of(plan).spectrum)
    refuse("a callback that loads the input of a complex-to-real transform");
  return native::XtSetCallback(plan, routines, type, caller_data);
}

}  // namespace cudnn_shim::cufft
