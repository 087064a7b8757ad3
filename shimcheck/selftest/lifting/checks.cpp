// The driver compiles our PTX for an older GPU. That machine code is lifted, and must give the same
// bits as the PTX itself.
#include "shimcheck/selftest/lifting/checks.h"

#include <bit>

#include "capability/lifting/decoder.h"
#include "lift/lift.h"
#include "shimcheck/gpu_context.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

using shimcheck::check_driver;

constexpr unsigned kGateThreads = 256;
constexpr unsigned kGateBlocks = 16;
constexpr std::size_t kGateWords = std::size_t{4} * kGateThreads * kGateBlocks;

// Each takes the words a, b, c and d, and changes some of them.
constexpr std::string_view kGateBodies[] = {
    // Integers
    R"(mov.b64 A, {a, b}; mov.b64 B, {c, d}; mul.hi.s64 C, A, B; or.b64 B, B, 1; shr.u64 B, B, 23;
       or.b64 B, B, 1; div.s64 A, A, B; setp.lt.s64 p, C, A; selp.b32 d, a, c, p; add.s64 A, A, C;
       mov.b64 {a, b}, A; popc.b32 e, c; clz.b32 c, d; prmt.b32 c, c, e, a; rem.u32 d, d, 77;)",
    // Floats, with the slow paths of a division and a root
    R"(div.rn.f32 e, a, b; abs.f32 b, c; sqrt.rn.f32 b, b; fma.rz.ftz.f32 c, a, d, c;
       sin.approx.f32 a, a; ex2.approx.f32 d, d; max.f32 d, d, e; cvt.rmi.s32.f32 e, e;
       xor.b32 a, a, e;)",
    // Doubles and halves
    R"(cvt.f64.f32 A, a; cvt.rn.f64.s32 B, b; div.rn.f64 C, A, B; fma.rp.f64 A, C, B, B;
       cvt.rn.f32.f64 a, A; min.f32 a, a, 0f7F000000; fma.rn.f16x2 b, b, c, d;
       cvt.rn.f16.f32 h, c; cvt.f32.f16 c, h;)",
    // A loop whose length differs between lanes, and collectives behind it
    R"(and.b32 e, a, 7; AGAIN: mad.lo.u32 b, b, 33, e; sub.s32 e, e, 1; setp.gt.s32 p, e, 0;
       @p bra AGAIN; setp.lt.s32 p, b, 0; vote.sync.ballot.b32 c, p, -1; @!p bra DONE;
       match.any.sync.b32 a, e, c; vote.sync.any.pred p, p, c; selp.b32 d, b, d, p; DONE:
       shfl.sync.bfly.b32 b, b, 5, 31, -1;)",
    // A reduction over a block, in the shape that NVIDIA's compiler has got wrong
    R"(mov.u32 e, %tid.x; shl.b32 e, e, 2; mov.u32 f, common; add.u32 e, e, f; st.shared.b32 [e], a;
       bar.sync 0; and.b32 b, b, 1020; add.u32 f, f, b; ld.shared.b32 a, [f]; bar.sync 0;
       red.shared.add.u32 [f], c; bar.sync 0; ld.shared.b32 b, [e]; mov.u32 f, %ntid.x;
       setp.le.s32 p, f, 32; @p bra JOIN; mov.u32 f, 32; JOIN: setp.lt.s32 p, f, 2; @p bra DONE;
       AGAIN: shr.s32 f, f, 1; shfl.sync.down.b32 e, d, f, 31, -1; max.s32 d, d, e;
       setp.gt.s32 p, f, 1; @p bra AGAIN; DONE:)",
    // Tensor Cores, and local memory
    R"(and.b32 a, a, 0xB7FFB7FF; and.b32 b, b, 0xB7FFB7FF; and.b32 c, c, 0xB7FFB7FF;
       mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {a, b}, {a, b}, {c}, {c, a};
       st.local.v4.b32 [own], {a, b, c, d}; and.b32 e, d, 12; mov.u32 f, own; add.u32 f, f, e;
       ld.local.b32 d, [f];)",
};

std::string gate_source() {
  std::string text = ".version 6.5\n.target sm_75\n.address_size 64\n";
  for (std::size_t i = 0; i < std::size(kGateBodies); ++i) {
    text += concat(".visible .entry gate", i, R"((.param .b64 words) {
      .reg .b32 a, b, c, d, e, f; .reg .b64 A, B, C, at; .reg .b16 h; .reg .pred p;
      .shared .align 4 .b8 common[1024]; .local .align 16 .b8 own[16];
      mov.u32 e, %ctaid.x; mov.u32 f, %tid.x; mad.lo.u32 e, e, 256, f; ld.param.b64 at, [words];
      mad.wide.u32 at, e, 16, at; ld.global.v4.b32 {a, b, c, d}, [at];
      )",
                   kGateBodies[i], "\nst.global.v4.b32 [at], {a, b, c, d}; ret; }\n");
  }
  return text;
}

std::string machine_code_for(int architecture, const Driver& driver) {
  constexpr int kTargetOption = 9;
  constexpr int kPtxInput = 1;
  int option = kTargetOption;
  auto* value = reinterpret_cast<void*>(static_cast<std::intptr_t>(architecture));
  const std::string source = gate_source();
  void* link = nullptr;
  char* cubin = nullptr;
  std::size_t size = 0;
  if (driver.cuLinkCreate_v2(1, &option, &value, &link) != 0 ||
      driver.cuLinkAddData_v2(link, kPtxInput, source.c_str(), source.size() + 1, "gate", 0,
                              nullptr, nullptr) != 0 ||
      driver.cuLinkComplete(link, &cubin, &size) != 0)
    throw shimcheck::NotAvailable("this driver does not compile for that GPU");
  return {cubin, size};
}

// Every other word is a float of a usual size.
std::vector<std::uint32_t> gate_results(const std::string& ptx, const std::string& name,
                                        const shimcheck::Device& device) {
  std::mt19937 random(fnv_hash(name));
  std::vector<std::uint32_t> words(kGateWords);
  for (std::uint32_t& word : words)
    word = random() % 2 == 0
               ? random()
               : std::bit_cast<std::uint32_t>(std::normal_distribution<float>()(random));
  const Driver& driver = device.driver();
  void* module = nullptr;
  void* kernel = nullptr;
  void* memory = device.upload(words.data(), 4 * kGateWords);
  void* arguments[] = {&memory};
  check_driver(driver.cuModuleLoadData(&module, ptx.c_str()), "compiling");
  check_driver(driver.cuModuleGetFunction(&kernel, module, name.c_str()), "compiling");
  check_driver(driver.cuLaunchKernel(kernel, kGateBlocks, 1, 1, kGateThreads, 1, 1, 0, nullptr,
                                     arguments, nullptr),
               "launching");
  check_driver(driver.cuMemcpyDtoH_v2(words.data(), memory, 4 * kGateWords), "running");
  return words;
}

template <int Source>
double lifts_rightly(const OpenedLibrary& /*none*/, shimcheck::Device& device) {
  const std::string cubin = machine_code_for(Source, device.driver());
  const SourceModule module(cubin);
  Listing listing(Source);
  module.add_code_to(listing, module.kernels());
  decode({find_decoder(Environment::current())}, listing);
  for (std::size_t i = 0; i < std::size(kGateBodies); ++i) {
    const std::string name = concat("gate", i);
    const std::string lifted = lift_kernel(module, module.kernel_named(name).value(), listing);
    if (gate_results(lifted, name, device) != gate_results(gate_source(), name, device)) return 1;
  }
  return 0;
}

constexpr shimcheck::Check kLiftingChecks[] = {{"from sm_75", 75, lifts_rightly<75>},
                                               {"from sm_80", 80, lifts_rightly<80>},
                                               {"from sm_86", 86, lifts_rightly<86>},
                                               {"from sm_90", 90, lifts_rightly<90>}};

}  // namespace

std::span<const shimcheck::Check> checks() { return kLiftingChecks; }

}  // namespace cudnn_shim::lift
