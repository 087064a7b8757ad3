#include "shim/jit/lifter.h"

#include <algorithm>
#include <map>

#include "capability/lifting/sources.h"
#include "capability/search/places.h"
#include "shim/core/front/hook_settings.h"
#include "shim/jit/gpu.h"
#include "shim/jit/resident_decoder.h"
#include "support/command.h"
#include "support/fork_safe_lock.h"
#include "support/log.h"
#include "support/memory_file.h"
#include "support/once.h"
#include "support/text.h"
#include "support/trust.h"
#include "support/turn.h"
#include "support/unseen_child.h"
#include "symbols/own_files.h"

namespace cudnn_shim::jit {
namespace {

// The decoder has a limit of its own, which grows with the code.
constexpr int kSecondsToLift = 600;

struct Means {
  Path pack;
  Path cache;
  Path helper;
  Path decoder;
  Path decoders_hook;
  std::vector<Path> shared_caches{};
};

Means find_means() {
  const Environment environment = Environment::current();
  const Path folder = file_containing(reinterpret_cast<void*>(&find_means)).parent_path();
  const auto if_there = [](const Path& file) {
    return access(file.c_str(), R_OK) == 0 ? file : "";
  };
  Means means{if_there(folder / kLiftedPack), LiftedCache::folder_for(environment),
              if_there(folder / "../../bin/shimcheck"), find_decoder(environment),
              folder / kDecoderLibrary};
  const auto objection_to = [](const Path& cache) {
    return Trust({.code = this_process().loaded, .named = preload::settings().trust})
        .objection(cache);
  };
  for (const Path& shared : shared_folders(environment)) {
    const Path cache = if_there(shared / LiftedCache::kFolderName);
    if (!cache.empty() && objection_to(cache).empty()) means.shared_caches.push_back(cache);
  }
  if (if_there(means.cache).empty()) return means;
  const std::string objection = objection_to(means.cache);
  if (objection.empty()) return means;
  log::say_once(log::Level::kWarn, "lifted kernels are not cached, because ", objection);
  means.cache.clear();
  return means;
}

const Means& means() {
  static constinit Once<const Means> found;
  return found.get(find_means);
}

// What a text is made from: an image, or else a whole file.
struct Source {
  std::string_view image{};
  int architecture = 0;
  Path file{};
};

// No variable of the program's reaches the helper.
std::string ask_helper(const LiftedKey& key, const Source& source, const std::string& what) {
  const auto& [image, architecture, file] = source;
  if (means().helper.empty())
    throw NotLifted(
        "this copy of the shim has neither that kernel lifted nor shimcheck to lift it. Run "
        "`shimcheck warm` on the program, and then bundle it again");
  if (means().decoder.empty() && !image.empty())
    throw NotLifted(concat("lifting it needs NVIDIA's ", kDecoder,
                           ". To install that, run `shimcheck fetch --decoder`"));
  const std::string resident =
      image.empty() ? ""
                    : resident_decoder_for(architecture, means().decoder, means().decoders_hook);
  const MemoryFile question;
  if (!question.write(image)) throw std::bad_alloc();
  const Command command({means().helper, kLiftForHostCommand, means().decoder, means().cache,
                         key.group, key.name, file, resident},
                        Environment());
  const std::jthread notice =
      say_unless_stopped(concat("lifting ", what, " for this GPU. Later runs will find it cached"));
  const UnseenOutcome outcome =
      run_unseen(command.argv(), command.envp(), kSecondsToLift, question.descriptor());
  const FileDescriptor unused(outcome.answer);
  std::string answer = question.read();
  if (answer.starts_with(kLiftedMark)) return answer.erase(0, 1);
  if (answer.starts_with(kRefusedMark))
    throw NotLifted(concat("it cannot be lifted, for ", answer.substr(1),
                           ". Use a build for this GPU, which `shimcheck scan` may name"));
  throw NotLifted(concat("the lifter ", outcome.is_stuck ? "did not finish" : "crashed",
                         ". `shimcheck lift` on that file may tell why"));
}

std::string text_for(const LiftedKey& key, const Source& source, const std::string& what) {
  std::optional<std::string> text;
  if (!means().pack.empty()) text = read_from_pack(means().pack, key);
  if (!text) text = LiftedCache(means().cache).read(key);
  for (const Path& cache : means().shared_caches) {
    if (!text) text = LiftedCache(cache).read(key);
  }
  if (text) return std::move(*text);
  const Turn turn(means().cache.parent_path(), key.group + key.name);
  text = LiftedCache(means().cache).read(key);
  return text ? std::move(*text) : ask_helper(key, source, what);
}

// Where a loaded file has its GPU code, and the offsets in there of its own modules.
struct OwnCode {
  std::uintptr_t start = 0;
  std::uint64_t size = 0;
  std::vector<std::string> offsets{};
  std::string refusal{};  // why they are not known
};

OwnCode own_code_of(const Path& path, const link_map& object) {
  OwnCode own;
  try {
    const ElfFile file(path);
    const Elf64_Shdr* code = file.section(".nv_fatbin");
    if (code == nullptr || !file.is_loaded_as(object)) return {};
    own = {object.l_addr + code->sh_addr, code->sh_size};
    own.offsets =
        split(text_for({group_of_file(file), kOwnModules}, {.file = path}, path.filename()), " ");
  } catch (const NotLifted& refusal) {
    own.refusal = refusal.reason;
  } catch (const BadFile&) {
    return {};
  }
  return own;
}

}  // namespace

bool has_means_to_lift() {
  return !means().pack.empty() || !means().shared_caches.empty() ||
         (!means().helper.empty() && !means().decoder.empty());
}

std::string lifted_text(const LiftedKey& key, std::string_view image, int architecture,
                        const std::string& what) {
  return text_for(key, {image, architecture}, what);
}

void require_own(const char* module) {
  using Key = std::pair<Path, Elf64_Addr>;
  static constinit Once<std::map<Key, OwnCode>> all;
  std::map<Key, OwnCode>& known = all.get([] { return std::map<Key, OwnCode>(); });
  const link_map* object = object_containing(module);
  if (object == nullptr) return;
  const Key key{file_containing(module), object->l_addr};
  const auto find = [&]() -> const OwnCode* {
    const ForkSafeLock lock;
    return known.contains(key) ? &known[key] : nullptr;
  };
  if (find() == nullptr) {
    OwnCode made = own_code_of(key.first, *object);
    const ForkSafeLock lock;
    known.emplace(key, std::move(made));
  }
  const OwnCode& code = *find();
  if (!code.refusal.empty()) throw NotLifted(code.refusal);
  const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(module) - code.start;
  if (offset < code.size && std::ranges::count(code.offsets, concat(offset)) == 0)
    throw NotLifted(
        "it may be from one of NVIDIA's libraries, which are never lifted. Use a build for this "
        "GPU, which `shimcheck scan` may name");
}

}  // namespace cudnn_shim::jit
