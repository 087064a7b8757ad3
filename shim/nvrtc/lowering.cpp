#include "shim/nvrtc/lowering.h"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <list>
#include <mutex>
#include <set>

#include "capability/gpu/gpu_traits.h"
#include "shim/inject/definitions.h"
#include "shim/nvrtc/scheduling.h"
#include "support/fork_safe_mutex.h"
#include "support/once.h"
#include "support/text.h"

namespace cudnn_shim::nvrtc {
namespace {

using preload::Call;
using preload::Word;

constexpr int kOutOfMemory = 1;
constexpr int kInternalError = 11;
constexpr int kPascal = 61;

// Another function of the same NVRTC, since a process may hold several.
template <class... Arguments>
auto sibling(const Call& call, const char* name) {
  void* found = preload::definition_seen_from(file_containing(call.real), name);
  dlerror();  // the host must not read our failure as its own
  return reinterpret_cast<int (*)(Arguments...)>(found);
}

// As in compute_86. Before CUDA 11.2 it cannot be asked. 0 if it knows none that early.
int newest_known_up_to(int wanted, const Call& call) {
  const auto count_of = sibling<int*>(call, "nvrtcGetNumSupportedArchs");
  const auto list = sibling<int*>(call, "nvrtcGetSupportedArchs");
  if (int count = 0; count_of != nullptr && list != nullptr && count_of(&count) == 0) {
    std::vector<int> known(static_cast<std::size_t>(count));
    list(known.data());
    std::erase_if(known, [wanted](int number) { return number > wanted; });
    return known.empty() ? 0 : *std::max_element(known.begin(), known.end());
  }
  Version toolkit;
  if (const auto version = sibling<int*, int*>(call, "nvrtcVersion"))
    version(&toolkit.major, &toolkit.minor);
  const Version newest = newest_target_of(toolkit).value_or(Version());
  return std::min(wanted, newest.major * 10 + newest.minor);
}

// Whether the program asked for machine code, and got PTX.
class Substituted {
 public:
  static void set(Word program, bool is_so) {
    std::set<Word>& all = programs();
    const std::lock_guard lock(mutex_);
    is_so ? static_cast<void>(all.insert(program)) : static_cast<void>(all.erase(program));
  }

  static bool is(Word program) {
    const std::set<Word>& all = programs();
    const std::lock_guard lock(mutex_);
    return all.contains(program);
  }

 private:
  static std::set<Word>& programs() {
    static constinit Once<std::set<Word>> all;
    return all.get([] { return std::set<Word>(); });
  }

  static constinit inline ForkSafeMutex mutex_;
};

// Where the architecture's name starts, in "-arch=sm_90" and its other spellings.
std::size_t place_of_architecture(std::string_view option, std::string_view before) {
  for (const std::string_view flag : {"-arch", "--gpu-architecture"}) {
    if (trim(before) == flag) return option.find_first_not_of(' ');
    if (trim(option).starts_with(flag))
      return option.find_first_not_of('=', option.find(flag) + flag.size());
  }
  return std::string_view::npos;
}

// An option that names an architecture.
struct Request {
  std::size_t position;
  std::string flag;  // what stands before the name
  int architecture;
  bool wants_machine_code;
};

std::vector<Request> requests_in(const std::vector<const char*>& options) {
  std::vector<Request> requests;
  for (std::size_t i = 0; i < options.size() && options[i] != nullptr; ++i) {
    const std::string_view option = options[i];
    const std::size_t at =
        std::min(place_of_architecture(option, i > 0 ? options[i - 1] : ""), option.size());
    const std::string_view name = option.substr(at);
    if (!name.starts_with("sm_") && !name.starts_with("compute_")) continue;
    int architecture = 0;
    std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), architecture);
    requests.push_back(
        {i, std::string(option.substr(0, at)), architecture, name.starts_with("sm_")});
  }
  return requests;
}

int compile_for(int target, Call call, std::vector<const char*> options) {
  std::list<std::string> lowered;
  for (const Request& request : requests_in(options))
    options[request.position] =
        lowered.emplace_back(concat(request.flag, "compute_", target)).c_str();
  call.words[2] = reinterpret_cast<Word>(options.data());
  return call.pass_on();
}

std::string ptx_of(const Call& call) {
  const auto size_of = sibling<Word, std::size_t*>(call, "nvrtcGetPTXSize");
  const auto get = sibling<Word, char*>(call, "nvrtcGetPTX");
  std::size_t size = 0;
  if (size_of == nullptr || get == nullptr || size_of(call.words[0], &size) != 0 || size == 0)
    return {};
  std::string ptx(size, '\0');
  get(call.words[0], ptx.data());
  ptx.pop_back();
  return ptx;
}

// A program keeps the code, the log and the lowered names of its last compilation only.
int compile_lowered(int newest, const Call& call, const std::vector<const char*>& options) {
  const int status = compile_for(newest, call, options);
  const int pascal = newest_known_up_to(std::min(newest, kPascal), call);
  if (pascal == 0 || pascal == newest) return status;
  const std::string for_newest = ptx_of(call);
  const bool keeps_pascal = compile_for(pascal, call, options) == 0 &&
                            (status != 0 || should_run_in_step(ptx_of(call), for_newest));
  return keeps_pascal ? 0 : compile_for(newest, call, options);
}

int compile(Call& call) {
  Substituted::set(call.words[0], false);
  const auto* given = call.pointer<const char* const>(2);
  const int count = static_cast<int>(call.words[1]);
  if (given == nullptr || count <= 0) return call.pass_on();
  const std::vector<const char*> options(given, given + count);
  const std::vector<Request> requests = requests_in(options);
  if (requests.empty()) return call.pass_on();
  const Request& request = requests.back();
  const int newest = newest_known_up_to(request.architecture, call);
  if (newest == 0 || newest == request.architecture) return call.pass_on();
  Substituted::set(call.words[0], request.wants_machine_code);
  return compile_lowered(newest, call, options);
}

// The driver's loaders take PTX wherever they take machine code.
int pass_on_or_to(const char* instead, Call& call) {
  if (Substituted::is(call.words[0])) call.real = reinterpret_cast<void*>(sibling(call, instead));
  return call.real != nullptr ? call.pass_on() : kInternalError;
}

int get_code_size(Call& call) { return pass_on_or_to("nvrtcGetPTXSize", call); }
int get_code(Call& call) { return pass_on_or_to("nvrtcGetPTX", call); }

int destroy(Call& call) {
  if (const Word* program = call.pointer<Word>(0)) Substituted::set(*program, false);
  return call.pass_on();
}

template <class... Arguments>
int handle_linked(const char* name, const void* caller, Arguments... arguments) {
  Call call{preload::linked_definition(name, caller), {arguments...}};
  try {
    return call.real != nullptr ? handler_for(name)(call) : kInternalError;
  } catch (const std::exception&) {
    return kOutOfMemory;
  }
}

}  // namespace

preload::Handler handler_for(std::string_view name) {
  if (name == "nvrtcCompileProgram") return compile;
  if (name == "nvrtcGetCUBINSize") return get_code_size;
  if (name == "nvrtcGetCUBIN") return get_code;
  return name == "nvrtcDestroyProgram" ? destroy : nullptr;
}

#pragma GCC visibility push(default)
extern "C" {

int nvrtcCompileProgram(Word program, Word count, Word options) {
  return handle_linked(__func__, __builtin_return_address(0), program, count, options);
}

int nvrtcGetCUBINSize(Word program, Word size) {
  return handle_linked(__func__, __builtin_return_address(0), program, size);
}

int nvrtcGetCUBIN(Word program, Word code) {
  return handle_linked(__func__, __builtin_return_address(0), program, code);
}

int nvrtcDestroyProgram(Word program) {
  return handle_linked(__func__, __builtin_return_address(0), program);
}
}
#pragma GCC visibility pop

}  // namespace cudnn_shim::nvrtc
