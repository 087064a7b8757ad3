#include "tests/harness/willing_backend.h"

#include "generated/cublas/ids.h"
#include "support/text.h"
#include "symbols/cublas/types.h"
#include "symbols/cudnn/graph.h"
#include "symbols/table.h"
#include "tests/fakes/model.h"
#include "tests/harness/client.h"

namespace cudnn_shim::test {
namespace {

template <class Action>
void succeed_by(std::initializer_list<FunctionId> ids, Action action) {
  for (const FunctionId id : ids) {
    recorder().on(id, [action](const RecordedCall& call) {
      action(call);
      return 0;
    });
  }
}

reference::Layout one_element(DataType type) { return {type, {1, 1, 1, 1}, {1, 1, 1, 1}}; }

void script_the_rest() {
  model::Table modelled;
  model::define_descriptors(modelled);
  model::define_convolution(modelled);
  model::define_layers(modelled);
  for (const auto& [id, function] : modelled.functions) recorder().scripts.try_emplace(id);
  recorder().script_for_the_rest = [](const RecordedCall& call) {
    static char object;
    if (creates_an_object(call.id))
      *call.argument<void**>(call.id == ids::cudnnBackendCreateDescriptor ? 1 : 0) = &object;
    return 0;
  };
  succeed_by({ids::cublasGetPointerMode_v2}, [](const RecordedCall& call) {
    *call.argument<int*>(1) = cublas::pointer_mode::kHost;
  });
}

void script_timings() {
  const auto list_at = [](size_t count) {
    return [count](const RecordedCall& call) {
      *call.argument<int*>(count) = 1;
      *call.argument<AlgoPerf*>(count + 1) = {};
    };
  };
  succeed_by({ids::cudnnFindConvolutionForwardAlgorithm_since6,
              ids::cudnnFindConvolutionBackwardDataAlgorithm_since6,
              ids::cudnnFindConvolutionBackwardFilterAlgorithm_since6},
             list_at(6));
  succeed_by({ids::cudnnFindConvolutionForwardAlgorithmEx_since6,
              ids::cudnnFindConvolutionBackwardDataAlgorithmEx_since6,
              ids::cudnnFindConvolutionBackwardFilterAlgorithmEx_since6},
             list_at(9));
}

void script_plans() {
  static std::array<float*, 3> operands;
  succeed_by({ids::cudnnBackendSetAttribute}, [](const RecordedCall& call) {
    if (call.argument<int>(1) == graph::attribute::kAddresses)
      std::copy_n(call.argument<float**>(4), 3, operands.begin());
  });
  succeed_by({ids::cudnnBackendGetAttribute}, [](const RecordedCall& call) {
    *call.argument<int64_t*>(4) = call.argument<int>(1) == graph::attribute::kResults ? 1 : 0;
  });
  succeed_by({ids::cudnnBackendExecute},
             [](const RecordedCall&) { *operands[2] = *operands[0] * *operands[1]; });
}

void script_sequences() {
  succeed_by({ids::cudnnGetRNNDataDescriptor}, [](const RecordedCall& call) {
    for (const size_t size : {3, 4, 5}) *call.argument<int*>(size) = 1;
    if (int* lengths = call.argument<int*>(7)) *lengths = 1;
  });
  succeed_by({ids::cudnnGetRNNWeightParams}, [](const RecordedCall& call) {
    for (const size_t piece : {6, 8}) {
      model::object(call.argument<TensorDescriptor>(piece)) = one_element(DataType::kFloat);
      *call.argument<void**>(piece + 1) = call.argument<void*>(4);
    }
  });
}

void script_fused_operations(int generation) {
  using Constant = FusedOpsConstParamLabel;
  recorder().on(ids::cudnnMakeFusedOpsPlan, [generation](const RecordedCall&) {
    return static_cast<int>(status_for_generation(Status::kNotSupported, generation));
  });
  succeed_by({ids::cudnnGetFusedOpsConstParamPackAttribute}, [](const RecordedCall& call) {
    switch (call.argument<Constant>(1)) {
      case Constant::kActivationDesc:
        model::object(call.argument<ActivationDescriptor>(2)).mode = ActivationMode::kRelu;
        break;
      case Constant::kConvolutionDesc:
        model::object(call.argument<ConvolutionDescriptor>(2)).window = {{0, 0}, {1, 1}, {1, 1}};
        break;
      case Constant::kWDesc:
        model::object(call.argument<FilterDescriptor>(2)) = {one_element(DataType::kHalf), {}};
        break;
      default: model::object(call.argument<TensorDescriptor>(2)) = one_element(DataType::kHalf);
    }
  });
  succeed_by({ids::cudnnGetFusedOpsVariantParamPackAttribute}, [](const RecordedCall& call) {
    static std::array<char, 1024> memory;
    const bool is_size =
        call.argument<FusedOpsVariantParamLabel>(1) == FusedOpsVariantParamLabel::kWorkspaceBytes;
    *call.argument<uint64_t*>(2) = is_size ? memory.size() : bits_of(memory.data());
  });
}

}  // namespace

bool creates_an_object(FunctionId id) {
  const std::string name = to_lower(row_of(id).name);
  return name.starts_with("cufftplan") ||
         (name.find("create") != std::string::npos && !name.ends_with("permutation"));
}

bool destroys_an_object(FunctionId id) {
  return to_lower(row_of(id).name).find("destroy") != std::string::npos;
}

void script_willing_backend(int generation) {
  script_the_rest();
  script_timings();
  script_plans();
  script_sequences();
  script_fused_operations(generation);
}

}  // namespace cudnn_shim::test
