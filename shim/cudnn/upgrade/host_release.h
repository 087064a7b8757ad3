// Generation 7 twice changed a meaning that no call reveals. These tell which one the host expects.
// Where nothing tells, they say what to do and throw Failure.
#pragma once

namespace cudnn_shim::cudnn {

// Before 7.6 the CTC gradient was by the inputs of the softmax, not by the probabilities.
bool expects_ctc_gradient_before_softmax();

// Before 7.1 a piece of an RNN's weights was described as one column.
bool expects_rnn_weights_as_columns();

}  // namespace cudnn_shim::cudnn
