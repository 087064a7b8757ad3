#include "capability/lifting/decoder.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "capability/search/places.h"
#include "lift/instruction.h"
#include "lift/refusal.h"
#include "support/command.h"
#include "support/text.h"
#include "support/trust.h"

namespace cudnn_shim {
namespace {

// It needs a third of a second to start, and a fiftieth of a millisecond for a word.
constexpr unsigned kSecondsToStart = 60;
constexpr unsigned kWordsPerSecond = 1000;
constexpr unsigned kMostBytesPerWord = 1024;

// It has no name, so nothing is left behind however we end.
class NamelessFile {
 public:
  NamelessFile() {
    lift::require(file_ != nullptr, "no temporary file can be made for the decoder");
  }

  int descriptor() const { return fileno(file_.get()); }
  void write(const std::string& bytes) const {
    lift::require(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size() &&
                      std::fflush(file_.get()) == 0,
                  "the disk for temporary files is full");
  }
  std::string read() const {
    std::string bytes(lseek(descriptor(), 0, SEEK_END), '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

bool is_program(const Path& file) {
  std::error_code error;
  return std::filesystem::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

Path decoder_below(const Path& folder) {
  std::vector<Path> places{folder};
  for (const std::string& name : names_in(folder / "nvidia"))
    places.push_back(folder / "nvidia" / name);
  for (const Path& place : places) {
    if (is_program(place / "bin" / kDecoder)) return place / "bin" / kDecoder;
  }
  return {};
}

Path find_decoder(const Environment& environment) {
  std::vector<Path> found;
  const Path fetched = fetched_folder(environment);
  for (const std::string& name : names_in(fetched)) {
    if (!name.starts_with('.')) found.push_back(decoder_below(fetched / name));
  }
  for (const std::string& folder : split(environment.get("PATH"), ":"))
    found.push_back(Path(folder) / kDecoder);
  for (const std::string& toolkit : {environment.get("CUDA_HOME"), std::string("/usr/local/cuda")})
    found.push_back(decoder_below(toolkit));
  const Trust trust({});
  for (const Path& file : found) {
    if (file.is_absolute() && is_program(file) && trust.objection(file).empty()) return file;
  }
  return {};
}

void decode(const Path& decoder, lift::Listing& listing) {
  const NamelessFile input;
  const NamelessFile output;
  const NamelessFile complaints;
  input.write(listing.input());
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
