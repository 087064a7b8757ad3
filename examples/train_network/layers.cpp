#include "examples/train_network/layers.h"

#include <algorithm>
#include <cmath>

namespace example {
namespace {

// Square filters with a bias. As Caffe does, it asks for algorithms within 8 MiB of workspace.
class Convolution : public Layer {
 public:
  Convolution(const LayerContext& context, int size, int filters, int padding)
      : Layer(context, {context.input[0], filters, context.input[2] + 2 * padding - size + 1,
                        context.input[3] + 2 * padding - size + 1}),
        weights_(context.learnables.emplace_back(Shape{filters, context.input[1], size, size})),
        bias_(context.learnables.emplace_back(Shape{1, filters, 1, 1})) {
    CUDNN(SetFilter4dDescriptor(filter_.get(), DataType::kFloat, filters, context.input[1], size,
                                size));
    CUDNN(SetConvolution2dDescriptor(settings_.get(), padding, padding, 1, 1, 1, 1,
                                     ConvolutionMode::kCrossCorrelation));
    randomize(context.random, context.input[1] * size * size);
    choose_algorithms();
  }

  void forward(const Array& x, bool /*training*/) override {
    CUDNN(ConvolutionForward(handle_, &kOne, x.tensor(), x.data(), filter_.get(),
                             weights_.value.data(), settings_.get(), forward_algo_,
                             workspace_.get(), workspace_bytes_, &kZero, y_.tensor(), y_.data()));
    blend(handle_, 1, bias_.value, 1, y_);
  }

  void backward(const Array& x, const Array& dy) override {
    CUDNN(ConvolutionBackwardBias(handle_, &kOne, dy.tensor(), dy.data(), &kZero,
                                  bias_.gradient.tensor(), bias_.gradient.data()));
    CUDNN(ConvolutionBackwardFilter(
        handle_, &kOne, x.tensor(), x.data(), dy.tensor(), dy.data(), settings_.get(), filter_algo_,
        workspace_.get(), workspace_bytes_, &kZero, filter_.get(), weights_.gradient.data()));
    CUDNN(ConvolutionBackwardData(handle_, &kOne, filter_.get(), weights_.value.data(), dy.tensor(),
                                  dy.data(), settings_.get(), data_algo_, workspace_.get(),
                                  workspace_bytes_, &kZero, dx_.tensor(), dx_.data()));
  }

 private:
  void randomize(std::mt19937& random, int inputs_per_output) const {
    const double bound = std::sqrt(3.0 / inputs_per_output);
    std::vector<float> values(weights_.value.size());
    for (float& value : values)
      value = static_cast<float>(bound *
                                 (2.0 * static_cast<double>(random()) / std::mt19937::max() - 1));
    weights_.value.write(values);
  }

  void choose_algorithms() {
    constexpr std::size_t kLimit = 8 << 20;
    constexpr auto kWithinLimit = Preference::kWorkspaceLimit;
    TensorDescriptor x = dx_.tensor();
    TensorDescriptor y = y_.tensor();
    FilterDescriptor w = filter_.get();
    ConvolutionDescriptor conv = settings_.get();
    std::size_t bytes[3] = {};
    CUDNN(GetConvolutionForwardAlgorithm(handle_, x, w, conv, y, kWithinLimit, kLimit,
                                         &forward_algo_));
    CUDNN(GetConvolutionBackwardDataAlgorithm(handle_, w, y, conv, x, kWithinLimit, kLimit,
                                              &data_algo_));
    CUDNN(GetConvolutionBackwardFilterAlgorithm(handle_, x, y, conv, w, kWithinLimit, kLimit,
                                                &filter_algo_));
    CUDNN(GetConvolutionForwardWorkspaceSize(handle_, x, w, conv, y, forward_algo_, &bytes[0]));
    CUDNN(GetConvolutionBackwardDataWorkspaceSize(handle_, w, y, conv, x, data_algo_, &bytes[1]));
    CUDNN(
        GetConvolutionBackwardFilterWorkspaceSize(handle_, x, y, conv, w, filter_algo_, &bytes[2]));
    workspace_bytes_ = std::max({bytes[0], bytes[1], bytes[2]});
    workspace_ = allocate(workspace_bytes_);
  }

  Learnable& weights_;
  Learnable& bias_;
  Unique<FilterDescriptor> filter_ =
      create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  Unique<ConvolutionDescriptor> settings_ =
      create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  ConvolutionAlgo forward_algo_ = 0;
  ConvolutionAlgo data_algo_ = 0;
  ConvolutionAlgo filter_algo_ = 0;
  std::size_t workspace_bytes_ = 0;
  Memory workspace_ = allocate(0);
};

class BatchNormalization : public Layer {
 public:
  explicit BatchNormalization(const LayerContext& context)
      : Layer(context, context.input),
        per_channel_{1, context.input[1], 1, 1},
        scale_(context.learnables.emplace_back(per_channel_)),
        offset_(context.learnables.emplace_back(per_channel_)) {
    CUDNN(SetTensor(handle_, scale_.value.tensor(), scale_.value.data(), &kOne));
    CUDNN(SetTensor(handle_, inverse_deviation_.tensor(), inverse_deviation_.data(), &kOne));
  }

  void forward(const Array& x, bool training) override {
    constexpr double kAveragingFactor = 0.1;
    if (training) {
      CUDNN(BatchNormalizationForwardTraining(
          handle_, kMode, &kOne, &kZero, x.tensor(), x.data(), y_.tensor(), y_.data(),
          mean_.tensor(), scale_.value.data(), offset_.value.data(), kAveragingFactor, mean_.data(),
          inverse_deviation_.data(), kEpsilon, batch_mean_.data(),
          batch_inverse_deviation_.data()));
    } else {
      CUDNN(BatchNormalizationForwardInference(handle_, kMode, &kOne, &kZero, x.tensor(), x.data(),
                                               y_.tensor(), y_.data(), mean_.tensor(),
                                               scale_.value.data(), offset_.value.data(),
                                               mean_.data(), inverse_deviation_.data(), kEpsilon));
    }
  }

  void backward(const Array& x, const Array& dy) override {
    CUDNN(BatchNormalizationBackward(
        handle_, kMode, &kOne, &kZero, &kOne, &kZero, x.tensor(), x.data(), dy.tensor(), dy.data(),
        dx_.tensor(), dx_.data(), mean_.tensor(), scale_.value.data(), scale_.gradient.data(),
        offset_.gradient.data(), kEpsilon, batch_mean_.data(), batch_inverse_deviation_.data()));
  }

 private:
  static constexpr auto kMode = BatchNormMode::kSpatial;
  static constexpr double kEpsilon = 1e-4;

  Shape per_channel_;
  Learnable& scale_;
  Learnable& offset_;
  Array mean_{per_channel_};
  Array inverse_deviation_{per_channel_};
  Array batch_mean_{per_channel_};
  Array batch_inverse_deviation_{per_channel_};
};

class Relu : public Layer {
 public:
  explicit Relu(const LayerContext& context) : Layer(context, context.input) {}

  void forward(const Array& x, bool /*training*/) override {
    CUDNN(ActivationForward(handle_, ActivationMode::kRelu, &kOne, x.tensor(), x.data(), &kZero,
                            y_.tensor(), y_.data()));
  }

  void backward(const Array& x, const Array& dy) override {
    CUDNN(ActivationBackward(handle_, ActivationMode::kRelu, &kOne, y_.tensor(), y_.data(),
                             dy.tensor(), dy.data(), x.tensor(), x.data(), &kZero, dx_.tensor(),
                             dx_.data()));
  }
};

class MaxPooling : public Layer {
 public:
  MaxPooling(const LayerContext& context, int size)
      : Layer(context, {context.input[0], context.input[1], context.input[2] / size,
                        context.input[3] / size}) {
    CUDNN(SetPooling2dDescriptor(pooling_.get(), PoolingMode::kMax, size, size, 0, 0, size, size));
  }

  void forward(const Array& x, bool /*training*/) override {
    CUDNN(PoolingForward(handle_, pooling_.get(), &kOne, x.tensor(), x.data(), &kZero, y_.tensor(),
                         y_.data()));
  }

  void backward(const Array& x, const Array& dy) override {
    CUDNN(PoolingBackward(handle_, pooling_.get(), &kOne, y_.tensor(), y_.data(), dy.tensor(),
                          dy.data(), x.tensor(), x.data(), &kZero, dx_.tensor(), dx_.data()));
  }

 private:
  Unique<PoolingDescriptor> pooling_ =
      create(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
};

class Classification : public Layer {
 public:
  explicit Classification(const LayerContext& context) : Layer(context, context.input) {}

  void forward(const Array& x, bool /*training*/) override {
    CUDNN(SoftmaxForward(handle_, SoftmaxAlgorithm::kAccurate, SoftmaxMode::kChannel, &kOne,
                         x.tensor(), x.data(), &kZero, y_.tensor(), y_.data()));
  }

  void backward(const Array& /*x*/, const Array& dy) override {
    const float per_image = 1.0F / static_cast<float>(y_.shape()[0]);
    blend(handle_, per_image, y_, 0, dx_);
    blend(handle_, -per_image, dy, 1, dx_);
  }
};

template <class Kind, class... Options>
LayerRecipe recipe(Options... options) {
  return [=](const LayerContext& context) { return std::make_unique<Kind>(context, options...); };
}

}  // namespace

LayerRecipe convolution2d_layer(int filter_size, int filters, int padding) {
  return recipe<Convolution>(filter_size, filters, padding);
}
LayerRecipe batch_normalization_layer() { return recipe<BatchNormalization>(); }
LayerRecipe relu_layer() { return recipe<Relu>(); }
LayerRecipe max_pooling2d_layer(int size) { return recipe<MaxPooling>(size); }
LayerRecipe classification_layer() { return recipe<Classification>(); }

// A filter as large as its input, since cuDNN has no matrix product.
LayerRecipe fully_connected_layer(int outputs) {
  return [outputs](const LayerContext& context) {
    return std::make_unique<Convolution>(context, context.input[2], outputs, 0);
  };
}

}  // namespace example
