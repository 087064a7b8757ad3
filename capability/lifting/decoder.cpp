#include "capability/lifting/decoder.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "capability/lifting/resident_decoder.h"
#include "lift/instruction.h"
#include "lift/refusal.h"
#include "support/command.h"
#include "support/memory_file.h"
#include "support/text.h"

namespace cudnn_shim {
namespace {

using resident_decoder::most_seconds_for;

std::size_t most_bytes_for(const std::string& input) {
  return input.size() / lift::kInstructionBytes * 1024;
}

// It may have been started a moment ago.
bool connects(const FileDescriptor& connection, const std::string& name) {
  for (int tries = 0; tries < 50; ++tries) {
    if (resident_decoder::with_address(connect, connection.get(), name.c_str()))
      return resident_decoder::leads_to_own_user(connection.get());
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

// Nothing if anything goes wrong. A decoder of our own will then tell what.
std::optional<std::string> output_of_resident(const std::string& name, const std::string& input) {
  const FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{most_seconds_for(input.size()), 0};
  for (const int wait : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(connection.get(), SOL_SOCKET, wait, &patience, sizeof(patience));
  if (!connects(connection, name) ||
      send(connection.get(), input.data(), input.size(), MSG_NOSIGNAL) != std::ssize(input))
    return std::nullopt;
  shutdown(connection.get(), SHUT_WR);
  std::string output;
  std::array<char, 1U << 16U> buffer{};
  for (ssize_t count = 0; output.size() <= most_bytes_for(input) &&
                          (count = read(connection.get(), buffer.data(), buffer.size())) > 0;)
    output.append(buffer.data(), count);
  if (!output.ends_with(resident_decoder::kEndOfText)) return std::nullopt;
  output.pop_back();
  return output;
}

std::string output_of_child(const Path& decoder, const lift::Listing& listing) {
  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile complaints;
  lift::require(input.write(listing.input()), "a lack of memory for the decoder");
  std::vector<std::string> words = lift::decoder_arguments(listing.architecture());
  words.insert(words.begin(), decoder);
  words.emplace_back("/dev/stdin");
  // No variable of the user's can change what it prints.
  const Command command(words, Environment());
  const rlimit no_core{0, 0};
  const rlimit most_output{most_bytes_for(listing.input()), most_bytes_for(listing.input())};
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &most_output);
    alarm(most_seconds_for(listing.input().size()));
    dup2(input.descriptor(), STDIN_FILENO);
    dup2(output.descriptor(), STDOUT_FILENO);
    dup2(complaints.descriptor(), STDERR_FILENO);
    execve(command.argv()[0], command.argv(), command.envp());
    _exit(127);
  }
  int status = 0;
  lift::require(child > 0 && waitpid(child, &status, 0) == child, "the decoder cannot be started");
  if (status != 0) {
    const std::vector<std::string> said = split(complaints.read(), "\n");
    const std::string ending = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                   : concat("exit status ", WEXITSTATUS(status));
    throw lift::Refusal("the decoder failed", said.empty() ? ending : said.front());
  }
  return output.read();
}

}  // namespace

void decode(const Decoder& decoder, lift::Listing& listing) {
  std::optional<std::string> output;
  if (!decoder.resident.empty()) output = output_of_resident(decoder.resident, listing.input());
  listing.take_output(output ? std::move(*output) : output_of_child(decoder.program, listing));
}

}  // namespace cudnn_shim
