// What the JIT asks of us, so that neither the lifter nor the decoder runs inside a program.
#include <algorithm>

#include "capability/lifting/lifted_code.h"
#include "shimcheck/commands.h"
#include "shimcheck/lift/inventory.h"
#include "shimcheck/lift/lifting.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

std::string lifted_for_host(const Decoder& decoder, const std::string& name) {
  const BinaryFile question("/dev/stdin");
  const std::string cubin = cubin_of_image(question.read_bytes(0, question.size()));
  const lift::SourceModule module(cubin);
  NamedModule named;
  for (const std::uint32_t kernel : module.kernels())
    named.kernels.emplace_back(module.cubin().symbols()[kernel].name);
  lift::require(which_are_own({named}, {})[0], "a module that may be NVIDIA's");
  if (name == kKernelsWithReferences) return lifted_with_references(module, decoder);
  const std::optional<std::uint32_t> kernel = module.kernel_named(name);
  lift::require(kernel.has_value(), "a lack of machine code");
  Lifted result;
  lift_each(module, {*kernel}, decoder, "",
            [&result](std::uint32_t /*kernel*/, const Lifted& lifted) { result = lifted; });
  if (!result.reason.empty()) throw lift::Refusal(result.reason, result.place);
  return result.ptx;
}

}  // namespace

int lift_for_host(const std::vector<std::string>& words) {
  const LiftedCache cache(words.at(1));
  const LiftedKey key{words.at(2), words.at(3)};
  const Lifted lifted = attempt([&] {
    return key.name == kOwnModules ? list_of_own_modules(words.at(4))
                                   : lifted_for_host({words.at(0), words.at(5)}, key.name);
  });
  if (lifted.reason.empty()) {
    if (key.name == kOwnModules || fnv_hash(key.name) % 16 == 0) cache.trim();
    cache.write(key, lifted.ptx);
  }
  const std::string answer =
      lifted.reason.empty()
          ? kLiftedMark + lifted.ptx
          : kRefusedMark + concat(lifted.reason, lifted.place.empty() ? "" : " at ", lifted.place);
  // The mark comes last, so that half an answer is none.
  const bool is_written = ftruncate(STDIN_FILENO, 0) == 0 &&
                          pwrite(STDIN_FILENO, &answer[1], answer.size() - 1, 1) ==
                              static_cast<ssize_t>(answer.size() - 1) &&
                          pwrite(STDIN_FILENO, answer.data(), 1, 0) == 1;
  return is_written ? kWorks : kWrongUsage;
}

}  // namespace cudnn_shim::shimcheck
