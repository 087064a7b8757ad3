// How the time to lift a kernel grows with its size. It needs no GPU and no decoder.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "lift/lift.h"
#include "support/text.h"
#include "tests/lift/written_kernel.h"

namespace cudnn_shim::bench {
namespace {

// One loop around many stretches, each with a 64-bit sum, a load, a branch and a collective.
std::string code_of(int stretches) {
  std::string code = "S2R R0, SR_TID.X;";
  for (int at = 1; stretches-- > 0; at += 10) {
    code += concat(
        "IADD3 R2, P0, R2, R0, RZ; IADD3.X R3, R3, RZ, RZ, P0, !PT; LDG.E.SYS R4, [R2];",
        "ISETP.GT.AND P1, PT, R4, R0, PT; BSSY B0, >", at + 8, "; @P1 BRA >", at + 7,
        "; FFMA R5, R5, R4, R4; BSYNC B0; *SHFL.BFLY PT, R5, R5, 0x1, 0x1f; STG.E.SYS [R2], R5;");
  }
  return code + "ISETP.GT.AND P1, PT, RZ, c[0x0][0x160], PT; @P1 BRA >1; EXIT";
}

double microseconds_for_instruction(int instructions) {
  const test::WrittenKernel kernel{code_of(instructions / 10)};
  const std::string cubin = kernel.cubin();
  const lift::SourceModule module(cubin);
  lift::Listing listing(kernel.architecture);
  module.add_code_to(listing, module.kernels());
  listing.take_output(kernel.listing());
  std::vector<double> times;
  while (times.size() < 5) {
    const auto start = std::chrono::steady_clock::now();
    lift::lift_kernel(module, module.kernels()[0], listing);
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
  }
  return std::ranges::min(times) / instructions;
}

}  // namespace
}  // namespace cudnn_shim::bench

int main() {
  double first = 0;
  for (const int instructions : {1'000, 10'000, 100'000}) {
    const double each = cudnn_shim::bench::microseconds_for_instruction(instructions);
    first = first == 0 ? each : first;
    std::cout << instructions << " instructions: " << each << " us each, " << each / first
              << " times as long\n";
  }
}
