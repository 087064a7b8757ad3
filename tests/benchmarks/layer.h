// One FP32 convolution layer, of squares or of cubes: its data, and the calls that a library makes
// on it.
#pragma once

#include "shim/cudnn/hub/convolution.h"
#include "tests/benchmarks/contestants.h"

namespace cudnn_shim::bench {

inline constexpr Direction kDirections[] = {Direction::kForward, Direction::kBackwardData,
                                            Direction::kBackwardFilter};

struct LayerShape {
  int images, channels, side, filters, window, stride, pad;
  int axes = 2;

  int output_side() const { return (side + 2 * pad - window) / stride + 1; }
  std::vector<int> x() const { return dims(images, channels, side); }
  std::vector<int> w() const { return dims(filters, channels, window); }
  std::vector<int> y() const { return dims(images, filters, output_side()); }

  std::vector<int> dims(int first, int second, int rest) const {
    std::vector<int> all(2 + axes, rest);
    all[0] = first;
    all[1] = second;
    return all;
  }
};

// Each pass reads two of x, w and dy, and writes a buffer of its own.
struct LayerData {
  explicit LayerData(const LayerShape& of);

  Operands operands(Direction direction, const Floats& workspace) const;
  const Floats& result(Direction direction) const;
  // Of a sample of the result, against sums in double times a factor.
  double error(Direction direction, double factor = 1) const;

  LayerShape shape;
  Floats x, w, dy, y, dx, dw;

 private:
  double expected(Direction direction, size_t index) const;

  mutable std::map<std::pair<Direction, size_t>, double> known_;
};

class Layer {
 public:
  Layer(const Contestant& library, const LayerShape& shape);

  // As the library's own programs ask: the best-ranked algorithm within the limit.
  ConvolutionAlgo choose(Direction direction, size_t limit) const;
  std::vector<AlgoPerf> rank(Direction direction) const;
  std::vector<AlgoPerf> time_algorithms(Direction direction, const Operands& operands) const;
  size_t workspace_size(Direction direction, ConvolutionAlgo algo) const;
  void run(Direction direction, ConvolutionAlgo algo, const Operands& operands) const;

  const Contestant& library;
  TensorDescriptor x;
  TensorDescriptor y;
  FilterDescriptor w = nullptr;
  ConvolutionDescriptor conv = nullptr;

 private:
  Status ask_size(Direction direction, ConvolutionAlgo algo, size_t& bytes) const;
};

}  // namespace cudnn_shim::bench
