#include "shim/kernels/variant.h"

#include "shim/kernels/code/kernels.h"

namespace cudnn_shim::kernels {
namespace ptx {
namespace {

// Adds up the squares of a result's errors, and those of its reference. A number that is not finite
// counts only if the other one is.
void write_comparison() {
  const auto word = [](int offset) {
    return compute<Long>("ld.param.b64", {at({"arguments"}, offset)});
  };
  const Variable<Double> sums[] = {Variable(widened(0.0F)), Variable(widened(0.0F))};
  for_range(block_index() * kPlainThreads + thread_index(),
            compute<Int>("cvt.u32.u64", {word(offsetof(Comparison, count))}),
            block_count() * kPlainThreads, [&](const Int& i) {
              const Float found = load_at(word(offsetof(Comparison, result)), i);
              const Float expected = load_at(word(offsetof(Comparison, reference)), i);
              const auto error = compute<Double>("sub.rn.f64", {widened(found), widened(expected)});
              when(is_finite(found) | is_finite(expected), [&] {
                sums[0].set(sums[0] + error * error);
                sums[1].set(sums[1] + widened(expected) * widened(expected));
              });
            });
  for (int i = 0; i < 2; ++i)
    emit_if(equal(lane_of_warp(), 0), "red.global.add.f64",
            {at(word(offsetof(Comparison, squares)), 8 * i), warp_sum(sums[i])});
}

}  // namespace
}  // namespace ptx

std::string ptx_of(const Variant& variant) {
  constexpr std::size_t kBytes = sizeof(Arguments);
  std::vector<ptx::Kernel> kernels;
  switch (variant.kind) {
    case Variant::Kind::kWeights:
      kernels = {{"split", kWeightThreads, 2, kBytes, ptx::write_weight_splitting}};
      break;
    case Variant::Kind::kGather:
      kernels = {{"product", kProductThreads, 1, kBytes, [&] { ptx::write_gather(variant); }}};
      if (variant.is_split_ahead)
        kernels.push_back(
            {"split", kMostSlabRows, 2, kBytes, [&] { ptx::write_slab_splitting(variant); }});
      break;
    case Variant::Kind::kFilterHelpers:
      kernels = {{"survey", kPlainThreads, 3, kBytes, ptx::write_survey},
                 {"finish", kPlainThreads, 4, kBytes, ptx::write_filter_finish}};
      break;
    case Variant::Kind::kFilterGradient:
      kernels = {
          {"product", kProductThreads, 1, kBytes, [&] { ptx::write_filter_gradient(variant); }}};
      break;
    case Variant::Kind::kComparison:
      kernels = {{"compare", kPlainThreads, 1, sizeof(Comparison), ptx::write_comparison}};
  }
  return ptx::module_of(variant.is_hopper ? "sm_90a" : "sm_80", kernels);
}

}  // namespace cudnn_shim::kernels
