// The steps of a plan, one file each, and what they share. Each may throw UsageError.
#pragma once

#include "shimcheck/bundle/draft.h"
#include "shimcheck/scan/diagnosis.h"

namespace cudnn_shim::shimcheck {

struct Planning {
  const Request& request;
  const Remains& remains;
  const Machine& machine;
  const Survey& survey;
  const Diagnosis& diagnosis;
  Draft& draft;
};

// What the application's files must link. A library goes by its place in our installation.
struct Wiring {
  std::set<Generation> served;
  std::set<Path> programs;
  std::set<Path> for_all_programs;
  // For single files: the libraries that each links first, and the folders that it searches last.
  std::map<Path, std::set<Path>> links;
  std::map<Path, std::set<Path>> folders;
  // By soname, what a file calls and got only through a library that a shim replaces.
  std::map<Path, std::vector<std::string>> relied_on;
};

Wiring place_shims(const Planning& planning);
// Adds the hooks to what is wired, and makes the files link all of it.
void link_hooks(const Planning& planning, Wiring wiring);
void plan_lifted_kernels(const Planning& planning);
// Copies them in if that is asked for, or else says which the application may not find.
void plan_backends(const Planning& planning, std::set<Generation> served);

}  // namespace cudnn_shim::shimcheck
