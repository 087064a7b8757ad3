#include "lift/listing.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "lift/instruction.h"
#include "lift/refusal.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr const char* kUnrecognized = "the decoder's output is not recognized";
// The releases on PyPI start here. The encodings of sm_70 are a subset.
constexpr int kOldestDecoded = 75;

// These start every input. A release that words them otherwise may word anything otherwise.
constexpr struct {
  std::uint64_t bits[2];
  std::string_view text;
} kSamples[] = {
    {{0x0000000000000947, 0x000fea0003800000}, "@P0 BRA 0x10"},
    {{0x00000a00ff017624, 0x000fc400078e00ff}, "IMAD.MOV.U32 R1, RZ, RZ, c[0x0][0x28]"},
    {{0x0000000000027919, 0x000e220000002100}, "S2R R2, SR_TID.X"},
    {{0x0000580002027625, 0x001fd000078e0003}, "IMAD.WIDE.U32 R2, R2, R3, c[0x0][0x160]"},
    {{0x0000000106007812, 0x004fc800078ec0ff}, "LOP3.LUT R0, R6, 0x1, RZ, 0xc0, !PT"},
    {{0x000000010000780c, 0x000fd80003f05070}, "ISETP.NE.U32.AND P0, PT, R0, 0x1, PT"},
    {{0x00001fff06077589, 0x000e2200000e0000}, "SHFL.IDX PT, R7, R6, RZ, 0x1f"},
};

// It is a hint to the register cache.
void erase_reuse_flags(std::string& text) {
  constexpr std::string_view kFlag = ".reuse";
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find(kFlag, at), text.size());
    std::memmove(&text[kept], &text[at], end - at);
    kept += end - at;
    at = end + kFlag.size();
  }
  text.resize(kept);
}

// "/*0010*/ S2R R2, SR_TID.X ;"
std::string_view text_in(std::string_view line, std::size_t expected_address) {
  require(line.starts_with("/*") && line.ends_with(';'), kUnrecognized);
  std::size_t address = 0;
  const char* end = std::from_chars(line.data() + 2, line.data() + line.size(), address, 16).ptr;
  line.remove_prefix(end - line.data());
  require(address == expected_address && line.starts_with("*/"), kUnrecognized);
  return trim(line.substr(2, std::min(line.find("(*"), line.size() - 1) - 2));
}

}  // namespace

Listing::Listing(int architecture) : architecture_(architecture) {
  if (architecture < kOldestSource || architecture > kNewestSource)
    throw Refusal(concat("machine code for sm_", architecture));
  for (const auto& sample : kSamples)
    add_code({reinterpret_cast<const char*>(sample.bits), kInstructionBytes});
}

Listing::Key Listing::key_of(const char* word) {
  // The bits from 105 on only schedule.
  constexpr std::uint64_t kMeaningfulUpperBits = (std::uint64_t{1} << 41U) - 1;
  std::uint64_t halves[2];
  std::memcpy(halves, word, sizeof(halves));
  return {halves[0], halves[1] & kMeaningfulUpperBits};
}

std::size_t Listing::KeyHash::operator()(const Key& key) const {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&key), sizeof(key)});
}

void Listing::add_code(std::string_view code) {
  for (; code.size() >= kInstructionBytes; code.remove_prefix(kInstructionBytes)) {
    if (indices_.try_emplace(key_of(code.data()), indices_.size()).second)
      input_.append(code.data(), kInstructionBytes);
  }
}

std::vector<std::string> decoder_arguments(int architecture) {
  return {"-b", concat("SM", std::max(architecture, kOldestDecoded)), "-ndf", "-raw"};
}

void Listing::take_output(std::string output) {
  output_ = std::move(output);
  erase_reuse_flags(output_);
  texts_.clear();
  for (std::string_view rest = output_; !rest.empty();) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
    if (const std::string_view line = trim(rest.substr(0, end)); !line.empty())
      texts_.push_back(text_in(line, texts_.size() * kInstructionBytes));
    rest.remove_prefix(end);
  }
  require(texts_.size() == indices_.size(), kUnrecognized);
  for (std::size_t i = 0; i < std::size(kSamples); ++i)
    require(texts_[i] == kSamples[i].text, kUnrecognized);
}

Listing::Line Listing::line_of(const char* word) const {
  const std::uint32_t index = indices_.at(key_of(word));
  return {texts_.at(index), index * kInstructionBytes};
}

}  // namespace cudnn_shim::lift
