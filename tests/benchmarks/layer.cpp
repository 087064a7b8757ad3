#include "tests/benchmarks/layer.h"

#include <cmath>
#include <numeric>

namespace cudnn_shim::bench {
namespace {

constexpr int kMostResults = 16;
constexpr size_t kSamples = 96;

size_t count_of(const std::vector<int>& dims) {
  return std::accumulate(dims.begin(), dims.end(), size_t{1}, std::multiplies<>());
}

// The first two indices, and then one for each axis.
using Place = std::array<int, 5>;

size_t index_of(const std::vector<int>& dims, const Place& place) {
  size_t index = 0;
  for (size_t i = 0; i < dims.size(); ++i) index = index * dims[i] + place[i];
  return index;
}

Place place_of(const std::vector<int>& dims, size_t index) {
  Place place{};
  for (size_t i = dims.size(); i-- > 0; index /= dims[i])
    place[i] = static_cast<int>(index % dims[i]);
  return place;
}

template <class List>
std::vector<AlgoPerf> listed(List list) {
  std::vector<AlgoPerf> results(kMostResults);
  int count = 0;
  must(list(&count, results.data()));
  results.resize(static_cast<size_t>(count));
  return results;
}

}  // namespace

// The weights are scaled so that a chain of layers keeps its values' size.
LayerData::LayerData(const LayerShape& of)
    : shape(of),
      x(count_of(of.x()), 1),
      w(count_of(of.w()), 2,
        2 / std::sqrt(static_cast<float>(count_of(of.w())) / static_cast<float>(of.filters))),
      dy(count_of(of.y()), 3),
      y(dy.size()),
      dx(x.size()),
      dw(w.size()) {}

const Floats& LayerData::result(Direction direction) const {
  return direction == Direction::kForward ? y : direction == Direction::kBackwardData ? dx : dw;
}

Operands LayerData::operands(Direction direction, const Floats& workspace) const {
  return {direction == Direction::kBackwardData ? w.data() : x.data(),
          direction == Direction::kForward ? w.data() : dy.data(),
          result(direction).data(),
          workspace.data(),
          workspace.bytes(),
          &kOne,
          &kZero};
}

// Every product has an image, a channel, a filter, an output place and a place in the window. The
// result's index fixes some, and the others are summed over.
double LayerData::expected(Direction direction, size_t index) const {
  const std::vector<int> xs = shape.x(), ws = shape.w(), ys = shape.y();
  const bool is_forward = direction == Direction::kForward;
  const bool is_filter = direction == Direction::kBackwardFilter;
  const Place own = place_of(is_forward ? ys : is_filter ? ws : xs, index);
  const std::vector<int> summed =
      is_filter ? shape.dims(shape.images, 1, shape.output_side())
                : shape.dims(is_forward ? shape.channels : shape.filters, 1, shape.window);
  double sum = 0;
  for (size_t term = 0, count = count_of(summed); term < count; ++term) {
    const Place other = place_of(summed, term);
    const int image = is_filter ? other[0] : own[0];
    const int channel = is_forward ? other[0] : own[1];
    const int filter = is_forward ? own[1] : is_filter ? own[0] : other[0];
    Place in_x{image, channel}, in_w{filter, channel}, in_y{image, filter};
    bool exists = true;
    for (size_t i = 2; i < xs.size(); ++i) {
      in_w[i] = is_filter ? own[i] : other[i];
      in_y[i] = is_forward  ? own[i]
                : is_filter ? other[i]
                            : (own[i] + shape.pad - in_w[i]) / shape.stride;
      in_x[i] = in_y[i] * shape.stride + in_w[i] - shape.pad;
      exists = exists && in_x[i] >= 0 && in_x[i] < xs[i] && in_y[i] >= 0 && in_y[i] < ys[i] &&
               (is_forward || is_filter || in_x[i] == own[i]);
    }
    if (!exists) continue;
    sum +=
        double{is_filter ? dy.initial(index_of(ys, in_y)) : w.initial(index_of(ws, in_w))} *
        (is_forward || is_filter ? x.initial(index_of(xs, in_x)) : dy.initial(index_of(ys, in_y)));
  }
  return sum;
}

double LayerData::error(Direction direction, double factor) const {
  Error error;
  for (size_t i = 0; i < kSamples; ++i) {
    const size_t index = i * 2654435761U % result(direction).size();
    const auto [entry, is_new] = known_.try_emplace({direction, index});
    if (is_new) entry->second = expected(direction, index);
    error.add(result(direction).at(index), factor * entry->second);
  }
  return error.get();
}

Layer::Layer(const Contestant& of, const LayerShape& shape)
    : library(of), x(of.tensor(shape.x())), y(of.tensor(shape.y())) {
  must(of.CreateFilterDescriptor(&w));
  must(of.SetFilterNdDescriptor(w, DataType::kFloat, TensorFormat::kNchw, 2 + shape.axes,
                                shape.w().data()));
  must(of.CreateConvolutionDescriptor(&conv));
  const auto each_axis = [](int value) { return std::array{value, value, value}; };
  must(of.SetConvolutionNdDescriptor(conv, shape.axes, each_axis(shape.pad).data(),
                                     each_axis(shape.stride).data(), each_axis(1).data(),
                                     ConvolutionMode::kCrossCorrelation, DataType::kFloat));
  if (of.is_port()) must(of.SetConvolutionMathType(conv, MathType::kFma));
}

std::vector<AlgoPerf> Layer::rank(Direction direction) const {
  return listed([&](int* count, AlgoPerf* results) {
    if (direction == Direction::kForward)
      return library.GetConvolutionForwardAlgorithm_v7(library.handle, x, w, conv, y, kMostResults,
                                                       count, results);
    if (direction == Direction::kBackwardData)
      return library.GetConvolutionBackwardDataAlgorithm_v7(library.handle, w, y, conv, x,
                                                            kMostResults, count, results);
    return library.GetConvolutionBackwardFilterAlgorithm_v7(library.handle, x, y, conv, w,
                                                            kMostResults, count, results);
  });
}

std::vector<AlgoPerf> Layer::time_algorithms(Direction direction, const Operands& o) const {
  return listed([&](int* count, AlgoPerf* results) {
    if (direction == Direction::kForward)
      return library.FindConvolutionForwardAlgorithmEx(library.handle, x, o.first, w, o.second,
                                                       conv, y, o.result, kMostResults, count,
                                                       results, o.workspace, o.workspace_bytes);
    if (direction == Direction::kBackwardData)
      return library.FindConvolutionBackwardDataAlgorithmEx(
          library.handle, w, o.first, y, o.second, conv, x, o.result, kMostResults, count, results,
          o.workspace, o.workspace_bytes);
    return library.FindConvolutionBackwardFilterAlgorithmEx(
        library.handle, x, o.first, y, o.second, conv, w, o.result, kMostResults, count, results,
        o.workspace, o.workspace_bytes);
  });
}

ConvolutionAlgo Layer::choose(Direction direction, size_t limit) const {
  ConvolutionAlgo algo = 0;
  if (library.is_port()) {
    for (const AlgoPerf& result : rank(direction)) {
      if (succeeded(result) && result.memory <= limit) return result.algo;
    }
  } else if (direction == Direction::kForward) {
    must(library.GetConvolutionForwardAlgorithm(library.handle, x, w, conv, y,
                                                Preference::kWorkspaceLimit, limit, &algo));
  } else if (direction == Direction::kBackwardData) {
    must(library.GetConvolutionBackwardDataAlgorithm(library.handle, w, y, conv, x,
                                                     Preference::kWorkspaceLimit, limit, &algo));
  } else {
    must(library.GetConvolutionBackwardFilterAlgorithm(library.handle, x, y, conv, w,
                                                       Preference::kWorkspaceLimit, limit, &algo));
  }
  return algo;
}

Status Layer::ask_size(Direction direction, ConvolutionAlgo algo, size_t& bytes) const {
  if (direction == Direction::kForward)
    return library.GetConvolutionForwardWorkspaceSize(library.handle, x, w, conv, y, algo, &bytes);
  if (direction == Direction::kBackwardData)
    return library.GetConvolutionBackwardDataWorkspaceSize(library.handle, w, y, conv, x, algo,
                                                           &bytes);
  return library.GetConvolutionBackwardFilterWorkspaceSize(library.handle, x, y, conv, w, algo,
                                                           &bytes);
}

size_t Layer::workspace_size(Direction direction, ConvolutionAlgo algo) const {
  size_t bytes = 0;
  must(ask_size(direction, algo, bytes));
  return bytes;
}

void Layer::run(Direction direction, ConvolutionAlgo algo, const Operands& o) const {
  if (direction == Direction::kForward)
    return must(library.ConvolutionForward(library.handle, o.alpha, x, o.first, w, o.second, conv,
                                           algo, o.workspace, o.workspace_bytes, o.beta, y,
                                           o.result));
  if (direction == Direction::kBackwardData)
    return must(library.ConvolutionBackwardData(library.handle, o.alpha, w, o.first, y, o.second,
                                                conv, algo, o.workspace, o.workspace_bytes, o.beta,
                                                x, o.result));
  must(library.ConvolutionBackwardFilter(library.handle, o.alpha, x, o.first, y, o.second, conv,
                                         algo, o.workspace, o.workspace_bytes, o.beta, w,
                                         o.result));
}

}  // namespace cudnn_shim::bench
