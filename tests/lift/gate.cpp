#include "tests/lift/gate.h"

#include <dlfcn.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "capability/lifting/decoder.h"
#include "capability/search/tools.h"
#include "support/text.h"
#include "tests/lift/emulator/emulator.h"
#include "tests/lift/kernels.h"
#include "tests/shim/nvrtc/compiler.h"

namespace cudnn_shim::test {
namespace {

template <class T>
std::string bytes_of_value(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string linked(const std::string& input, bool is_ptx, int architecture) {
  static void* const library =
      dlopen((real_cudnn_folder("cuda12") / "libnvJitLink.so.12").c_str(), RTLD_NOW);
  const auto call = []<class... Arguments>(const std::string& name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, ("nvJitLink" + name).c_str()))(
        arguments...);
  };
  const std::string option = concat("-arch=sm_", architecture);
  const char* options[] = {option.c_str()};
  void* linker = nullptr;
  const bool is_done =
      call("Create", &linker, 1, options) == 0 &&
      call("AddData", linker, is_ptx ? 2 : 1, input.data(), input.size(), "input") == 0 &&
      call("Complete", linker) == 0;
  const std::string getter = is_done ? "GetLinkedCubin" : "GetErrorLog";
  std::size_t size = 0;
  call(getter + "Size", linker, &size);
  std::string bytes(size, '\0');
  call(getter, linker, bytes.data());
  call("Destroy", &linker);
  if (!is_done) throw std::runtime_error(bytes);
  return bytes;
}

std::uint64_t random_word(std::mt19937_64& random, unsigned kind) {
  constexpr std::uint32_t kEdges[] = {
      0,          1,          2,          7,          31,         32,         33,
      63,         64,         0xFF,       0xFFFF,     0x007FFFFF, 0x00800000, 0x3F000000,
      0x3F800000, 0x3FC00000, 0x3FF00000, 0x4F000000, 0x477FF000, 0x7F7FFFFF, 0x7F800000,
      0x7FC00000, 0x7FF00000, 0x7FF80000, 0x7C007E00, 0x3C000001, 0x7FFFFFFE, 0x7FFFFFFF};
  const auto edge = [&]() -> std::uint64_t {
    return kEdges[random() % std::size(kEdges)] | random() % 2 << 31U;
  };
  const auto real = [&] {
    return std::ldexp(static_cast<double>(static_cast<std::int32_t>(random())),
                      static_cast<int>(random() % 24) - 43);
  };
  const auto single = [&]() -> std::uint64_t {
    return std::bit_cast<std::uint32_t>(static_cast<float>(real()));
  };
  const auto twice = [](auto draw) {
    const std::uint64_t lower = draw();
    return lower | draw() << 32U;
  };
  if (kind == 0) return twice(edge);
  if (kind == 1) return twice(single);
  return kind == 2 ? std::bit_cast<std::uint64_t>(real()) : kind == 3 ? random() % 70 : random();
}

std::string hex_word(const std::string& bytes, std::size_t index) {
  std::uint64_t word = 0;
  if (8 * index < bytes.size()) bytes.copy(reinterpret_cast<char*>(&word), 8, 8 * index);
  return (std::ostringstream() << std::hex << word).str();
}

}  // namespace

void PrintTo(const Build& build, std::ostream* stream) {
  *stream << "Sm" << build.architecture << "Cuda"
          << (build.toolkit == "cuda11"  ? 11
              : build.toolkit == "8.9.7" ? 12
                                         : 13);
}

std::vector<Build> builds_to_try() {
  if (scale_from("TEST_LIFT_ALL", 0) == 0)
    return {{"cuda11", 70}, {"cuda11", 75}, {"8.9.7", 80}, {"cuda11", 86}, {"9.19.0", 90}};
  std::vector<Build> builds{{"cuda11", 70}, {"8.9.7", 70}};
  for (const char* toolkit : {"cuda11", "8.9.7", "9.19.0"}) {
    for (const int architecture : {75, 80, 86, 89, 90}) {
      // That compiler crashes on some of the random programs.
      if (toolkit != builds[0].toolkit || architecture != 90)
        builds.push_back({toolkit, architecture});
    }
  }
  return builds;
}

std::vector<std::string> random_modules(const Build& build) {
  constexpr int kInModule = 20;
  const std::uint64_t first = fnv_hash(testing::PrintToString(build)) % 1000 * 100'000;
  std::vector<std::string> sources;
  for (int i = 0; i < scale_from("TEST_LIFT_PROGRAMS", 8); ++i) {
    if (i % kInModule == 0) sources.emplace_back();
    sources.back() += random_kernel(first + i);
  }
  return sources;
}

int scale_from(const char* variable, int usual) {
  const std::string given = Environment::current().get(variable);
  return given.empty() ? usual : std::stoi(given);
}

Path decoder_for_tests() {
  const std::string named = Environment::current().get("TEST_DECODER");
  return named.empty()
             ? tool_below(build_folder() / "real-cudnn/cudnn-shim/decoder", Path("bin") / kDecoder)
             : Path(named);
}

void LiftTest::SetUp() {
  RealLibraryTest::SetUp();
  if (IsSkipped() || !decoder_for_tests().empty()) return;
  ASSERT_EQ(Environment::current().get("CI"), "") << "the decoder is missing";
  GTEST_SKIP() << "needs nvdisasm: run packaging/install-real-cudnn.sh";
}

CompiledKernels::CompiledKernels(const Build& build, const std::string& source) {
  // Its companion is found by name alone.
  const Path nvrtc = nvrtc_of(build.toolkit);
  for (const std::string& name : names_in(nvrtc.parent_path(), "libnvrtc-builtins.so"))
    dlopen((nvrtc.parent_path() / name).c_str(), RTLD_NOW);
  const std::string target = concat("-arch=sm_", build.architecture);
  // The emulator could not tell which products the compiler would fuse.
  std::vector<const char*> options{target.c_str(), "-std=c++17", "-fmad=false", "-w"};
  for (const std::string& option : build.options) options.push_back(option.c_str());
  const Compiled compiled = compile_with(nvrtc, Reach::kByLookingUp, options, kPrelude + source);
  if (compiled.status != 0) throw std::runtime_error(compiled.log);
  source_ptx_ = compiled.ptx;
  const bool is_relocatable = std::ranges::count(build.options, "-rdc=true") != 0;
  cubin_ = is_relocatable ? linked(compiled.machine_code, false, build.architecture)
                          : compiled.machine_code;
  module_.emplace(cubin_);
  listing_.emplace(build.architecture);
  module_->add_code_to(*listing_, module_->kernels());
  decode({decoder_for_tests()}, *listing_);
  for (std::size_t at = 0; at < listing_->input().size(); at += 16)
    decoded_.emplace_back(listing_->line_of(&listing_->input()[at]).text);
}

std::vector<std::string> CompiledKernels::names() const {
  std::vector<std::string> names;
  for (const std::uint32_t kernel : module_->kernels())
    names.emplace_back(module_->cubin().symbols()[kernel].name);
  return names;
}

std::string CompiledKernels::lifted(const std::string& name, std::string_view last_pass) const {
  return lift::lift_kernel(*module_, module_->kernel_named(name).value(), *listing_, last_pass);
}

void CompiledKernels::misread(const std::string& right, const std::string& wrong) {
  std::ostringstream output;
  for (std::size_t i = 0; i < decoded_.size(); ++i) {
    std::string text = decoded_[i];
    if (const std::size_t found = text.find(right); found != std::string::npos)
      text.replace(found, right.size(), wrong);
    output << "/*" << std::hex << 16 * i << "*/ " << text << " ;\n";
  }
  listing_->take_output(output.str());
}

std::string assemble(const std::string& ptx, int architecture) {
  return linked(ptx + '\0', true, architecture);
}

std::string lift_again(const std::string& cubin) {
  const lift::SourceModule module(cubin);
  lift::Listing listing(module.cubin().architecture());
  module.add_code_to(listing, module.kernels());
  decode({decoder_for_tests()}, listing);
  return lift::lift_kernel(module, module.kernels().at(0), listing);
}

Trial::Trial(std::uint64_t seed) : outputs(16 * kBlocks * kThreads, '\0') {
  std::mt19937_64 random(seed);
  for (unsigned thread = 0; thread < kBlocks * kThreads; ++thread) {
    const unsigned usual = random() % 5;
    std::uint64_t word = 0;
    for (int i = 0; i < 3; ++i) {
      // Now and then a word is of another kind than its neighbours, or equal to one.
      if (i == 0 || random() % 16 != 0)
        word = random_word(random, random() % 8 == 0 ? random() % 5 : usual);
      inputs += bytes_of_value(word);
    }
  }
  while (table.size() < kTableBytes) table += bytes_of_value(random_word(random, 1));
}

std::vector<std::string> Trial::parameters(std::uint64_t inputs_address,
                                           std::uint64_t outputs_address) const {
  return {bytes_of_value(inputs_address), bytes_of_value(outputs_address), table.substr(5, 1),
          table};
}

Runner load_into_emulator(const std::string& ptx, const lift::Variables* variables) {
  const auto memory = std::make_shared<emulator::GlobalMemory>();
  const auto module = std::make_shared<emulator::Module>(ptx, *memory);
  if (variables != nullptr) {
    const std::uint64_t address = memory->allocate(std::string(variables->size + 1, '\0'));
    std::ranges::copy(variables->first_bytes_at(address), memory->find(address, 1));
    module->set_constant(std::string(lift::kVariablesPointer), address);
  }
  return [memory, module, is_lifted = variables != nullptr](const std::string& kernel,
                                                            const Trial& trial) {
    const std::uint64_t outputs = memory->allocate(trial.outputs);
    const std::vector<std::string> log =
        module->run({kernel, Trial::kBlocks, Trial::kThreads, Trial::kDynamicSharedBytes,
                     trial.parameters(memory->allocate(trial.inputs), outputs), is_lifted});
    return memory->at(outputs) + join(log, "\n");
  };
}

std::string difference_between(const Runner& expected, const Runner& found,
                               const std::string& kernel) {
  for (int seed = scale_from("TEST_LIFT_TRIALS", 1); seed > 0; --seed) {
    const Trial trial(fnv_hash(kernel) + seed);
    const char* whose = "the source has ";
    try {
      const std::string right = expected(kernel, trial);
      if (right == trial.outputs) return "it writes nothing";
      whose = "the lifted kernel has ";
      const std::string lifted = found(kernel, trial);
      if (right == lifted) continue;
      const std::size_t word = (std::ranges::mismatch(right, lifted).in1 - right.begin()) / 8;
      return concat(
          "thread ", word / 2, " gives ", hex_word(lifted, word), " for ", hex_word(right, word),
          " as ", word % 2 == 0 ? "r" : "s", ", from ", hex_word(trial.inputs, word / 2 * 3), " ",
          hex_word(trial.inputs, word / 2 * 3 + 1), " ", hex_word(trial.inputs, word / 2 * 3 + 2));
    } catch (const std::runtime_error& fault) {
      return concat(whose, fault.what());
    }
  }
  return {};
}

std::string failures_of(const CompiledKernels& kernels, Load load) {
  const lift::Variables variables = kernels.module().variables();
  const Runner source = load(kernels.source_ptx(), nullptr);
  std::string failures;
  for (const std::string& name : kernels.names()) {
    std::string failure;
    try {
      failure = difference_between(source, load(kernels.lifted(name), &variables), name);
    } catch (const lift::Refusal& refusal) {
      failure = concat("refused for ", refusal.what(), " at ", refusal.place);
    }
    if (failure.empty()) continue;
    failures += concat(name, ": ", failure, "\n");
    if (const Path folder = Environment::current().get("TEST_LIFT_KEEP"); !folder.empty())
      write_file(folder / concat(name, "-", kernels.module().cubin().architecture(), ".cubin"),
                 kernels.cubin());
  }
  return failures;
}

std::vector<std::string> planted_faults_that_pass(Load load, Races races) {
  std::vector<std::pair<const char*, const char*>> faults{
      {"FADD.RM", "FADD.RP"},
      {"FFMA.FTZ", "FFMA"},
      {"ISETP.GE.U32.AND.EX", "ISETP.GE.AND.EX"},
      {"SHF.R.S32", "SHF.R.U32"},
      {"F2I.FLOOR", "F2I.TRUNC"},
      {"DSETP.GEU", "DSETP.GE"},
      {"H1_H1", "H0_H0"},
      {"SHFL.UP", "SHFL.DOWN"},
      {"LDG.E.S8", "LDG.E.U8"},
      {"ATOMS.MIN.S32", "ATOMS.MIN"}};
  if (races == Races::kShow)
    faults.insert(faults.end(),
                  {{"SB0, 0x1", "SB0, 0x2"}, {"BAR.SYNC 0x0", "NOP"}, {"BSYNC B0", "NOP"}});
  CompiledKernels kernels({"cuda11", 86}, instruction_kernels(86) + feature_kernels());
  const lift::Variables variables = kernels.module().variables();
  const Runner expected = load(kernels.source_ptx(), nullptr);
  std::map<std::string, std::string> sound;
  for (const std::string& name : kernels.names()) sound[name] = kernels.lifted(name);
  std::vector<std::string> passed;
  for (const auto& [right, wrong] : faults) {
    kernels.misread(right, wrong);
    const bool is_caught = std::ranges::any_of(sound, [&](const auto& entry) {
      const std::string ptx = kernels.lifted(entry.first);
      return ptx != entry.second &&
             !difference_between(expected, load(ptx, &variables), entry.first).empty();
    });
    if (!is_caught) passed.emplace_back(right);
  }
  return passed;
}

}  // namespace cudnn_shim::test
