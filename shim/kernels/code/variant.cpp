#include "shim/kernels/variant.h"

#include <algorithm>

#include "shim/kernels/code/kernels.h"
#include "support/text.h"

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

constexpr std::size_t kBytes = sizeof(Arguments);

Kernel finish_of(const Variant& variant) {
  return {"finish", kPlainThreads, 4, kBytes, [&] { write_filter_finish(variant); }};
}

std::vector<Kernel> kernels_in_double(const Variant& variant) {
  if (variant.kind == Variant::Kind::kGather)
    return {{"widen", kWeightThreads, 2, kBytes, write_weight_widening},
            {"product", kProductThreads, 1, kBytes, [&] { write_gather_in_double(variant); }}};
  return {
      {"product", kProductThreads, 1, kBytes, [&] { write_filter_gradient_in_double(variant); }},
      finish_of(variant)};
}

std::vector<Kernel> kernels_of(const Variant& variant) {
  if (variant.is_in_double) return kernels_in_double(variant);
  switch (variant.kind) {
    case Variant::Kind::kWeights:
      return {{"split", kWeightThreads, 2, kBytes, write_weight_splitting}};
    case Variant::Kind::kGather: {
      const Kernel product{"product", kProductThreads, 1, kBytes, [&] { write_gather(variant); }};
      if (!variant.is_split_ahead) return {product};
      return {{"split", kPlainThreads, 2, kBytes, [&] { write_slab_splitting(variant); }}, product};
    }
    case Variant::Kind::kFilterHelpers:
      return {{"survey", kPlainThreads, 3, kBytes, write_survey}, finish_of(variant)};
    case Variant::Kind::kFilterGradient:
      return {{"product", kProductThreads, 1, kBytes, [&] { write_filter_gradient(variant); }}};
    case Variant::Kind::kBands: return {{"split", kPlainThreads, 2, kBytes, write_band_splitting}};
    case Variant::Kind::kComparison:
      return {{"compare", kPlainThreads, 1, sizeof(Comparison), write_comparison}};
  }
  return {};
}

}  // namespace
}  // namespace ptx

std::string Variant::name_of(const std::string& kernel) const {
  constexpr const char* kKinds[] = {"weights", "gather", "helpers",
                                    "filter",  "bands",  "comparison"};
  return concat(kernel, "_", kKinds[static_cast<int>(kind)], "_", width, "_", taps,
                is_split_ahead ? "_ahead" : "", is_in_double ? "_double" : "");
}

std::string ptx_of(const std::vector<Variant>& variants) {
  std::vector<ptx::Kernel> kernels;
  for (const Variant& variant : variants) {
    for (const ptx::Kernel& kernel : ptx::kernels_of(variant))
      kernels.emplace_back(kernel).name = variant.name_of(kernel.name);
  }
  const bool is_hopper = std::ranges::any_of(variants, &Variant::is_hopper);
  return ptx::module_of(is_hopper ? "sm_90a" : "sm_80", kernels);
}

}  // namespace cudnn_shim::kernels
