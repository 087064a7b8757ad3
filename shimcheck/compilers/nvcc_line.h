// nvcc's command line, with the code that it asks for set apart from all else.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "code/module.h"

namespace cudnn_shim::shimcheck {

// One compilation of the source, as -gencode describes it. The numbers are as in compute_86.
struct CodeRequest {
  int architecture;
  std::set<int> machine_code;
  bool keeps_ptx;

  bool runs_on(Version capability) const;
  std::string option() const;
};

struct NvccLine {
  enum class Output { kOther, kCubin, kPtx };

  // `natives` are the numbers that -arch=native stands for.
  NvccLine(const std::vector<std::string>& words, const std::vector<int>& natives);

  // With other requests. A cubin can be asked to become a fat binary of the same name.
  std::vector<std::string> with(const std::vector<CodeRequest>& others, bool as_fat_binary) const;
  // The same sources compiled to PTX in that folder, and nothing else written.
  std::vector<std::string> for_ptx(int architecture, const std::string& folder) const;

  std::vector<std::string> rest;
  std::vector<CodeRequest> requests;
  Output output = Output::kOther;
  bool is_native = false;
  // It also asks for code that only the named GPU can run, or that is made at the link.
  bool has_special_requests = false;
};

}  // namespace cudnn_shim::shimcheck
