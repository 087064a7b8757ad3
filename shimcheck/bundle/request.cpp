#include "shimcheck/bundle/request.h"

#include "support/text.h"
#include "support/values.h"

namespace cudnn_shim::shimcheck {
namespace {

namespace fs = std::filesystem;

bool names_backend(const std::string& variable) { return variable.ends_with("_BACKEND"); }

bool lists_folders(const std::string& variable) {
  return variable == kSearchVariable || variable == kTrustVariable;
}

bool leads_to_backends(const std::string& variable) {
  return lists_folders(variable) || names_backend(variable);
}

// Each user has a home of their own.
bool starts_at_home(const Path& path) { return *path.begin() == "~"; }

// A folder that is called 9.10 must not be read as a version.
std::string relative_spelling(const Path& relative) {
  return Version::parse(relative.string()) ? "." / relative : relative;
}

// A place inside the application moves with it.
std::string portable(const Path& root, const Path& path) {
  if (starts_at_home(path)) return path;
  std::error_code error;
  const Path whole = fs::absolute(path, error);
  const Path relative = fs::weakly_canonical(whole, error).lexically_relative(root);
  return relative.empty() || *relative.begin() == ".." ? whole.string()
                                                       : relative_spelling(relative);
}

std::string stored_flag(const Path& root, const std::string& variable, const std::string& value,
                        bool with_backends) {
  return with_paths(variable, value, [&](const Path& path) -> std::string {
    const Path stored = portable(root, path);
    const bool is_outside = stored.is_absolute() || starts_at_home(stored);
    // It only tells what to copy in.
    if (with_backends && is_outside && leads_to_backends(variable))
      return names_backend(variable) ? backends_folder() : Path();
    return stored;
  });
}

Environment::Variables changes_for(const Path& root, const Invocation& invocation,
                                   const BundleOptions& options, const Manifest& asked) {
  Environment::Variables changes;
  // A backend that was named for one machine says nothing about another.
  if (!options.imagined.gpus.empty() || !options.imagined.driver.empty() ||
      invocation.flags.contains(kSearchVariable)) {
    for (const auto& [variable, value] : asked.settings) {
      if (names_backend(variable) && value == backends_folder()) changes[variable] = "";
    }
  }
  for (const auto& [variable, given] : invocation.flags) {
    // A version gets its usual spelling, by which it is told from a path.
    const std::string plain = invocation.settings.standalone_value(variable, given);
    const bool has_path = plain.starts_with('/');
    changes[variable] =
        has_path ? stored_flag(root, variable, unquoted(given), asked.with_backends) : plain;
  }
  return changes;
}

Environment environment_for(const Path& root, Environment environment, const Manifest& asked) {
  for (const auto& [variable, value] : asked.settings) {
    if (!leads_to_backends(variable)) continue;
    const std::string present = with_paths(variable, value, [&root](const Path& path) {
      std::error_code error;
      return starts_at_home(path) ? path : fs::exists(root / path, error) ? root / path : Path();
    });
    const std::string ours = environment.get(variable);
    if (lists_folders(variable)) {
      environment.set(variable, concat(ours, ":", present));
    } else if (ours.empty()) {
      environment.set(variable, present);
    }
  }
  return environment;
}

}  // namespace

Request request_for(const Path& root, const Invocation& invocation, const BundleOptions& options,
                    std::optional<Manifest> earlier) {
  Manifest asked = earlier.value_or(Manifest());
  asked.folders.clear();
  asked.files.clear();
  asked.release = PROJECT_VERSION;
  asked.with_backends = asked.with_backends || options.with_backends;
  if (options.keep_path || !asked.kept_path.empty()) asked.kept_path = root;
  if (!options.programs.empty()) asked.programs = options.programs;
  for (std::string& program : asked.programs) {
    if (Path(program).is_relative()) continue;
    program = Path(portable(root, Path(program).parent_path())) / Path(program).filename();
  }
  if (!options.generations.empty()) asked.generations = options.generations;

  for (auto& [variable, value] : asked.settings) {
    value = with_paths(variable, value, [&root](const Path& path) {
      return path.is_absolute() ? portable(root, path) : path.string();
    });
  }
  bool renews_backends =
      options.with_backends || !options.imagined.gpus.empty() || !options.imagined.driver.empty();
  Environment::Variables changes = changes_for(root, invocation, options, asked);
  for (const auto& [variable, value] : changes) {
    asked.settings[variable] = value;
    if (value.empty()) asked.settings.erase(variable);
    renews_backends = renews_backends || leads_to_backends(variable);
  }
  Environment environment = environment_for(root, invocation.environment, asked);
  return {std::move(asked), std::move(earlier), std::move(changes), renews_backends,
          std::move(environment)};
}

std::string with_paths(const std::string& variable, const std::string& value,
                       const std::function<std::string(const Path&)>& change) {
  const bool is_list = lists_folders(variable);
  const bool is_path = variable == "CUDNN_SHIM_LOG_FILE" ||
                       (names_backend(variable) && !Version::parse(trim(value)));
  if (!is_list && !is_path) return value;
  std::vector<std::string> paths = split(value, is_list ? ":" : "");
  for (std::string& path : paths) path = change(path);
  std::erase(paths, "");
  return join(paths, ":");
}

std::string rebased(const std::string& variable, const std::string& value, const Path& from,
                    const Path& to) {
  return with_paths(variable, value, [&](const Path& path) {
    if (path.is_absolute() || starts_at_home(path)) return path.string();
    return relative_spelling((from / path).lexically_normal().lexically_relative(to));
  });
}

}  // namespace cudnn_shim::shimcheck
