// The kinds of layer. A network is a list of recipes, which become layers once shapes are known.
#pragma once

#include <functional>
#include <list>
#include <random>

#include "examples/train_network/gpu.h"

namespace example {

struct Learnable {
  explicit Learnable(Shape shape) : value(shape), gradient(shape), velocity(shape) {}

  Array value;
  Array gradient;
  Array velocity;
};

struct LayerContext {
  Handle handle;
  Shape input;
  std::mt19937& random;
  std::list<Learnable>& learnables;
};

class Layer {
 public:
  Layer(const LayerContext& context, Shape output)
      : handle_(context.handle), y_(output), dx_(context.input) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  // Writes output().
  virtual void forward(const Array& x, bool training) = 0;
  // Writes input_gradient() and the gradients of the layer's learnables.
  virtual void backward(const Array& x, const Array& dy) = 0;

  const Array& output() const { return y_; }
  const Array& input_gradient() const { return dx_; }

 protected:
  Handle handle_;
  Array y_;
  Array dx_;
};

using LayerRecipe = std::function<std::unique_ptr<Layer>(const LayerContext&)>;

LayerRecipe convolution2d_layer(int filter_size, int filters, int padding);
LayerRecipe batch_normalization_layer();
LayerRecipe relu_layer();
LayerRecipe max_pooling2d_layer(int size);
LayerRecipe fully_connected_layer(int outputs);
// Softmax with a cross-entropy loss. Its backward pass takes the one-hot targets as `dy`.
LayerRecipe classification_layer();

}  // namespace example
