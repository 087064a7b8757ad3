// The options with which a program names an architecture.
#pragma once

#include <string>
#include <vector>

namespace cudnn_shim::nvrtc {

struct Request {
  std::size_t position;
  std::string flag;  // what stands before the name
  int architecture;  // as in compute_86
  bool wants_machine_code;
};

// The last one counts.
std::vector<Request> requests_in(const std::vector<const char*>& options);

}  // namespace cudnn_shim::nvrtc
