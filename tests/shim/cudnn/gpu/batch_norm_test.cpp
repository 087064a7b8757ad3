#include "reference/normalization.h"
#include "tests/harness/devices.h"
#include "tests/harness/host.h"

namespace cudnn_shim::test {
namespace {

using reference::BatchNormGradients;
using reference::BatchStatistics;

// Large, so that using it in the wrong place shows.
constexpr double kEpsilon = 0.05;

struct Layer {
  Layer(Host& host, BatchNormMode layer_mode, DataType type = DataType::kFloat)
      : mode(layer_mode),
        dims(mode == BatchNormMode::kSpatial ? Dims{1, 4, 1, 1} : Dims{1, 4, 3, 2}),
        one(host.factor(1, type)),
        zero(host.factor(0, type)) {
    for (Tensor* tensor : {&x, &y, &dy, &dx}) *tensor = host.random_tensor({5, 4, 3, 2}, type);
    for (Tensor* tensor :
         {&scale, &bias, &mean, &running, &saved_mean, &saved_inverse, &dscale, &dbias}) {
      *tensor = host.upload(host.random(dims, 0.5, 1.5),
                            type == DataType::kDouble ? type : DataType::kFloat);
    }
  }

  void expect_trained(const Host& host) const {
    const BatchStatistics batch(x.initial, dims, kEpsilon);
    EXPECT_TRUE(host.holds(
        y, normalize(x.initial, batch.mean, batch.inverse_deviation, scale.initial, bias.initial)));
  }

  void expect_gradients(const Host& host) const {
    const BatchNormGradients expected(x.initial, dy.initial, scale.initial, kEpsilon);
    EXPECT_TRUE(host.holds(dx, expected.dx));
    EXPECT_TRUE(host.holds(dscale, expected.dscale));
    EXPECT_TRUE(host.holds(dbias, expected.dbias));
  }

  Status train(const Host& host, double factor, bool save) const {
    return host.BatchNormalizationForwardTraining(
        host.handle, mode, one, zero, x.desc, x.data, y.desc, y.data, scale.desc, scale.data,
        bias.data, factor, mean.data, running.data, kEpsilon, save ? saved_mean.data : nullptr,
        save ? saved_inverse.data : nullptr);
  }

  BatchNormMode mode;
  Dims dims;
  const void* one;
  const void* zero;
  Tensor x, y, dy, dx, scale, bias, mean, running, saved_mean, saved_inverse, dscale, dbias;
};

void for_each_layer(const std::function<void(Host&, const Layer&)>& check) {
  Host host(4);
  for (const DataType type : {DataType::kFloat, DataType::kDouble, DataType::kHalf}) {
    for (const BatchNormMode mode : {BatchNormMode::kSpatial, BatchNormMode::kPerActivation})
      check(host, Layer(host, mode, type));
  }
}

using BatchNormOf4 = ModelOrGpuTest;
ON_MODEL_AND_GPU(BatchNormOf4);

TEST_P(BatchNormOf4, AveragesTheInverseDeviationNotTheVariance) {
  on_device({}, [] {
    for_each_layer([](Host& host, const Layer& layer) {
      const BatchStatistics batch(layer.x.initial, layer.dims, kEpsilon);
      Array mean = layer.mean.initial;
      Array running = layer.running.initial;
      for (const bool save : {false, true}) {
        ASSERT_OK(layer.train(host, 0.25, save));
        mean = blend(0.25, batch.mean, 0.75, mean);
        running = blend(0.25, batch.inverse_deviation, 0.75, running);
        EXPECT_TRUE(host.holds(layer.mean, mean));
        EXPECT_TRUE(host.holds(layer.running, running));
        layer.expect_trained(host);
      }
      EXPECT_TRUE(host.holds(layer.saved_inverse, batch.inverse_deviation));
    });
  });
}

TEST_P(BatchNormOf4, OverwritesUninitializedAveragesWithAFactorOfOne) {
  on_device({}, [] {
    Host host(4);
    Layer layer(host, BatchNormMode::kSpatial);
    layer.running.data = host.scratch(layer.running.layout.bytes()).data;
    ASSERT_OK(layer.train(host, 1, false));
    EXPECT_TRUE(host.holds(
        layer.running, BatchStatistics(layer.x.initial, layer.dims, kEpsilon).inverse_deviation));
  });
}

TEST_P(BatchNormOf4, MultipliesByTheRunningBufferInInference) {
  on_device({}, [] {
    for_each_layer([](Host& host, const Layer& l) {
      ASSERT_OK(host.BatchNormalizationForwardInference(
          host.handle, l.mode, l.one, l.one, l.x.desc, l.x.data, l.y.desc, l.y.data, l.scale.desc,
          l.scale.data, l.bias.data, l.mean.data, l.running.data, kEpsilon));
      EXPECT_TRUE(host.holds(l.y, blend(1,
                                        normalize(l.x.initial, l.mean.initial, l.running.initial,
                                                  l.scale.initial, l.bias.initial),
                                        1, l.y.initial)));
      EXPECT_EQ(host.read(l.running).values, l.running.initial.values);
    });
  });
}

TEST_P(BatchNormOf4, RecognizesTheShortBackwardCallOfBefore405) {
  on_device({{"FAKE_CUDA_DETAILED", "1"}}, [] {
    Host host(4);
    const Layer l(host, BatchNormMode::kSpatial);
    ASSERT_OK(l.train(host, 1, true));
    using Short = Status (*)(Handle, BatchNormMode, const void*, const void*, TensorDescriptor,
                             void*, TensorDescriptor, void*, TensorDescriptor, void*,
                             TensorDescriptor, void*, void*, void*, double, void*, void*);
    ASSERT_OK(reinterpret_cast<Short>(host.address_of(ids::cudnnBatchNormalizationBackward))(
        host.handle, l.mode, l.one, l.zero, l.x.desc, l.x.data, l.dy.desc, l.dy.data, l.dx.desc,
        l.dx.data, l.scale.desc, l.scale.data, l.dscale.data, l.dbias.data, kEpsilon,
        l.saved_mean.data, l.saved_inverse.data));
    l.expect_gradients(host);
  });
}

using GpuBatchNorm = GpuTest;

TEST_F(GpuBatchNorm, IsRightThroughTheExCalls) {
  on_gpu({}, [] {
    Host host(7);
    const Layer l(host, BatchNormMode::kSpatial);
    std::array<size_t, 3> bytes{};
    ASSERT_OK(host.GetBatchNormalizationForwardTrainingExWorkspaceSize(
        host.handle, l.mode, {}, l.x.desc, nullptr, l.y.desc, l.scale.desc, nullptr, &bytes[0]));
    ASSERT_OK(host.GetBatchNormalizationBackwardExWorkspaceSize(
        host.handle, l.mode, {}, l.x.desc, nullptr, l.dy.desc, nullptr, l.dx.desc, l.scale.desc,
        nullptr, &bytes[1]));
    ASSERT_OK(host.GetBatchNormalizationTrainingExReserveSpaceSize(host.handle, l.mode, {}, nullptr,
                                                                   l.x.desc, &bytes[2]));
    const Scratch work = host.scratch(std::max(bytes[0], bytes[1]));
    const Scratch reserve = host.scratch(bytes[2]);
    ASSERT_OK(host.BatchNormalizationForwardTrainingEx(
        host.handle, l.mode, {}, l.one, l.zero, l.x.desc, l.x.data, nullptr, nullptr, l.y.desc,
        l.y.data, l.scale.desc, l.scale.data, l.bias.data, 1, l.mean.data, l.running.data, kEpsilon,
        l.saved_mean.data, l.saved_inverse.data, nullptr, work.data, work.bytes, reserve.data,
        reserve.bytes));
    ASSERT_OK(host.BatchNormalizationBackwardEx(
        host.handle, l.mode, {}, l.one, l.zero, l.one, l.zero, l.x.desc, l.x.data, nullptr, nullptr,
        l.dy.desc, l.dy.data, nullptr, nullptr, l.dx.desc, l.dx.data, l.scale.desc, l.scale.data,
        nullptr, l.dscale.data, l.dbias.data, kEpsilon, l.saved_mean.data, l.saved_inverse.data,
        nullptr, work.data, work.bytes, reserve.data, reserve.bytes));
    l.expect_trained(host);
    l.expect_gradients(host);
  });
}

TEST_F(GpuBatchNorm, IsRightThroughGeneration8sNormalizationCalls) {
  on_gpu({}, [] {
    Host host(8);
    const Layer l(host, BatchNormMode::kSpatial);
    const auto per_channel = static_cast<NormMode>(1);
    ASSERT_OK(host.DeriveNormTensorDescriptor(l.scale.desc, l.mean.desc, l.x.desc, per_channel, 1));
    ASSERT_OK(host.NormalizationForwardInference(
        host.handle, per_channel, {}, {}, l.one, l.zero, l.x.desc, l.x.data, l.scale.desc,
        l.scale.data, l.bias.data, l.mean.desc, l.mean.data, l.running.data, nullptr, nullptr,
        nullptr, l.y.desc, l.y.data, kEpsilon, 1));
    EXPECT_TRUE(host.holds(l.y, normalize(l.x.initial, l.mean.initial,
                                          inverse_deviation_of(l.running.initial, kEpsilon),
                                          l.scale.initial, l.bias.initial)));
    ASSERT_OK(host.NormalizationForwardTraining(
        host.handle, per_channel, {}, {}, l.one, l.zero, l.x.desc, l.x.data, l.scale.desc,
        l.scale.data, l.bias.data, 1, l.mean.desc, l.mean.data, l.running.data, kEpsilon,
        l.saved_mean.data, l.saved_inverse.data, nullptr, nullptr, nullptr, l.y.desc, l.y.data,
        nullptr, 0, nullptr, 0, 1));
    ASSERT_OK(host.NormalizationBackward(
        host.handle, per_channel, {}, {}, l.one, l.zero, l.one, l.zero, l.x.desc, l.x.data, nullptr,
        nullptr, l.dy.desc, l.dy.data, nullptr, nullptr, l.dx.desc, l.dx.data, l.scale.desc,
        l.scale.data, nullptr, l.dscale.data, l.dbias.data, kEpsilon, l.mean.desc,
        l.saved_mean.data, l.saved_inverse.data, nullptr, nullptr, 0, nullptr, 0, 1));
    l.expect_trained(host);
    l.expect_gradients(host);
  });
}

}  // namespace
}  // namespace cudnn_shim::test
