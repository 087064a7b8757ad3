#include "shim/cudnn/backend/algorithm.h"

#include <cstring>
#include <memory>

#include "shim/cudnn/hub/own_algorithm.h"

namespace cudnn_shim::cudnn {
namespace {

// Hosts keep these on disk: a change of layout needs a new format number, and a reader for this
// one.
struct SavedAlgorithm {
  std::array<char, 8> magic = {'c', 'd', 'n', 'n', 's', 'h', 'i', 'm'};
  std::int32_t format = 1;
  std::int32_t algo = 0;
};
static_assert(sizeof(SavedAlgorithm) == 16);

}  // namespace

Status backend::create_algorithm(AlgorithmDescriptor* descriptor) {
  require(descriptor != nullptr);
  *descriptor = new AlgorithmObject;
  return Status::kSuccess;
}

Status backend::destroy_algorithm(AlgorithmDescriptor descriptor) {
  delete descriptor;
  return Status::kSuccess;
}

Status backend::set_algorithm(AlgorithmDescriptor descriptor, AlgorithmChoice choice) {
  required(descriptor).choice = choice;
  return Status::kSuccess;
}

Status backend::get_algorithm(AlgorithmDescriptor descriptor, AlgorithmChoice* choice) {
  required(choice) = required(descriptor).choice;
  return Status::kSuccess;
}

Status backend::copy_algorithm(AlgorithmDescriptor source, AlgorithmDescriptor target) {
  required(target) = required(source);
  return Status::kSuccess;
}

Status backend::create_performances(AlgorithmPerformance* performances, int count) {
  require(performances != nullptr && count >= 0);
  std::vector<std::unique_ptr<PerformanceObject>> made(static_cast<size_t>(count));
  for (auto& performance : made) performance = std::make_unique<PerformanceObject>();
  for (auto& performance : made) *performances++ = performance.release();
  return Status::kSuccess;
}

Status backend::destroy_performances(AlgorithmPerformance* performances, int count) {
  require(performances != nullptr);
  for (int i = 0; i < count; ++i) delete performances[i];
  return Status::kSuccess;
}

// The real libraries take the descriptor over. A copy is safe whether or not the host knows that.
Status backend::set_performance(AlgorithmPerformance performance, AlgorithmDescriptor algorithm,
                                Status status, float time, size_t memory) {
  required(performance) = {required(algorithm), status, time, memory};
  return Status::kSuccess;
}

Status backend::get_performance(AlgorithmPerformance performance, AlgorithmDescriptor* algorithm,
                                Status* status, float* time, size_t* memory) {
  PerformanceObject& stored = required(performance);
  store(algorithm, &stored.algorithm);
  store(status, stored.status);
  store(time, stored.time);
  store(memory, stored.memory);
  return Status::kSuccess;
}

Status backend::saved_algorithm_size(Handle handle, AlgorithmDescriptor descriptor, size_t* bytes) {
  require(handle != nullptr && descriptor != nullptr);
  required(bytes) = sizeof(SavedAlgorithm);
  return Status::kSuccess;
}

Status backend::save_algorithm(Handle handle, AlgorithmDescriptor descriptor, void* space,
                               size_t bytes) {
  require(handle != nullptr && space != nullptr && bytes >= sizeof(SavedAlgorithm));
  SavedAlgorithm saved;
  saved.algo = required(descriptor).choice.algo;
  std::memcpy(space, &saved, sizeof(saved));
  return Status::kSuccess;
}

// What another library saved is not supported, as between real releases. Hosts then search again.
Status backend::restore_algorithm(Handle handle, void* space, size_t bytes,
                                  AlgorithmDescriptor descriptor) {
  require(handle != nullptr && space != nullptr && descriptor != nullptr &&
          bytes >= sizeof(SavedAlgorithm));
  constexpr SavedAlgorithm kExpected;
  SavedAlgorithm saved;
  std::memcpy(&saved, space, sizeof(saved));
  require(saved.magic == kExpected.magic && saved.format == kExpected.format,
          Status::kNotSupported);
  descriptor->choice.algo = saved.algo;
  OwnAlgorithm::note_number_in_use();
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cudnn
