#include "reference/rnn.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace cudnn_shim::reference {
namespace {

using Vector = std::vector<double>;
constexpr int kAbsent = -1;

int gates_of(RnnCell cell) {
  if (cell == RnnCell::kLstm) return 4;
  return cell == RnnCell::kGru ? 3 : 1;
}

// Where one direction of one layer has its weights.
struct Offsets {
  int input = kAbsent;
  int recurrent = kAbsent;
  int projection = kAbsent;
  int input_bias = kAbsent;
  int recurrent_bias = kAbsent;
};

std::vector<Offsets> lay_out(const RnnSpec& spec, int& total) {
  std::vector<Offsets> all(static_cast<size_t>(spec.layers) * spec.directions);
  const int rows = gates_of(spec.cell) * spec.hidden;
  const auto take = [&total](bool present, int count) {
    return present ? (total += count) - count : kAbsent;
  };
  for (size_t i = 0; i < all.size(); ++i) {
    const bool first_layer = static_cast<int>(i) < spec.directions;
    all[i].input = take(!(first_layer && spec.skip_input),
                        rows * (first_layer ? spec.inputs : spec.outputs()));
    all[i].recurrent = take(true, rows * spec.projection);
    all[i].projection = take(spec.projection != spec.hidden, spec.projection * spec.hidden);
  }
  for (Offsets& each : all) {
    each.input_bias =
        take(spec.bias == RnnBiasMode::kDouble || spec.bias == RnnBiasMode::kInputOnly, rows);
    each.recurrent_bias =
        take(spec.bias == RnnBiasMode::kDouble || spec.bias == RnnBiasMode::kRecurrentOnly, rows);
  }
  return all;
}

// A missing matrix gives each gate the input as it is.
Vector affine(const Array& weights, int matrix, int bias, int rows, std::span<const double> x) {
  Vector y(rows);
  for (size_t row = 0; row < y.size(); ++row) {
    if (matrix == kAbsent) y[row] = x[row % x.size()];
    for (size_t i = 0; matrix != kAbsent && i < x.size(); ++i)
      y[row] += weights[matrix + row * x.size() + i] * x[i];
    if (bias != kAbsent) y[row] += weights[bias + row];
  }
  return y;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

void advance(const RnnSpec& spec, const Array& weights, const Offsets& at,
             std::span<const double> x, std::span<double> h, std::span<double> c) {
  const int n = spec.hidden;
  const Vector a = affine(weights, at.input, at.input_bias, gates_of(spec.cell) * n, x);
  const Vector r = affine(weights, at.recurrent, at.recurrent_bias, gates_of(spec.cell) * n, h);
  // cuDNN stores the cell unclipped, and clips it wherever it is read.
  const auto clipped = [&spec](double cell) {
    return spec.clip != 0 ? std::clamp(cell, -spec.clip, spec.clip) : cell;
  };
  Vector next(n);
  for (int j = 0; j < n; ++j) {
    const auto gate = [&](int index) { return a[index * n + j] + r[index * n + j]; };
    switch (spec.cell) {
      case RnnCell::kRelu: next[j] = std::max(gate(0), 0.0); break;
      case RnnCell::kTanh: next[j] = std::tanh(gate(0)); break;
      case RnnCell::kGru:
        next[j] = std::lerp(std::tanh(a[2 * n + j] + sigmoid(gate(0)) * r[2 * n + j]), h[j],
                            sigmoid(gate(1)));
        break;
      case RnnCell::kLstm:
        c[j] = sigmoid(gate(1)) * clipped(c[j]) + sigmoid(gate(0)) * std::tanh(gate(2));
        next[j] = sigmoid(gate(3)) * std::tanh(clipped(c[j]));
    }
  }
  if (at.projection != kAbsent)
    next = affine(weights, at.projection, kAbsent, spec.projection, next);
  std::copy(next.begin(), next.end(), h.begin());
}

std::span<double> row(Array& array, size_t index, size_t width) {
  return std::span(array.values).subspan(index * width, width);
}

}  // namespace

int RnnSpec::running_at(int step) const {
  return static_cast<int>(
      std::count_if(lengths.begin(), lengths.end(), [step](int length) { return length > step; }));
}

int RnnSpec::row_of(int step, int sequence) const {
  for (int earlier = 0; earlier < step; ++earlier) sequence += running_at(earlier);
  return sequence;
}

int RnnSpec::weight_count() const {
  int total = 0;
  lay_out(*this, total);
  return total;
}

RnnState run_rnn(const RnnSpec& spec, const Array& weights, const RnnState& start) {
  int total = 0;
  const std::vector<Offsets> layout = lay_out(spec, total);
  RnnState state = start;
  for (int layer = 0; layer < spec.layers; ++layer) {
    Array y({spec.rows(), spec.outputs(), 1});
    for (int direction = 0; direction < spec.directions; ++direction) {
      const int unit = layer * spec.directions + direction;
      for (int sequence = 0; sequence < spec.batch(); ++sequence) {
        const auto h = row(state.h, unit * spec.batch() + sequence, spec.projection);
        const auto c = row(state.c, unit * spec.batch() + sequence, spec.hidden);
        for (int i = 0; i < spec.lengths[sequence]; ++i) {
          const int at = spec.row_of(direction == 0 ? i : spec.lengths[sequence] - 1 - i, sequence);
          advance(spec, weights, layout[unit], row(state.sequence, at, state.sequence.dims[1]), h,
                  c);
          std::copy(h.begin(), h.end(),
                    row(y, at * spec.directions + direction, spec.projection).begin());
        }
      }
    }
    state.sequence = std::move(y);
  }
  return state;
}

}  // namespace cudnn_shim::reference
