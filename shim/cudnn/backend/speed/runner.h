// Runs one convolution by a remembered method, where that is quicker than the backend's older call.
#pragma once

#include "shim/cudnn/backend/speed/methods.h"

namespace cudnn_shim::cudnn {

class Runner {
 public:
  explicit Runner(const ConvolutionKey& key) : key_(key), suits_plans_(suits_plans(key)) {}

  // Nothing if only the older call can serve these operands.
  std::optional<Blend> blend_of(const Operands& operands) const;

  // `promised` is the workspace that the host was told to bring. Nothing means that nothing has
  // been written, and the older call must do the work.
  std::optional<Status> run(const Convolution& convolution, ConvolutionAlgo algo, size_t promised,
                            Blend blend, const Operands& operands);

  // Null unless they should be quicker than the backend, within that much workspace.
  std::shared_ptr<const kernels::Kernels> quicker_kernels(const kernels::Room& room,
                                                          kernels::Arithmetic arithmetic);

 private:
  struct Choice {
    Demands demands;
    ConvolutionAlgo algo;  // or a negative number for another kind of choice
    std::optional<Method> method;
    size_t lacking_bytes = 0;  // as in Tuning
    unsigned uses = 0;
  };

  std::optional<Choice> recall(const Demands& demands, ConvolutionAlgo algo);
  Choice remember(Choice choice);
  std::optional<Status> run_tuned(const Convolution& convolution, Demands demands,
                                  const Operands& operands);
  bool gains_from_plan(const Convolution& convolution, ConvolutionAlgo algo,
                       size_t workspace_bytes) const;

  const ConvolutionKey& key_;
  bool suits_plans_;
  std::mutex mutex_;
  std::vector<Choice> choices_;
};

}  // namespace cudnn_shim::cudnn
