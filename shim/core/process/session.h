#pragma once

#include "capability/search/displaced.h"
#include "shim/core/process/choice.h"
#include "support/once.h"

namespace cudnn_shim {

void remember_replaced(const Library& library, const Release& release);

class FileSession final : public Session {
 public:
  FileSession(Marker& marker, const FunctionTable& table);

  const Settings& settings() const override { return asker_.settings; }
  const Choice& choose(DriverUse driver_use) override { return choose_backend(asker_, driver_use); }
  const Choice* choice_so_far() const override;
  void prepare_for_gpu() override;
  Release shown_release() override;
  std::optional<Version> displaced_version() override;
  void report_missing(FunctionId id) override;
  void* shared_object(std::string_view name, const void* owner,
                      std::shared_ptr<void> (*make)()) override;
  void note_call(FunctionId id, std::chrono::nanoseconds spent,
                 std::initializer_list<TracedValue> arguments,
                 const TracedValue& result) noexcept override;
  void count_event(const std::string& event) override;

 private:
  const Backend& backend() const { return *choice_so_far()->backend; }
  void require_fitting_gpu() const;
  const std::optional<Displaced>& displaced();
  Release release_to_claim();

  Asker asker_;
  std::atomic<bool> is_prepared_{false};
  Once<const std::optional<Displaced>> displaced_;
  Once<const Release> shown_release_;
};

}  // namespace cudnn_shim
