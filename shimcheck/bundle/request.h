// What a bundle is asked to be: the command's flags, laid over what was asked before.
#pragma once

#include <functional>
#include <optional>

#include "shimcheck/bundle/manifest.h"
#include "shimcheck/commands.h"

namespace cudnn_shim::shimcheck {

inline constexpr const char* kSearchVariable = "CUDNN_SHIM_SEARCH";
inline constexpr const char* kTrustVariable = "CUDNN_SHIM_TRUST";

struct Request {
  Manifest asked;  // with no files yet
  std::optional<Manifest> earlier;
  // The settings that this very command changes, as the manifest has them. An empty one is removed.
  Environment::Variables changes;
  // Whether carried backends give way to those that fit the machine which the command is about.
  bool renews_backends = false;
  // Ours, with what the bundle's settings say about backends where it is silent.
  Environment environment;
};

Request request_for(const Path& root, const Invocation& invocation, const BundleOptions& options,
                    std::optional<Manifest> earlier);

// The setting's value with each path in it changed. An empty result leaves that path out.
std::string with_paths(const std::string& variable, const std::string& value,
                       const std::function<std::string(const Path&)>& change);

// The same value for a reader whose relative paths start at `to` instead of `from`.
std::string rebased(const std::string& variable, const std::string& value, const Path& from,
                    const Path& to);

}  // namespace cudnn_shim::shimcheck
