#include "shimcheck/compilers/nvcc_line.h"

#include <algorithm>

#include "shimcheck/compilers/call.h"
#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kListMarks = ",[]\"\\ ";

// What follows these is for another program, and may look like an option of nvcc's.
bool is_passed_on(const std::string& word) {
  return (word.starts_with("-X") || word.ends_with("-options")) &&
         word.find('=') == std::string::npos;
}

bool is_plain_target(const std::string& name) {
  return number_in_target(name) != 0 && std::isdigit(static_cast<unsigned char>(name.back())) != 0;
}

// Nothing if one of the names is special.
std::optional<CodeRequest> request_for(const std::string& architecture, const Words& codes) {
  if (!is_plain_target(architecture) || !std::ranges::all_of(codes, is_plain_target))
    return std::nullopt;
  CodeRequest request{number_in_target(architecture), {}, codes.empty()};
  if (codes.empty() && architecture.starts_with("sm_"))
    request.machine_code.insert(request.architecture);
  for (const std::string& code : codes) {
    if (code.starts_with("sm_")) request.machine_code.insert(number_in_target(code));
    request.keeps_ptx = request.keeps_ptx || code.starts_with("compute_");
  }
  return request;
}

std::optional<CodeRequest> parse_gencode(const std::string& value) {
  std::string architecture;
  Words codes;
  bool is_in_codes = false;
  for (const std::string& piece : split(value, concat(kListMarks, "="))) {
    if (piece == "arch" || piece == "code") {
      is_in_codes = piece == "code";
    } else if (is_in_codes) {
      codes.push_back(piece);
    } else {
      architecture = piece;
    }
  }
  return codes.empty() ? std::nullopt : request_for(architecture, codes);
}

bool is_one_of(const std::string& word, std::string_view list) {
  return std::ranges::count(split(list, " "), word) != 0;
}

bool asks_for_cubin(const std::string& word) { return is_one_of(word, "-cubin --cubin"); }

bool is_source(const std::string& word) { return !word.starts_with('-') && word.ends_with(".cu"); }

}  // namespace

bool CodeRequest::runs_on(Version capability) const {
  return (keeps_ptx && target_of(architecture) <= capability) ||
         std::ranges::any_of(machine_code, [capability](int number) {
           return DeviceImage{DeviceImage::Kind::kMachineCode, target_of(number)}.runs_on(
               capability);
         });
}

std::string CodeRequest::option() const {
  Words codes;
  for (const int number : machine_code) codes.push_back(concat("sm_", number));
  if (keeps_ptx) codes.push_back(concat("compute_", architecture));
  return concat("-gencode=arch=compute_", architecture,
                ",code=", codes.size() == 1 ? codes[0] : concat("[", join(codes, ","), "]"));
}

NvccLine::NvccLine(const Words& words, const std::vector<int>& natives) {
  std::string architecture;
  Words codes;
  for (std::size_t i = 0, count = 1; i < words.size(); i += count) {
    const auto arch = value_of_option(words, i, {"-arch", "--gpu-architecture"});
    const auto code = value_of_option(words, i, {"-code", "--gpu-code"});
    const auto gencode = value_of_option(words, i, {"-gencode", "--generate-code"});
    const auto request = gencode ? parse_gencode(gencode->text) : std::nullopt;
    const auto& value = arch ? arch : code ? code : gencode;
    count = value ? value->word_count : is_passed_on(words[i]) && i + 1 < words.size() ? 2 : 1;
    if (arch) architecture = arch->text;
    if (code) std::ranges::copy(split(code->text, kListMarks), std::back_inserter(codes));
    if (request) requests.push_back(*request);
    if (arch || code || request) continue;
    has_special_requests = has_special_requests || gencode;
    if (asks_for_cubin(words[i])) output = Output::kCubin;
    if (is_one_of(words[i], "-ptx --ptx")) output = Output::kPtx;
    std::copy_n(&words[i], count, std::back_inserter(rest));
  }
  is_native = architecture == "native" && !natives.empty();
  if (is_native) {
    for (const int number : natives) requests.push_back({number, {number}, false});
  } else if (const auto request = request_for(architecture, codes)) {
    requests.push_back(*request);
  } else if (!architecture.empty() || !codes.empty()) {
    has_special_requests = true;
  }
}

Words NvccLine::with(const std::vector<CodeRequest>& others, bool as_fat_binary) const {
  Words words = rest;
  bool names_output = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    names_output = names_output || value_of_option(words, i, {"-o", "--output-file"});
    if (as_fat_binary && asks_for_cubin(words[i])) words[i] = "--fatbin";
  }
  if (const auto source = std::ranges::find_if(rest, is_source);
      as_fat_binary && !names_output && source != rest.end())
    words.insert(words.end(), {"-o", Path(*source).filename().replace_extension(".cubin")});
  for (const CodeRequest& request : others) words.push_back(request.option());
  return words;
}

Words NvccLine::for_ptx(int architecture, const std::string& folder) const {
  constexpr std::string_view kOtherWork =
      "-c --compile -cubin --cubin -fatbin --fatbin -ptx --ptx -cuda --cuda -link --link -lib "
      "--lib "
      "-dlink --device-link -dw --device-w -run --run -keep --keep -save-temps --save-temps -MD "
      "-MMD "
      "-MP --generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile "
      "-lineinfo --generate-line-info";
  Words words;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    const std::string& word = rest[i];
    const Path extension = word.starts_with('-') ? "" : Path(word).extension();
    if (is_passed_on(word) && i + 1 < rest.size()) {
      words.insert(words.end(), {word, rest[++i]});
    } else if (const auto value =
                   value_of_option(rest, i,
                                   {"-o", "--output-file", "-odir", "--output-directory", "-MF",
                                    "--dependency-output", "-MT", "--dependency-target-name"})) {
      i += value->word_count - 1;
    } else if (is_one_of(word, "-dc --device-c")) {
      words.emplace_back("-rdc=true");
    } else if (!is_one_of(word, kOtherWork) && !is_one_of(extension, ".o .a .so")) {
      words.push_back(word);
    }
  }
  words.insert(words.end(),
               {"-ptx", "-odir", folder, CodeRequest{architecture, {}, true}.option()});
  return words;
}

}  // namespace cudnn_shim::shimcheck
