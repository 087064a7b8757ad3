// The ways in which one convolution may be run without loss: graph plans, the older algorithms,
// and our own kernels.
#pragma once

#include "shim/cudnn/backend/speed/graph.h"
#include "shim/cudnn/backend/speed/own_method.h"
#include "shim/gpu/scratch.h"
#include "support/settings.h"

namespace cudnn_shim::cudnn {

// How a call's result is made up. Plans serve only the first two, in which alpha is 1.
enum class Blend : int { kReplace, kAdd, kAnyFactors, kBias, kBiasAndRelu };

// What a call adds to the key of its queries.
struct Demands {
  int alignment;
  Blend blend;
  int must_be_deterministic;
  size_t workspace_bytes;
  uint64_t context;
  // Shims with different settings files can share a process, and with it their choices.
  KernelSetting kernels;

  bool operator==(const Demands&) const = default;
};

struct Method {
  // How to find it again: an algorithm's number, or a place in the list of one heuristic.
  struct Name {
    static constexpr int kOlderAlgorithm = -1;
    int heuristic = kOlderAlgorithm;
    int index = 0;
    int engine = 0;

    bool operator==(const Name&) const = default;
  };

  Name name;
  size_t workspace_bytes = 0;
  // An older algorithm has neither.
  std::shared_ptr<graph::Plan> plan = nullptr;
  std::shared_ptr<const kernels::Kernels> own = nullptr;

  // Nothing if they cannot be compiled.
  static std::optional<Method> of_own(const kernels::Plan& plan);

  // Takes the workspace from the pool unless the operands have room. Nothing if memory is short.
  std::optional<Status> run(const Convolution& convolution, const ConvolutionKey& key,
                            Operands operands, const ScratchPool* pool = nullptr) const;
};

// Whether graph plans are used for these tensors and this backend at all.
bool suits_plans(const ConvolutionKey& key);

// Only methods that are as precise as the convolution's math asks, and that meet the demands.
class Methods {
 public:
  Methods(const Convolution& convolution, const ConvolutionKey& key, const Demands& demands);

  // Best first, by the backend's heuristics.
  std::vector<Method> plans(int heuristic, size_t most);
  std::vector<Method> older_algorithms() const;
  std::optional<Method> find(const Method::Name& name);

 private:
  const std::vector<graph::Offer>& offers(int heuristic);
  bool is_allowed(const graph::Offer& offer) const;
  std::optional<Method> plan(int heuristic, size_t index);
  std::optional<Method> older_algorithm(ConvolutionAlgo algo) const;

  const Convolution& convolution_;
  const ConvolutionKey& key_;
  Demands demands_;
  std::optional<graph::Operation> operation_;
  std::array<std::optional<std::vector<graph::Offer>>, 3> offers_;
};

}  // namespace cudnn_shim::cudnn
