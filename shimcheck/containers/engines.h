// The commands that start a program where our variables and files would not reach it.
#pragma once

#include "shimcheck/containers/passage.h"

namespace cudnn_shim::shimcheck {

// The command with `shimcheck run` put in on the far side. Nothing if it is to be started like any
// other program. All of these throw UsageError for a form that cannot be rewritten safely.
std::optional<Words> rewritten_for_engine(const Crossing& crossing);

Words rewrite_docker(const Crossing& crossing);  // and podman
Words rewrite_apptainer(const Crossing& crossing);
Words rewrite_enroot(const Crossing& crossing);
Words rewrite_bubblewrap(const Crossing& crossing);
std::optional<Words> rewrite_srun(const Crossing& crossing);
std::optional<Words> rewrite_mpirun(const Crossing& crossing);

// srun's containers are Enroot's too.
Passage passage_into_enroot(const Crossing& crossing, const std::string& container);

// For a container that we cannot mount anything into.
inline constexpr const char* kInstallInside =
    "Install cudnn-shim in the image, and put `shimcheck run --` before its command there";

}  // namespace cudnn_shim::shimcheck
