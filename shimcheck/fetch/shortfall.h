// What fetch must know of a program. It can cross from the child that reads an image.
#pragma once

#include "shimcheck/report.h"
#include "shimcheck/scan/diagnosis.h"

namespace cudnn_shim::shimcheck {

struct Shortfall {
  std::vector<Want> wants;
  std::string obstacle;  // why no download would help; empty if one may
  std::string verdict;
  std::optional<Version> glibc;

  static Shortfall of(const Survey& survey, const Machine& machine, const Invocation& invocation);
  static Shortfall from_json(const Json& json);
  Json to_json() const;
};

}  // namespace cudnn_shim::shimcheck
