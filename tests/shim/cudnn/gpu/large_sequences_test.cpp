// RNNs and the CTC loss with long batches, vectors and sequences.
#include <cmath>

#include "tests/harness/devices.h"
#include "tests/shim/cudnn/gpu/large_case.h"

namespace cudnn_shim::test::large {
namespace {

// One layer of two units. Its weights are those of all gates for the input, then for the state,
// and then two sets of biases.
class LargeRnn {
 public:
  static constexpr int kUnits = 2;

  LargeRnn(Sweep& sweep, RnnCell cell, int64_t steps, int64_t batch, int64_t inputs)
      : s_(sweep),
        rows_(cell == RnnCell::kLstm ? 4 * kUnits : kUnits),
        x_(s_.input({1, batch, inputs, 1})),
        w_(s_.input({1, 1, 1, rows_ * (inputs + kUnits + 2)})),
        y_(s_.result_apart({steps, batch, kUnits, 1})),
        x_steps_(steps, s_.describe({static_cast<int>(batch), static_cast<int>(inputs), 1})),
        y_steps_(steps, s_.describe({static_cast<int>(batch), kUnits, 1})),
        w_desc_(s_.filter({static_cast<int>(w_.size()), 1, 1})) {
    x_.dims[0] = steps;  // no descriptor covers all steps, which may hold more than one can
    must(s_.SetRNNDescriptor_v6(s_.handle, rnn_, kUnits, 1, nullptr, {}, {}, cell, {},
                                DataType::kFloat));
  }

  void expect_outputs() {
    const int64_t terms = x_.dims[0] * x_.dims[2] * rows_;
    s_.expect(rows_ > kUnits ? "LSTM" : "RNN", y_,
              sample(y_, terms, [this](const Index& at) { return output(at); }),
              [this] { return train(); });
  }

  // For one step of the cell with ReLU, whose slope at zero is one in cuDNN.
  void expect_gradients() {
    const View dy = s_.input(y_.dims), dx = s_.result(x_.dims);
    const auto slope = [&](int64_t sequence, int64_t unit) {
      return gate(0, sequence, unit) >= 0 ? dy(0, sequence, unit, 0) : 0;
    };
    const int64_t inputs = x_.dims[2];
    const auto input_slope = [&](const Index& at) {
      return slope(at[1], 0) * weight(at[2]) + slope(at[1], 1) * weight(inputs + at[2]);
    };
    s_.expect("RNN data gradient", dx, sample(dx, kUnits * inputs, input_slope), [&] {
      return s_.RNNBackwardData(s_.handle, rnn_, 1, y_steps_.data(), y_.data, y_steps_.data(),
                                dy.data, nullptr, nullptr, nullptr, nullptr, w_desc_, w_.data,
                                nullptr, nullptr, nullptr, nullptr, x_steps_.data(), dx.data,
                                nullptr, nullptr, nullptr, nullptr, work_.data, work_.bytes,
                                reserve_.data, reserve_.bytes);
    });
    const View dw = s_.result({1, 1, kUnits, inputs});
    const auto weight_slope = [&](const Index& at) {
      double sum = 0;
      for (int64_t sequence = 0; sequence < x_.dims[1]; ++sequence)
        sum += slope(sequence, at[2]) * x_(0, sequence, at[3], 0);
      return sum;
    };
    s_.expect("RNN weight gradient", dw, sample(dw, x_.size(), weight_slope), [&] {
      must(s_.SetTensor(s_.handle, w_.desc, dw.data, s_.zero));
      return s_.RNNBackwardWeights(s_.handle, rnn_, 1, x_steps_.data(), x_.data, nullptr, nullptr,
                                   y_steps_.data(), y_.data, work_.data, work_.bytes, w_desc_,
                                   dw.data, reserve_.data, reserve_.bytes);
    });
  }

 private:
  Status train() {
    const auto steps = static_cast<int>(x_steps_.size());
    const Status sized =
        s_.GetRNNWorkspaceSize(s_.handle, rnn_, steps, x_steps_.data(), &work_.bytes);
    if (sized != Status::kSuccess) return sized;
    must(s_.GetRNNTrainingReserveSize(s_.handle, rnn_, steps, x_steps_.data(), &reserve_.bytes));
    work_ = s_.scratch(work_.bytes);
    reserve_ = s_.scratch(reserve_.bytes);
    return s_.RNNForwardTraining(s_.handle, rnn_, steps, x_steps_.data(), x_.data, nullptr, nullptr,
                                 nullptr, nullptr, w_desc_, w_.data, y_steps_.data(), y_.data,
                                 nullptr, nullptr, nullptr, nullptr, work_.data, work_.bytes,
                                 reserve_.data, reserve_.bytes);
  }

  double weight(int64_t offset) const { return w_(0, 0, 0, offset); }

  double gate(int64_t step, int64_t sequence, int64_t row,
              std::array<double, kUnits> h = {}) const {
    const int64_t inputs = x_.dims[2];
    const int64_t recurrent = rows_ * inputs + row * kUnits;
    const int64_t bias = rows_ * (inputs + kUnits) + row;
    double sum = weight(recurrent) * h[0] + weight(recurrent + 1) * h[1] + weight(bias) +
                 weight(bias + rows_);
    for (int64_t i = 0; i < inputs; ++i) sum += weight(row * inputs + i) * x_(step, sequence, i, 0);
    return sum;
  }

  double output(const Index& at) const {
    std::array<double, kUnits> h{};
    std::array<double, kUnits> cell{};
    for (int64_t step = 0; step <= at[0]; ++step) {
      const std::array before = h;
      for (int64_t unit = 0; unit < kUnits; ++unit) {
        const auto sum = [&](int which) {
          return gate(step, at[1], which * kUnits + unit, before);
        };
        const auto open = [&](int which) { return 1 / (1 + std::exp(-sum(which))); };
        if (rows_ > kUnits) cell[unit] = open(1) * cell[unit] + open(0) * std::tanh(sum(2));
        h[unit] = rows_ > kUnits ? open(3) * std::tanh(cell[unit]) : std::max(0.0, sum(0));
      }
    }
    return h[at[2]];
  }

  Sweep& s_;
  int64_t rows_;
  View x_, w_, y_;
  std::vector<TensorDescriptor> x_steps_, y_steps_;
  FilterDescriptor w_desc_;
  RnnDescriptor rnn_ = s_.create(&Client::CreateRNNDescriptor);
  Scratch work_, reserve_;
};

using GpuLargeSequences = GpuTest;

TEST_F(GpuLargeSequences, AreRightOrRefusedInAnRnn) {
  on_gpu({}, [] {
    Sweep sweep(8 * kPast20Bits + 64, 8 * kPast20Bits);
    for (const int64_t length : {kPast16Bits, kPast20Bits}) {
      for (const auto& [batch, inputs] : {std::pair<int64_t, int64_t>(length, 3), {3, length}}) {
        LargeRnn plain(sweep, RnnCell::kRelu, 1, batch, inputs);
        plain.expect_outputs();
        plain.expect_gradients();
        LargeRnn(sweep, RnnCell::kLstm, 2, batch, inputs).expect_outputs();
      }
    }
    LargeRnn(sweep, RnnCell::kLstm, kPast16Bits, 1, 2).expect_outputs();
    EXPECT_TRUE(sweep.has_computed("LSTM") && sweep.has_computed("RNN weight gradient"));
  });
}

TEST_F(GpuLargeSequences, AreRightOrRefusedWhenTheStepsTogetherPassTheLimitOfElements) {
  if (!has_room_for_largest()) GTEST_SKIP() << "needs a GPU with 24 GB";
  on_gpu({}, [] {
    Sweep sweep(3 * kPast16Bits * 16000, 1);
    LargeRnn(sweep, RnnCell::kRelu, 3, kPast16Bits, 16000).expect_outputs();
  });
}

// Every sequence is labelled with the last symbol alone. The gradient is by the softmax's inputs.
void expect_ctc(Sweep& s, int64_t steps, int64_t batch, int64_t symbols) {
  const View x = s.input({steps, batch, symbols, 1}), probabilities = s.result_apart(x.dims);
  const View costs = s.result_apart({1, batch, 1, 1}), gradients = s.result(x.dims);
  TensorDescriptor rows =
      s.describe({static_cast<int>(steps * batch), static_cast<int>(symbols), 1, 1});
  must(s.SoftmaxForward(s.handle, SoftmaxAlgorithm::kAccurate, SoftmaxMode::kChannel, s.one, rows,
                        x.data, s.zero, rows, probabilities.data));
  // Of the blank, of the label, and of one more symbol.
  const auto chances = [&](int64_t step, int64_t sequence, int64_t other = 0) {
    double sum = 0;
    for (int64_t i = 0; i < symbols; ++i) sum += std::exp(x(step, sequence, i, 0));
    const auto chance = [&](int64_t i) { return std::exp(x(step, sequence, i, 0)) / sum; };
    return std::array{chance(0), chance(symbols - 1), chance(other)};
  };
  const auto cost = [&](const Index& at) {
    double before = 1, within = 0, after = 0, total = 0;
    for (int64_t step = 0; step < steps; ++step) {
      const auto [blank, label, unused] = chances(step, at[1]);
      after = (after + within) * blank;
      within = (within + before) * label;
      before *= blank;
      const double sum = within + after;
      total -= std::log(sum);
      for (double* state : {&before, &within, &after}) *state /= sum;
    }
    return total;
  };
  const auto slope_of_two_steps = [&](const Index& at) {
    const auto [blank, label, own] = chances(at[0], at[1], at[2]);
    const auto [other_blank, other_label, unused] = chances(1 - at[0], at[1]);
    const double by_blank = blank * other_label, by_label = label * (other_blank + other_label);
    return own - (at[2] == 0             ? by_blank
                  : at[2] == symbols - 1 ? by_label
                                         : 0) /
                     (by_blank + by_label);
  };

  TensorDescriptor desc = s.describe(Dims(x.dims.begin(), x.dims.end() - 1));
  CtcLossDescriptor loss = s.create(&Client::CreateCTCLossDescriptor);
  must(s.SetCTCLossDescriptor(loss, DataType::kFloat));
  const Dims labels(batch, static_cast<int>(symbols - 1)), ones(batch, 1),
      lengths(batch, static_cast<int>(steps));
  for (const auto algo : {CtcLossAlgo{0}, CtcLossAlgo{1}}) {
    const auto compute = [&] {
      size_t bytes = 0;
      const Status sized = s.GetCTCLossWorkspaceSize(
          s.handle, desc, desc, labels.data(), ones.data(), lengths.data(), algo, loss, &bytes);
      if (sized != Status::kSuccess) return sized;
      return s.CTCLoss(s.handle, desc, probabilities.data, labels.data(), ones.data(),
                       lengths.data(), costs.data, desc, gradients.data, algo, loss,
                       s.workspace().data, std::min(bytes, s.workspace().bytes));
    };
    s.expect("CTC", costs, sample(costs, steps * symbols, cost), compute);
    if (steps == 2)
      s.expect("CTC gradient", gradients, sample(gradients, 2 * symbols, slope_of_two_steps),
               compute);
  }
}

TEST_F(GpuLargeSequences, AreRightOrRefusedInTheCtcLoss) {
  on_gpu({{"CUDNN_SHIM_REPORT_VERSION", "7.4.2"}}, [] {
    Sweep sweep(6 * kPast20Bits, 6 * kPast20Bits);
    for (const int64_t length : {kPast16Bits, kPast20Bits}) {
      expect_ctc(sweep, 2, length, 3);
      expect_ctc(sweep, 2, 1, length);
      expect_ctc(sweep, length, 1, 3);
    }
    EXPECT_TRUE(sweep.has_computed("CTC gradient"));
  });
}

}  // namespace
}  // namespace cudnn_shim::test::large
