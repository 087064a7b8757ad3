#include "shim/gpu/timing.h"

#include <algorithm>

#include "capability/search/process.h"
#include "shim/core/front/host.h"
#include "shim/gpu/driver.h"
#include "support/log.h"

namespace cudnn_shim {
namespace {

// Enough runs to fill this many milliseconds, for those that are close to the best.
constexpr float kTrialMilliseconds = 2;
constexpr float kHopeless = 1.5;
constexpr int kMostRuns = 20;

std::string owner_of_timings() {
  const Driver& driver = driver_with_context();
  const int device = current_device();
  std::array<char, 96> name{};
  int version = 0;
  int multiprocessors = 0;
  driver.cuDeviceGetName(name.data(), name.size() - 1, device);
  driver.cuDriverGetVersion(&version);
  driver.cuDeviceGetAttribute(&multiprocessors, device_attribute::kMultiprocessors, device);
  const Candidate& backend = loaded_backend().candidate();
  std::error_code error;
  // The real file's name has the driver's full version.
  const Path driver_file =
      std::filesystem::canonical(this_process().loaded_as(kDriverSoname), error).filename();
  return concat(name.data(), " ", multiprocessors, " SMs, ", driver_file, " for CUDA ", version,
                ", ", backend.library->name, " ", backend.version_text(), " for CUDA ",
                backend.cuda.value_or(Version()));
}

}  // namespace

Stopwatch::Stopwatch(Stream stream) : driver_(driver_with_context()), stream_(stream) {
  for (void*& event : events_) driver_.cuEventCreate(&event, 0);
}

Stopwatch::~Stopwatch() {
  for (void* event : events_) {
    if (event != nullptr) driver_.cuEventDestroy_v2(event);
  }
}

std::optional<float> Stopwatch::time(const std::function<bool()>& run, float best) const {
  // The first run loads the kernel.
  const std::optional<float> rough = run() ? mean_of(1, run) : std::nullopt;
  if (!rough || *rough >= kHopeless * best + 0.02F) return rough;
  return mean_of(static_cast<int>(std::clamp<float>(kTrialMilliseconds / *rough, 3, kMostRuns)),
                 run);
}

std::optional<float> Stopwatch::mean_of(int runs, const std::function<bool()>& run) const {
  float total = 0;
  bool worked = driver_.cuEventRecord(events_[0], stream_) == 0;
  for (int i = 0; i < runs && worked; ++i) worked = run();
  worked = worked && driver_.cuEventRecord(events_[1], stream_) == 0 &&
           driver_.cuEventSynchronize(events_[1]) == 0 &&
           driver_.cuEventElapsedTime(&total, events_[0], events_[1]) == 0;
  return worked ? std::optional(total / static_cast<float>(runs)) : std::nullopt;
}

Timings::Timings() : store_(cache_folder(Environment::current()), owner_of_timings()) {}

void Timings::write(const std::string& question, const std::vector<int>& answer) const {
  if (store_.write(question, answer)) return;
  log::say_once(log::Level::kWarn,
                "cannot keep CUDNN_SHIM_FAST's timings, so each run repeats them; set "
                "XDG_CACHE_HOME to a writable folder");
}

void announce_tuning() {
  log::say_once(log::Level::kWarn,
                "CUDNN_SHIM_FAST is timing kernels, which may take some seconds. Later runs use "
                "the results");
}

}  // namespace cudnn_shim
