#include "reference/normalization.h"
#include "tests/harness/devices.h"
#include "tests/harness/host.h"

namespace cudnn_shim::test {
namespace {

constexpr int kHeads = 2;
constexpr int kWidth = 64;
constexpr int kHeadWidth = 32;
constexpr int kSteps = 16;
constexpr double kScale = 0.125;

// Rows of `x` times the transpose of one head's matrix.
Array project(const Array& x, const Array& matrices, int head) {
  const int rows = matrices.dims[1];
  const int columns = matrices.dims[2];
  Array y({x.dims[0], rows, 1});
  for (int t = 0; t < x.dims[0]; ++t) {
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < columns; ++c)
        y[t * rows + r] += x[t * columns + c] * matrices[(head * rows + r) * columns + c];
    }
  }
  return y;
}

// Self-attention of one sequence. `matrices` are those of the queries, keys, values and output.
Array attend(const Array& x, const std::array<Array, 4>& matrices) {
  Array out(x.dims);
  for (int head = 0; head < kHeads; ++head) {
    Array keys = project(x, matrices[1], head);
    keys.dims = {1, kSteps, kHeadWidth};
    const Array scores = project(project(x, matrices[0], head), keys, 0);
    const Array values = project(x, matrices[2], head);
    const Array transposed =
        Layout{DataType::kDouble, {1, kHeadWidth, kSteps}, {0, 1, kHeadWidth}}.load(
            values.values.data());
    out = blend(1,
                project(project(softmax(blend(kScale, scores, 0, scores)), transposed, 0),
                        matrices[3], head),
                1, out);
  }
  return out;
}

class Attention {
 public:
  explicit Attention(int generation) : host_(generation) {
    must(host_.SetAttnDescriptor(attention_, 0, kHeads, kScale, DataType::kFloat, DataType::kFloat,
                                 generation < 8 ? MathType::kTensorOp : MathType::kFma, nullptr,
                                 nullptr, kWidth, kWidth, kWidth, kHeadWidth, kHeadWidth,
                                 kHeadWidth, kWidth, kSteps, kSteps, 1, 1));
    must(host_.GetMultiHeadAttnBuffers(host_.handle, attention_, &weight_bytes_, &work_.bytes,
                                       &reserve_.bytes));
    work_ = host_.scratch(work_.bytes);
    reserve_ = host_.scratch(reserve_.bytes);
    weights_ = host_.upload(
        host_.random({static_cast<int>(weight_bytes_ / sizeof(float)), 1, 1}, -0.3, 0.3));
    const int dims[] = {kSteps, 1, 1, kWidth};
    const SeqDataAxis axes[] = {SeqDataAxis{0}, SeqDataAxis{1}, SeqDataAxis{2}, SeqDataAxis{3}};
    must(host_.SetSeqDataDescriptor(sequence_, DataType::kFloat, 4, dims, axes, 1, &kSteps,
                                    nullptr));
  }

  MathType math_read_back() const {
    MathType math{};
    must(host_.GetAttnDescriptor(attention_, nullptr, nullptr, nullptr, nullptr, nullptr, &math,
                                 nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                                 nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
    return math;
  }

  void expect_right(bool has_lengths_on_host = false) {
    const auto random = [this] { return host_.random_tensor({kSteps, kWidth, 1}); };
    const Tensor x = random(), y = random(), dy = random(), dq = random(), dk = random(),
                 dv = random();
    const Tensor dw = host_.upload(Array(weights_.layout.dims));
    const Dims low(kSteps, 0);
    const Dims high(kSteps, kSteps);
    const int* lengths = has_lengths_on_host ? &kSteps : host_.upload_integers({kSteps});
    SeqDataDescriptor s = sequence_;
    ASSERT_OK(host_.MultiHeadAttnForward(host_.handle, attention_, -1, low.data(), high.data(),
                                         lengths, lengths, s, x.data, nullptr, s, x.data, s, x.data,
                                         s, y.data, weight_bytes_, weights_.data, work_.bytes,
                                         work_.data, reserve_.bytes, reserve_.data));
    EXPECT_TRUE(host_.holds(y, attend(x.initial, matrices(weights_.initial))));
    ASSERT_OK(host_.MultiHeadAttnBackwardData(
        host_.handle, attention_, low.data(), high.data(), lengths, lengths, s, dy.data, s, dq.data,
        x.data, s, dk.data, x.data, s, dv.data, x.data, weight_bytes_, weights_.data, work_.bytes,
        work_.data, reserve_.bytes, reserve_.data));
    ASSERT_OK(host_.MultiHeadAttnBackwardWeights(host_.handle, attention_, WgradMode::kAdd, s,
                                                 x.data, s, x.data, s, x.data, s, dy.data,
                                                 weight_bytes_, weights_.data, dw.data, work_.bytes,
                                                 work_.data, reserve_.bytes, reserve_.data));
    const Array along_x = host_.random(x.layout.dims);
    const Array along_w = host_.random(weights_.layout.dims);
    const double measured = reference::slope([&](double step) {
      return dot(attend(blend(step, along_x, 1, x.initial),
                        matrices(blend(step, along_w, 1, weights_.initial))),
                 dy.initial);
    });
    const Array dx = blend(1, host_.read(dq), 1, blend(1, host_.read(dk), 1, host_.read(dv)));
    const Array gradient = host_.read(dw);
    EXPECT_NEAR(dot(dx, along_x) + dot(gradient, along_w), measured,
                5e-5 * std::sqrt(dot(gradient, gradient)));
    EXPECT_OK(host_.DestroyAttnDescriptor(attention_));
  }

 private:
  std::array<Array, 4> matrices(const Array& weights) const {
    std::array<Array, 4> found;
    for (size_t kind = 0; kind < found.size(); ++kind) {
      TensorDescriptor piece = host_.describe({1, 1, 1});
      void* address = nullptr;
      must(host_.GetMultiHeadAttnWeights(host_.handle, attention_,
                                         static_cast<MultiHeadAttnWeightKind>(kind), weight_bytes_,
                                         weights_.data, piece, &address));
      Layout layout{{}, Dims(3), Dims(3)};
      int rank = 0;
      must(host_.GetTensorNdDescriptor(piece, 3, &layout.type, &rank, layout.dims.data(),
                                       layout.strides.data()));
      layout.type = DataType::kDouble;
      found[kind] = layout.load(weights.values.data() + (static_cast<float*>(address) -
                                                         static_cast<float*>(weights_.data)));
    }
    return found;
  }

  Host host_;
  AttnDescriptor attention_ = host_.create(&Client::CreateAttnDescriptor);
  SeqDataDescriptor sequence_ = host_.create(&Client::CreateSeqDataDescriptor);
  size_t weight_bytes_ = 0;
  Tensor weights_;
  Scratch work_;
  Scratch reserve_;
};

using GpuAttention = GpuTest;

TEST_F(GpuAttention, IsRightInTrueFloatWithItsGradients) {
  on_gpu({}, [] {
    Attention of_7(7);
    EXPECT_EQ(of_7.math_read_back(), MathType::kTensorOp);
    of_7.expect_right();
    Attention(8).expect_right();
  });
}

TEST_F(GpuAttention, TakesLengthsInHostMemoryFromGeneration7) {
  on_gpu({}, [] { Attention(7).expect_right(true); });
}

}  // namespace
}  // namespace cudnn_shim::test
