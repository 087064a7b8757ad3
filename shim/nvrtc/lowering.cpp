#include "shim/nvrtc/lowering.h"

#include <dlfcn.h>

#include <algorithm>
#include <list>
#include <set>

#include "capability/gpu/gpu_traits.h"
#include "code/ptx/scheduling.h"
#include "shim/driver/definitions.h"
#include "shim/jit/lifted_mask.h"
#include "shim/nvrtc/options.h"
#include "support/fork_safe_lock.h"
#include "support/once.h"
#include "support/text.h"

namespace cudnn_shim::nvrtc {
namespace {

using preload::LibraryHook;
using preload::Original;

using Program = void*;
using Compiler = Original<Program, int, const char* const*>;

constexpr int kInternalError = 11;

// Another function of the same NVRTC, since a process may hold several.
template <class... Arguments>
auto sibling(const void* function, const char* name) {
  void* found = preload::definition_seen_from(file_containing(function), name);
  dlerror();  // the host must not read our failure as its own
  return reinterpret_cast<int (*)(Arguments...)>(found);
}

// As in compute_86. Before CUDA 11.2 it cannot be asked. 0 if it knows none that early.
int newest_known_up_to(int wanted, Compiler compiler) {
  const auto count_of = sibling<int*>(compiler.address, "nvrtcGetNumSupportedArchs");
  const auto list = sibling<int*>(compiler.address, "nvrtcGetSupportedArchs");
  if (int count = 0; count_of != nullptr && list != nullptr && count_of(&count) == 0) {
    std::vector<int> known(static_cast<std::size_t>(count));
    list(known.data());
    std::erase_if(known, [wanted](int number) { return number > wanted; });
    return known.empty() ? 0 : *std::max_element(known.begin(), known.end());
  }
  Version toolkit;
  if (const auto version = sibling<int*, int*>(compiler.address, "nvrtcVersion"))
    version(&toolkit.major, &toolkit.minor);
  return std::min(wanted, number_of_target(newest_target_of(toolkit).value_or(Version())));
}

// Whether the program asked for machine code, and got PTX.
class Substituted {
 public:
  static void set(Program program, bool is_so) {
    std::set<Program>& all = programs();
    const ForkSafeLock lock;
    is_so ? static_cast<void>(all.insert(program)) : static_cast<void>(all.erase(program));
  }

  static bool is(Program program) {
    const std::set<Program>& all = programs();
    const ForkSafeLock lock;
    return all.contains(program);
  }

 private:
  static std::set<Program>& programs() {
    static constinit Once<std::set<Program>> all;
    return all.get([] { return std::set<Program>(); });
  }
};

int compile_for(int target, Compiler compiler, Program program, std::vector<const char*> options) {
  std::list<std::string> lowered;
  for (const Request& request : requests_in(options))
    options[request.position] =
        lowered.emplace_back(concat(request.flag, "compute_", target)).c_str();
  return compiler(program, static_cast<int>(options.size()), options.data());
}

std::string ptx_of(Compiler compiler, Program program) {
  const auto size_of = sibling<Program, std::size_t*>(compiler.address, "nvrtcGetPTXSize");
  const auto get = sibling<Program, char*>(compiler.address, "nvrtcGetPTX");
  std::size_t size = 0;
  if (size_of == nullptr || get == nullptr || size_of(program, &size) != 0 || size == 0) return {};
  std::string ptx(size, '\0');
  get(program, ptx.data());
  ptx.pop_back();
  return ptx;
}

// A program keeps the code, the log and the lowered names of its last compilation only.
int compile_lowered(int newest, Compiler compiler, Program program,
                    const std::vector<const char*>& options) {
  const int status = compile_for(newest, compiler, program, options);
  const int pascal = newest_known_up_to(std::min(newest, ptx::kPascal), compiler);
  if (pascal == 0 || pascal == newest) return status;
  const std::string for_newest = ptx_of(compiler, program);
  const bool keeps_pascal =
      compile_for(pascal, compiler, program, options) == 0 &&
      (status != 0 || ptx::should_run_in_step(ptx_of(compiler, program), for_newest));
  return keeps_pascal ? 0 : compile_for(newest, compiler, program, options);
}

int compile(Compiler compiler, Program program, int count, const char* const* given) {
  Substituted::set(program, false);
  if (given == nullptr || count <= 0) return compiler(program, count, given);
  const std::vector<const char*> options(given, given + count);
  const std::vector<Request> requests = requests_in(options);
  if (requests.empty()) return compiler(program, count, given);
  const Request& request = requests.back();
  const int newest = newest_known_up_to(request.architecture, compiler);
  const bool is_known = newest == 0 || newest == request.architecture;
  // A program that is shown the capability of its lifted kernels asks for code that cannot run.
  if (is_known && !(request.wants_machine_code && jit::was_shown(target_of(newest))))
    return compiler(program, count, given);
  Substituted::set(program, request.wants_machine_code);
  return is_known ? compile_for(newest, compiler, program, options)
                  : compile_lowered(newest, compiler, program, options);
}

// The driver's loaders take PTX wherever they take machine code.
template <class Result>
int get_code(Original<Program, Result*> original, Program program, Result* result) {
  if (!Substituted::is(program)) return original(program, result);
  const auto instead = sibling<Program, Result*>(
      original.address, std::is_same_v<Result, char> ? "nvrtcGetPTX" : "nvrtcGetPTXSize");
  return instead != nullptr ? instead(program, result) : kInternalError;
}

int destroy(Original<Program*> original, Program* program) {
  if (program != nullptr) Substituted::set(*program, false);
  return original(program);
}

constexpr preload::HookRow kNvrtcRows[] = {
    {"nvrtcCompileProgram", LibraryHook<compile>::around},
    {"nvrtcGetCUBINSize", LibraryHook<get_code<std::size_t>>::around},
    {"nvrtcGetCUBIN", LibraryHook<get_code<char>>::around},
    {"nvrtcDestroyProgram", LibraryHook<destroy>::around},
};

template <auto Handler, class... Arguments>
int call_linked(const char* name, const void* caller, Arguments... arguments) {
  return LibraryHook<Handler>::call(preload::linked_definition(name, caller), caller, arguments...);
}

}  // namespace

std::span<const preload::HookRow> hook_rows() { return kNvrtcRows; }

#pragma GCC visibility push(default)
extern "C" {

int nvrtcCompileProgram(Program program, int count, const char* const* options) {
  return call_linked<compile>(__func__, __builtin_return_address(0), program, count, options);
}

int nvrtcGetCUBINSize(Program program, std::size_t* size) {
  return call_linked<get_code<std::size_t>>(__func__, __builtin_return_address(0), program, size);
}

int nvrtcGetCUBIN(Program program, char* code) {
  return call_linked<get_code<char>>(__func__, __builtin_return_address(0), program, code);
}

int nvrtcDestroyProgram(Program* program) {
  return call_linked<destroy>(__func__, __builtin_return_address(0), program);
}
}
#pragma GCC visibility pop

}  // namespace cudnn_shim::nvrtc
