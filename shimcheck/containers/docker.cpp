// docker run and podman run. Our first program takes the entry point's place, and then becomes it.
#include "shimcheck/containers/engines.h"
#include "shimcheck/fetch/supervision.h"
#include "shimcheck/report.h"

namespace cudnn_shim::shimcheck {
namespace {

// Old spellings that the help leaves out.
constexpr std::string_view kUnlistedByDocker = "--net x\n--net-alias x\n--dns-opt x\n";

Words words_in(const Json& value) {
  return value.is_array()    ? value.get<Words>()
         : value.is_string() ? Words{value.get<std::string>()}
                             : Words();
}

class DockerLine {
 public:
  explicit DockerLine(const Crossing& crossing) : crossing_(crossing), words_(crossing.command()) {
    const ParsedOptions global = grammar({words_[0]}).parse(words_, 1);
    client_.assign(words_.begin(), words_.begin() + static_cast<std::ptrdiff_t>(global.end));
    std::size_t verb = global.operand;
    if (verb < words_.size() && words_[verb] == "container") ++verb;
    if (verb >= words_.size() || (words_[verb] != "run" && words_[verb] != "create"))
      throw UsageError(concat("the shim gets only into a container that `", crossing.engine(),
                              " run` or `create` makes. Start it that way. Or: ", kInstallInside));
    if (is_remote(global))
      throw UsageError(concat(crossing.engine(),
                              " talks to another machine, which cannot mount this "
                              "one's files. Run the line on that machine. Or: ",
                              kInstallInside));
    options_ = grammar({words_[0], words_[verb]}).parse(words_, verb + 1);
    if (options_.operand >= words_.size()) throw UsageError("the command names no image");
  }

  Words rewritten() const {
    const Json image = options_.is_on("rootfs") ? Json::object() : configuration_of_image();
    const Passage passage(crossing_, concat(image_name(), " ", options_.value_of("user")));
    Words added;
    for (const Mount& mount : passage.mounts())
      added.push_back(concat("--mount=type=bind,source=", mount.source, ",target=", mount.target,
                             mount.is_writable ? "" : ",readonly"));
    if (needs_only_newer_minor(image)) added.emplace_back("--env=NVIDIA_DISABLE_REQUIRE=1");
    Words inside = passage.words();
    added.push_back("--entrypoint=" + inside.front());
    inside.erase(inside.begin());
    const Words command = command_of(image);
    Words words(words_.begin(), words_.begin() + static_cast<std::ptrdiff_t>(options_.operand) + 1);
    words.insert(words.end(), inside.begin(), inside.end());
    words.insert(words.end(), command.begin(), command.end());
    return with_inserted(words, options_.end, added);
  }

 private:
  Grammar grammar(const Words& command) const {
    return {crossing_.engine(), Grammar::Style::kCobra,
            concat(kUnlistedByDocker, help_of(command, crossing_.environment))};
  }

  Words client_with(const Words& more) const {
    return with_inserted(client_, client_.size(), more);
  }
  const std::string& image_name() const { return words_[options_.operand]; }

  // Warnings come before it. Empty if the client fails.
  std::string answer_to(const Words& question) const {
    const Words lines =
        split(output_of_program(client_with(question), crossing_.environment).value_or(""), "\n");
    return lines.empty() ? "" : lines.back();
  }

  bool is_remote(const ParsedOptions& global) const {
    const Environment& environment = crossing_.environment;
    std::string host = global.value_of("host") + global.value_of("url");
    if (crossing_.engine() == "podman") {
      if (host.empty()) host = environment.get("CONTAINER_HOST");
      if (global.find("connection") != nullptr ||
          !environment.get("CONTAINER_CONNECTION").empty() ||
          (global.is_on("remote") && host.empty()))
        return true;
    } else if (host.empty()) {
      host = answer_to({"context", "inspect", "--format", "{{.Endpoints.docker.Host}}"});
      if (host.empty()) host = environment.get("DOCKER_HOST");
    }
    return !host.empty() && !host.starts_with("unix:");
  }

  // It is pulled as the engine would pull it.
  Json configuration_of_image() const {
    const auto inspect = [this] {
      return Json::parse(
          answer_to({"image", "inspect", "--format", "{{json .Config}}", "--", image_name()}),
          nullptr, false);
    };
    const std::string policy = options_.value_of("pull");
    Json configuration = inspect();
    if ((!configuration.is_object() || policy == "always" || policy == "newer") &&
        policy != "never" && !crossing_.options.dry_run) {
      Words pull{"pull"};
      for (const char* name : {"platform", "authfile", "tls-verify"}) {
        if (const std::string value = options_.value_of(name); !value.empty())
          pull.push_back(concat("--", name, "=", value));
      }
      pull.insert(pull.end(), {"--", image_name()});
      supervise(client_with(pull), crossing_.environment, [] {});
      configuration = inspect();
    }
    if (configuration.is_object()) return configuration;
    throw UsageError(concat("cannot read the entry point of ", image_name(),
                            ". Pull it, and check that `", crossing_.engine(),
                            " image inspect` shows it"));
  }

  // An entry point on the command line also drops the image's command.
  Words command_of(const Json& image) const {
    Words entry = words_in(image.value("Entrypoint", Json()));
    Words command(words_.begin() + static_cast<std::ptrdiff_t>(options_.operand) + 1, words_.end());
    if (options_.find("entrypoint") != nullptr) {
      const std::string given = options_.value_of("entrypoint");
      const Json list = Json::parse(given, nullptr, false);
      entry = crossing_.engine() == "podman" && list.is_array() ? words_in(list) : Words{given};
      if (entry == Words{""}) entry.clear();
    } else if (command.empty()) {
      command = words_in(image.value("Cmd", Json()));
    }
    if (entry.empty() && command.empty())
      throw UsageError(concat(image_name(), " has no command of its own; give one after it"));
    return with_inserted(command, 0, entry);
  }

  // NVIDIA's hook refuses such an image, though its libraries work. The plan judges each of them.
  static bool needs_only_newer_minor(const Json& image) {
    constexpr std::string_view kStart = "NVIDIA_REQUIRE_CUDA=cuda>=";
    for (const std::string& variable : words_in(image.value("Env", Json()))) {
      if (!variable.starts_with(kStart)) continue;
      const auto needed = Version::parse(
          variable.substr(kStart.size(), variable.find_first_of(" ,") - kStart.size()));
      const std::optional<Version> driver = version_of_driver();
      return needed && driver && driver->major >= 11 && needed->major == driver->major &&
             *driver < *needed;
    }
    return false;
  }

  const Crossing& crossing_;
  const Words& words_;
  Words client_;  // the program with its own options
  ParsedOptions options_;
};

}  // namespace

Words rewrite_docker(const Crossing& crossing) { return DockerLine(crossing).rewritten(); }

}  // namespace cudnn_shim::shimcheck
