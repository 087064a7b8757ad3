// Running convolutions, and sizing their workspace.
#include "shim/cudnn/hub/hub.h"
#include "shim/cudnn/upgrade/host_convolution.h"

namespace cudnn_shim::cudnn {

Status upgrade::forward_workspace(Handle handle, TensorDescriptor x_desc, FilterDescriptor w_desc,
                                  ConvolutionDescriptor conv, TensorDescriptor y_desc,
                                  ConvolutionAlgo algo, size_t* bytes) {
  return HostConvolution::forward(handle, x_desc, w_desc, conv, y_desc)
      .size_of_workspace(algo, required(bytes));
}

Status upgrade::backward_data_workspace(Handle handle, FilterDescriptor w_desc,
                                        TensorDescriptor dy_desc, ConvolutionDescriptor conv,
                                        TensorDescriptor dx_desc, ConvolutionAlgo algo,
                                        size_t* bytes) {
  return HostConvolution::data(handle, w_desc, dy_desc, conv, dx_desc)
      .size_of_workspace(algo, required(bytes));
}

Status upgrade::backward_filter_workspace(Handle handle, TensorDescriptor x_desc,
                                          TensorDescriptor dy_desc, ConvolutionDescriptor conv,
                                          FilterDescriptor dw_desc, ConvolutionAlgo algo,
                                          size_t* bytes) {
  return HostConvolution::filter(handle, x_desc, dy_desc, conv, dw_desc)
      .size_of_workspace(algo, required(bytes));
}

Status upgrade::convolve_forward(Handle handle, const void* alpha, TensorDescriptor x_desc,
                                 const void* x, FilterDescriptor w_desc, const void* w,
                                 ConvolutionDescriptor conv, ConvolutionAlgo algo, void* workspace,
                                 size_t workspace_bytes, const void* beta, TensorDescriptor y_desc,
                                 void* y) {
  return HostConvolution::forward(handle, x_desc, w_desc, conv, y_desc)
      .run(algo, {x, w, y, workspace, workspace_bytes, alpha, beta});
}

Status upgrade::convolve_with_bias(Handle handle, const void* alpha, TensorDescriptor x_desc,
                                   const void* x, FilterDescriptor w_desc, const void* w,
                                   ConvolutionDescriptor conv, ConvolutionAlgo algo,
                                   void* workspace, size_t workspace_bytes, const void* z_factor,
                                   TensorDescriptor z_desc, const void* z,
                                   TensorDescriptor bias_desc, const void* bias,
                                   ActivationDescriptor activation, TensorDescriptor y_desc,
                                   void* y) {
  const Epilogue epilogue{z_desc, z, bias_desc, bias, activation};
  return HostConvolution::forward(handle, x_desc, w_desc, conv, y_desc)
      .run(algo, {x, w, y, workspace, workspace_bytes, alpha, z_factor, &epilogue});
}

Status upgrade::convolve_backward_data(Handle handle, const void* alpha, FilterDescriptor w_desc,
                                       const void* w, TensorDescriptor dy_desc, const void* dy,
                                       ConvolutionDescriptor conv, ConvolutionAlgo algo,
                                       void* workspace, size_t workspace_bytes, const void* beta,
                                       TensorDescriptor dx_desc, void* dx) {
  return HostConvolution::data(handle, w_desc, dy_desc, conv, dx_desc)
      .run(algo, {w, dy, dx, workspace, workspace_bytes, alpha, beta});
}

Status upgrade::convolve_backward_filter(Handle handle, const void* alpha, TensorDescriptor x_desc,
                                         const void* x, TensorDescriptor dy_desc, const void* dy,
                                         ConvolutionDescriptor conv, ConvolutionAlgo algo,
                                         void* workspace, size_t workspace_bytes, const void* beta,
                                         FilterDescriptor dw_desc, void* dw) {
  return HostConvolution::filter(handle, x_desc, dy_desc, conv, dw_desc)
      .run(algo, {x, dy, dw, workspace, workspace_bytes, alpha, beta});
}

// The backward calls of generations 2 and 3 are what later became algorithm 0.
Status upgrade::convolve_backward_data_without_workspace(Handle handle, const void* alpha,
                                                         FilterDescriptor w_desc, const void* w,
                                                         TensorDescriptor dy_desc, const void* dy,
                                                         ConvolutionDescriptor conv,
                                                         const void* beta, TensorDescriptor dx_desc,
                                                         void* dx) {
  return convolve_backward_data(handle, alpha, w_desc, w, dy_desc, dy, conv, data_algo::kAlgo0,
                                nullptr, 0, beta, dx_desc, dx);
}

Status upgrade::convolve_backward_filter_without_workspace(Handle handle, const void* alpha,
                                                           TensorDescriptor x_desc, const void* x,
                                                           TensorDescriptor dy_desc, const void* dy,
                                                           ConvolutionDescriptor conv,
                                                           const void* beta,
                                                           FilterDescriptor dw_desc, void* dw) {
  return convolve_backward_filter(handle, alpha, x_desc, x, dy_desc, dy, conv, filter_algo::kAlgo0,
                                  nullptr, 0, beta, dw_desc, dw);
}

// Only generation 2 scales the columns.
Status upgrade::im2col_scaled(Handle handle, const void* alpha, TensorDescriptor x_desc,
                              const void* x, FilterDescriptor w_desc, ConvolutionDescriptor conv,
                              void* columns) {
  require(alpha != nullptr);
  Dimensions y{};
  check(hub::GetConvolutionNdForwardOutputDim(conv, x_desc, w_desc, 4, y.data()));
  const FilterShape w = FilterShape::of(w_desc);
  const OwnedTensor all_columns =
      TensorShape::packed(TensorShape::of(x_desc).type, 4,
                          {w.dims[1] * w.dims[2] * w.dims[3], y[0], y[2], y[3]})
          .describe();
  check(hub::Im2Col(handle, x_desc, x, w_desc, conv, columns));
  return hub::ScaleTensor(handle, all_columns.get(), columns, alpha);
}

}  // namespace cudnn_shim::cudnn
