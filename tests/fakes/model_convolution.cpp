// The model runs algorithms 0 and 1 alike. They need no workspace, and take no gaps between rows.
#include "tests/fakes/model.h"

namespace cudnn_shim::model {
namespace {

void require_plain_algorithm(ConvolutionAlgo algo) {
  if (algo != 0 && algo != 1) throw Refusal{Status::kNotSupported};
}

void require_dense_rows(TensorDescriptor tensor) {
  const auto& [type, dims, strides] = object(tensor);
  if (strides[dims.size() - 2] != strides.back() * dims.back())
    throw Refusal{Status::kNotSupported};
}

constexpr auto kRank = [](auto, auto, auto, auto conv, auto, int, int* count, AlgoPerf* results) {
  *results = {0, Status::kSuccess, 0, 0, Determinism::kDeterministic, object(conv).math, {}};
  *count = 1;
  return Status::kSuccess;
};

constexpr auto kWorkspace = [](auto, auto, auto, auto, auto, ConvolutionAlgo algo, size_t* bytes) {
  require_plain_algorithm(algo);
  *bytes = 0;
  return Status::kSuccess;
};

}  // namespace

void define_convolution(Table& table) {
  table.define<ids::cudnnGetConvolutionForwardAlgorithm_v7>(kRank);
  table.define<ids::cudnnGetConvolutionBackwardDataAlgorithm_v7>(kRank);
  table.define<ids::cudnnGetConvolutionBackwardFilterAlgorithm_v7>(kRank);
  table.define<ids::cudnnGetConvolutionForwardWorkspaceSize>(kWorkspace);
  table.define<ids::cudnnGetConvolutionBackwardDataWorkspaceSize>(kWorkspace);
  table.define<ids::cudnnGetConvolutionBackwardFilterWorkspaceSize>(kWorkspace);

  table.define<ids::cudnnConvolutionForward>([](auto, auto alpha, auto x_desc, auto x, auto w_desc,
                                                auto w, auto conv, int algo, auto, auto, auto beta,
                                                auto y_desc, auto y) {
    require_plain_algorithm(algo);
    require_dense_rows(x_desc);
    return blend_into(object(y_desc), y, alpha,
                      convolve(object(x_desc).load(x), object(w_desc).load(w), object(conv).window),
                      beta);
  });
  table.define<ids::cudnnConvolutionBackwardData_since4>(
      [](auto, auto alpha, auto w_desc, auto w, auto dy_desc, auto dy, auto conv, int algo, auto,
         auto, auto beta, auto dx_desc, auto dx) {
        require_plain_algorithm(algo);
        require_dense_rows(dx_desc);
        return blend_into(object(dx_desc), dx, alpha,
                          data_gradient(object(dx_desc).dims, object(w_desc).load(w),
                                        object(dy_desc).load(dy), object(conv).window),
                          beta);
      });
  table.define<ids::cudnnConvolutionBackwardFilter_since4>(
      [](auto, auto alpha, auto x_desc, auto x, auto dy_desc, auto dy, auto conv, int algo, auto,
         auto, auto beta, auto dw_desc, auto dw) {
        require_plain_algorithm(algo);
        require_dense_rows(x_desc);
        return blend_into(object(dw_desc), dw, alpha,
                          filter_gradient(object(x_desc).load(x), object(dw_desc).dims,
                                          object(dy_desc).load(dy), object(conv).window),
                          beta);
      });
  table.define<ids::cudnnConvolutionBackwardBias>(
      [](auto, auto alpha, auto dy_desc, auto dy, auto beta, auto db_desc, auto db) {
        return blend_into(object(db_desc), db, alpha,
                          sum_to(object(dy_desc).load(dy), object(db_desc).dims), beta);
      });
}

}  // namespace cudnn_shim::model
