#include "capability/lifting/decoder.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "lift/instruction.h"
#include "lift/refusal.h"
#include "support/command.h"
#include "support/memory_file.h"
#include "support/text.h"

namespace cudnn_shim {
namespace {

// It needs a third of a second to start, and a fiftieth of a millisecond for a word.
constexpr unsigned kSecondsToStart = 60;
constexpr unsigned kWordsPerSecond = 1000;
constexpr unsigned kMostBytesPerWord = 1024;

}  // namespace

void decode(const Path& decoder, lift::Listing& listing) {
  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile complaints;
  lift::require(input.write(listing.input()), "a lack of memory for the decoder");
  std::vector<std::string> words = listing.decoder_arguments();
  words.insert(words.begin(), decoder);
  words.emplace_back("/dev/stdin");
  // No variable of the user's can change what it prints.
  const Command command(words, Environment());
  const std::uint64_t count = listing.input().size() / lift::kInstructionBytes;
  const rlimit no_core{0, 0};
  const rlimit most_output{count * kMostBytesPerWord, count * kMostBytesPerWord};
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &most_output);
    alarm(kSecondsToStart + count / kWordsPerSecond);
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
  listing.take_output(output.read());
}

}  // namespace cudnn_shim
