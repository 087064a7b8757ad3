#include "shimcheck/containers/engines.h"

#include "shimcheck/child.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {

std::optional<Words> rewritten_for_engine(const Crossing& crossing) {
  const WaitableChildren waitable;
  const std::string engine = crossing.engine();
  if (engine == "docker" || engine == "nvidia-docker" || engine == "podman")
    return rewrite_docker(crossing);
  if (engine == "apptainer" || engine == "singularity") return rewrite_apptainer(crossing);
  if (engine == "enroot") return rewrite_enroot(crossing);
  if (engine == "bwrap") return rewrite_bubblewrap(crossing);
  if (engine == "srun") return rewrite_srun(crossing);
  if (engine.starts_with("mpirun") || engine.starts_with("mpiexec"))
    return rewrite_mpirun(crossing);
  if (engine == "docker-compose" || engine == "podman-compose" || engine == "podman-remote" ||
      engine == "nerdctl" || engine == "kubectl")
    throw UsageError(concat("the shim cannot be passed through ", engine, ". ", kInstallInside));
  return std::nullopt;
}

}  // namespace cudnn_shim::shimcheck
