// An image, in any of its forms, as a folder that can be read.
#pragma once

#include <functional>
#include <memory>

#include "shimcheck/report.h"
#include "shimcheck/scan/survey.h"
#include "shimcheck/scratch_folder.h"

namespace cudnn_shim::shimcheck {

// Everything here throws UsageError.
class Image {
 public:
  // Null unless it is a root folder, an image's file, or a name that a local engine has.
  static std::unique_ptr<Image> named(const std::string& given, const Environment& environment);

  explicit Image(std::string name) : name_(std::move(name)) {}

  // Gives what `judge` makes of it, in a child that sees what a container would see under `run`.
  // The machine that it gets has the image's C library.
  using Judging = std::function<Json(const Survey&, const Machine&)>;
  Json examine(const Invocation& invocation, const Machine& machine, const Judging& judge) const;

 private:
  bool unpack(const Path& file, const Environment& environment);
  bool unpack_squashfs(const Path& file, const Environment& environment);

  std::string name_;
  ScratchFolder scratch_;
  Path root_ = scratch_.path() / "root";
  Environment variables_;
};

}  // namespace cudnn_shim::shimcheck
