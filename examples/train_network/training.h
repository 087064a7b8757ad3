// Stochastic gradient descent with momentum.
#pragma once

#include "examples/train_network/digits.h"
#include "examples/train_network/layers.h"

namespace example {

struct TrainingOptions {
  float initial_learn_rate = 0.05F;
  float learn_rate_drop_factor = 0.2F;
  int learn_rate_drop_period = 6;  // in epochs
  float momentum = 0.9F;
  float l2_regularization = 1e-4F;
  int max_epochs = 8;
  int mini_batch_size = 32;
  std::vector<Digit> validation_data;
};

// Prints a progress table, and returns the final validation accuracy as a fraction.
double train_network(std::vector<Digit> data, const std::vector<LayerRecipe>& layers,
                     const TrainingOptions& options);

}  // namespace example
