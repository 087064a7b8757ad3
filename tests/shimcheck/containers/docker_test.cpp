// The real Docker client, against a daemon that only notes what it is asked to create.
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>

#include "support/file_descriptor.h"
#include "support/text.h"
#include "tests/shimcheck/containers/lines.h"

namespace cudnn_shim::test {
namespace {

using nlohmann::json;

class MockDaemon {
 public:
  explicit MockDaemon(Path folder) : folder_(std::move(folder)) {
    const FileDescriptor listener(socket(AF_UNIX, SOCK_STREAM, 0));
    sockaddr_un address{AF_UNIX, {}};
    (folder_ / "socket").native().copy(address.sun_path, sizeof(address.sun_path) - 1);
    EXPECT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
    listen(listener.get(), 8);
    child_ = fork();
    while (child_ == 0) {
      alarm(120);
      serve(FileDescriptor(accept(listener.get(), nullptr, nullptr)).get());
    }
  }
  MockDaemon(const MockDaemon&) = delete;
  MockDaemon& operator=(const MockDaemon&) = delete;
  ~MockDaemon() { kill(child_, SIGKILL), waitpid(child_, nullptr, 0); }

 private:
  void serve(int client) const {
    std::string request;
    const auto read_more = [&] {
      std::array<char, 4096> piece{};
      const ssize_t size = read(client, piece.data(), piece.size());
      request.append(piece.data(), std::max<ssize_t>(size, 0));
      return size > 0;
    };
    const auto body = [&request] { return request.substr(request.find("\r\n\r\n") + 4); };
    while (request.find("\r\n\r\n") == std::string::npos && read_more()) {
    }
    const bool creates = request.find("/containers/create") != std::string::npos;
    while (creates && !json::accept(body()) && read_more()) {
    }
    if (creates) write_file(folder_ / "created", body());
    const std::string answer = creates                       ? R"({"Id": "0"})"
                               : request.starts_with("HEAD") ? ""
                                                             : read_file(folder_ / "image");
    dprintf(client,
            "HTTP/1.1 200 OK\r\nApi-Version: 1.44\r\nConnection: close\r\nContent-Type: "
            "application/json\r\nContent-Length: %zu\r\n\r\n%s",
            answer.size(), answer.c_str());
  }

  Path folder_;
  pid_t child_;
};

class RealDocker : public testing::Test {
 protected:
  void SetUp() override {
    if (run_program({"docker", "--version"}).status != 0) GTEST_SKIP() << "needs the Docker client";
  }

  void set_image(const json& configuration) const {
    write_file(scratch_.path() / "image",
               json{{"Id", "sha256:0"}, {"Config", configuration}}.dump());
  }

  json created_by(const Words& command) const {
    const Outcome outcome = run_program(command, variables_);
    EXPECT_EQ(outcome.out + outcome.err, "0\n");
    return json::parse(read_file(scratch_.path() / "created"));
  }

  ScratchFolder scratch_;
  MockDaemon daemon_{scratch_.path()};
  Words run_{shimcheck_program(), "run", "--"};
  Variables variables_{{"DOCKER_HOST", concat("unix://", scratch_.path() / "socket")},
                       {"DOCKER_CONFIG", scratch_.path()},
                       {"LD_LIBRARY_PATH", fake_driver_folder()},
                       {"XDG_DATA_HOME", scratch_.make("a, \"b\":c/cudnn-shim").parent_path()},
                       {"XDG_CACHE_HOME", scratch_.path()}};
};

Words words_or_none(const json& list) { return list.is_array() ? list.get<Words>() : Words(); }

TEST_F(RealDocker, IsAskedForTheSameContainerWithOurStartInFront) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    LineMaker maker(seed);
    const Words own_entry = maker.some_of({{"e@"}});
    const Words own_command = Words{"c"} + maker.some_of({{"@"}});
    set_image({{"Entrypoint", own_entry}, {"Cmd", own_command}});
    const Words line = Words{"docker"} + maker.some_of({{"-l", "error"}}) +
                       maker.one_of<Words>({{"create"}, {"container", "create"}}) +
                       maker.some_of({{"--rm"},
                                      {"-it"},
                                      {"-ie", "A=@"},
                                      {"-eB=@"},
                                      {"--env=C=@"},
                                      {"--label", "l@"},
                                      {"-u", "@"},
                                      {"--gpus", "all"},
                                      {"--init=false"},
                                      {"--net", "host"},
                                      {"-w=/@"}}) +
                       maker.one_of<Words>({{}, {}, {"--entrypoint", "x y"}}) +
                       maker.one_of<Words>({{"old"}, {"--", "old"}}) +
                       maker.some_of({{"@"}, {"--rm"}});
    SCOPED_TRACE(testing::PrintToString(line));
    json typed = created_by(line);
    json ours = created_by(run_ + line);

    const bool has_entry = !typed["Entrypoint"].is_null();
    const Words given = words_or_none(typed["Cmd"]);
    const Words expected = (has_entry ? words_or_none(typed["Entrypoint"]) : own_entry) +
                           (has_entry || !given.empty() ? given : own_command);
    EXPECT_EQ(words_or_none(ours["Entrypoint"]) + words_or_none(ours["Cmd"]),
              (Words{"/.shimcheck/lib/cudnn-shim/enter", "/.shimcheck/bin/shimcheck", "run",
                     "--mounted=/.shimcheck", "--"} +
               expected));
    for (const json& mount : ours["HostConfig"]["Mounts"]) {
      EXPECT_TRUE(std::filesystem::exists(mount["Source"].get<std::string>())) << mount;
      EXPECT_EQ(mount.value("ReadOnly", false), mount["Target"] != "/.shimcheck/cache");
    }
    EXPECT_GE(ours["HostConfig"]["Mounts"].size(), 4U);
    for (json* each : {&typed, &ours})
      each->erase("Entrypoint"), each->erase("Cmd"), (*each)["HostConfig"].erase("Mounts");
    EXPECT_EQ(ours, typed);
  }
}

TEST_F(RealDocker, LiftsAnImagesDemandOnlyWithinTheDriversMajorVersion) {
  set_image({{"Cmd", {"a"}}, {"Env", {"NVIDIA_REQUIRE_CUDA=cuda>=12.6 brand=tesla,driver>=470"}}});
  for (const auto& [driver, is_lifted] :
       {std::pair("12020", true), {"11080", false}, {"12060", false}}) {
    variables_["FAKE_CUDA_VERSION"] = driver;
    EXPECT_EQ(created_by(run_ + Words{"docker", "create", "old"})["Env"].is_array(), is_lifted)
        << driver;
  }
}

TEST_F(RealDocker, IsRefusedWhereNothingCanBeMounted) {
  const auto refusal = [this](const Words& line) {
    return run_program(run_ + Words{"docker"} + line, variables_).err;
  };
  EXPECT_THAT(refusal({"exec", "a", "b"}), HasSubstr("only into a container that `docker run`"));
  EXPECT_THAT(refusal({"run", "--new", "a", "old"}), HasSubstr("option --new takes a value"));
  // Neither is ever connected to.
  EXPECT_THAT(refusal({"-H", "ssh://host.invalid", "run", "old"}),
              HasSubstr("talks to another machine"));
  variables_["DOCKER_HOST"] = "tcp://host.invalid:2375";
  EXPECT_THAT(refusal({"run", "old"}), HasSubstr("talks to another machine"));
}

}  // namespace
}  // namespace cudnn_shim::test
