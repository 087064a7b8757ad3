#include "shim/cudnn/upgrade/host_release.h"

#include <algorithm>

#include "capability/elf/elf_file.h"
#include "capability/search/process.h"
#include "shim/cudnn/hub/hub.h"
#include "support/log.h"
#include "support/once.h"
#include "support/postponed_cancellation.h"

namespace cudnn_shim::cudnn {
namespace {

// The releases of generation 7 that a host may have been built for. `end` is not among them.
struct PossibleReleases {
  Version first;
  Version end;
};

// Each toolkit had builds of only some releases.
constexpr std::pair<Version, PossibleReleases> kReleasesByToolkit[] = {
    {{8, 0}, {{7, 0}, {7, 3}}}, {{9, 0}, {{7, 0}, {8}}},  {{9, 1}, {{7, 0}, {7, 2}}},
    {{9, 2}, {{7, 1}, {8}}},    {{10, 0}, {{7, 3}, {8}}}, {{10, 1}, {{7, 5}, {8}}},
    {{10, 2}, {{7, 6}, {8}}},
};

// Up to CUDA 10.0 every library is named after its toolkit, which helps where the runtime is
// static.
std::optional<Version> toolkit_of(const Path& file) {
  const auto name = parse_library_name(file.filename().string());
  if (!name || !name->generation.is_known() || name->library().is_released_apart)
    return std::nullopt;
  const std::string toolkit = name->generation.name();
  return toolkit.find('.') != std::string::npos ? Version::parse(toolkit) : std::nullopt;
}

// Nothing if no release is known and no library of those toolkits is loaded.
std::optional<PossibleReleases> possible_releases(const Program& host) {
  const auto& given = settings().report_version;
  const auto known =
      given && given->major == kHostGeneration ? given : session().displaced_version();
  if (known) return {{*known, {known->major, known->minor, known->patch + 1}}};
  std::optional<PossibleReleases> all;
  for (const Path& file : host.files) {
    for (const auto& [toolkit, releases] : kReleasesByToolkit) {
      if (toolkit_of(file) != toolkit) continue;
      all = {std::min(all.value_or(releases).first, releases.first),
             std::max(all.value_or(releases).end, releases.end)};
    }
  }
  return all;
}

std::optional<bool> are_all_before(Version change, std::optional<PossibleReleases> releases) {
  if (!releases || (releases->first < change && change < releases->end)) return std::nullopt;
  return releases->first < change;
}

// PyTorch up to 1.3.1 takes the gradient in the older sense, though its wheels from 1.2 on hold
// cuDNN 7.6. The change that adapted it added _use_cudnn_ctc_loss.
bool is_pytorch_of_old_ctc(const Path& file) {
  if (file.filename() != "libcaffe2_gpu.so" && !file.filename().string().starts_with("libtorch.so"))
    return false;
  try {
    const std::vector<std::string> names = ElfFile(file).exported_names();
    const auto has = [&names](std::string_view start) {
      return std::any_of(names.begin(), names.end(),
                         [start](const std::string& name) { return name.starts_with(start); });
    };
    return has("_ZN2at6native15_cudnn_ctc_lossE") && !has("_ZN2at6native19_use_cudnn_ctc_lossE");
  } catch (const BadFile&) {
    return false;
  }
}

std::optional<bool> judge_ctc_gradient() {
  const Program host{this_process().loaded};
  if (std::any_of(host.files.begin(), host.files.end(), is_pytorch_of_old_ctc)) return true;
  return are_all_before({7, 6}, possible_releases(host));
}

std::optional<bool> judge_rnn_weights() {
  const Program host{this_process().loaded};
  const auto releases = possible_releases(host);
  // TensorFlow multiplies the three dimensions, so either shape serves it.
  if (!releases || host.has("_pywrap_tensorflow_internal.so") || host.has("libtensorflow*"))
    return are_all_before({7, 1}, releases).value_or(false);
  return are_all_before({7, 1}, releases);
}

bool answer_or_refuse(Once<const std::optional<bool>>& answer, std::optional<bool> (*judge)(),
                      const char* change, const char* examples) {
  const PostponedCancellation postponed;
  if (const auto known = answer.get(judge)) return *known;
  log::say_once(log::Level::kError, change,
                ", and nothing tells which release this program was built for. Set "
                "CUDNN_SHIM_REPORT_VERSION (--report-version) to that release, such as ",
                examples);
  throw Failure(Fault::kNotSupported);
}

}  // namespace

bool expects_ctc_gradient_before_softmax() {
  static constinit Once<const std::optional<bool>> answer;
  return answer_or_refuse(answer, judge_ctc_gradient,
                          "cuDNN 7.6 changed the meaning of the CTC gradient", "7.4.2 or 7.6.5");
}

bool expects_rnn_weights_as_columns() {
  static constinit Once<const std::optional<bool>> answer;
  return kHostGeneration < 7 ||
         answer_or_refuse(answer, judge_rnn_weights,
                          "cuDNN 7.1 changed how it describes an RNN's weights", "7.0.5 or 7.1.4");
}

}  // namespace cudnn_shim::cudnn
