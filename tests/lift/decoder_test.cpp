// A decoder that stays in memory must say what a new one says.
#include "capability/lifting/decoder.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <thread>

#include "capability/lifting/resident_decoder.h"
#include "support/command.h"
#include "support/file_descriptor.h"
#include "support/text.h"
#include "support/unseen_child.h"
#include "symbols/own_files.h"
#include "tests/harness/child.h"
#include "tests/lift/gate.h"
#include "tests/lift/kernels.h"

namespace cudnn_shim::test::resident {
namespace {

std::string text_of(const Decoder& decoder, const std::string& code) {
  lift::Listing listing(86);
  listing.add_code(code);
  try {
    decode(decoder, listing);
  } catch (const lift::Refusal& refusal) {
    return concat(refusal.what(), ": ", refusal.place);
  }
  std::string text;
  for (size_t at = 0; at < code.size(); at += 16)
    text.append(listing.line_of(&code[at]).text) += '\n';
  return text;
}

// The host cannot stop before its helper has ended, so a stopped helper would hang the terminal.
TEST(UnseenHelper, IsNotStoppedByCtrlZ) {
  const Command command({"/bin/cp", "/proc/self/status", "/dev/fd/3"}, Environment());
  const FileDescriptor answer(run_unseen(command.argv(), command.envp(), 60).answer);
  std::string status(4096, '\0');
  ASSERT_GT(read(answer.get(), status.data(), status.size()), 0);
  EXPECT_THAT(status, HasSubstr("SigBlk:\t0000000000080000"));
}

using ResidentDecoder = LiftTest;

TEST_F(ResidentDecoder, AnswersManyTimesAsANewOneWouldAndThenEnds) {
  if (!can_run_unseen_apart()) GTEST_SKIP() << "it needs Linux 5.9";
  const CompiledKernels kernels({"cuda11", 86}, feature_kernels());
  lift::Listing all(86);
  kernels.module().add_code_to(all, kernels.module().kernels());
  const std::string codes[] = {all.input(), all.input().substr(1600, 160), std::string(16, -1)};
  std::vector<std::string> expected;
  for (const std::string& code : codes) expected.push_back(text_of({decoder_for_tests()}, code));
  ASSERT_GT(occurrences(expected[0], "\n"), 1000U);
  ASSERT_THAT(expected[2], HasSubstr("the decoder failed"));

  const std::string name = concat(resident_decoder::kStartOfName, getpid());
  std::vector<std::string> words = lift::decoder_arguments(86);
  words.insert(words.begin(), decoder_for_tests());
  words.push_back(name);
  const Command command(words, Environment({{"LD_PRELOAD", hook_file(kDecoderLibrary)}}));
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
  FileDescriptor pipe_ends[] = {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
  std::jthread watcher([&command] { run_unseen_apart(command.argv(), command.envp(), 60); });

  EXPECT_EQ(text_of({decoder_for_tests(), name}, codes[2]), expected[2]);
  for (const int i : {0, 1, 0}) EXPECT_EQ(text_of({"/nowhere", name}, codes[i]), expected[i]);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "the host sees a child";
  pipe_ends[1].close();
  char byte = 0;
  EXPECT_EQ(read(ends[0], &byte, 1), 0) << "the pipe is held open";

  watcher.join();
  EXPECT_EQ(text_of({decoder_for_tests(), name}, codes[1]), expected[1]);
}

}  // namespace
}  // namespace cudnn_shim::test::resident
