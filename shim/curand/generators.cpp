// CUDA 10.1 changed the order in which some generators give their numbers, and 11 brought the old
// one back under a new name. A program gets the old one, so that its seeds mean what they did.
#include "shim/curand/generators.h"

#include <set>
#include <utility>

#include "support/fork_safe_lock.h"

namespace cudnn_shim::curand {
namespace {

template <class Use>
auto with_quasi_random_ones(Use use) {
  static constinit ProcessWide<std::set<Generator>> shared("quasi-random generators");
  std::set<Generator>& generators = shared.get();
  const ForkSafeLock lock;
  return use(generators);
}

Status create_by(Status (*create)(Generator*, int), Generator* generator, int type) {
  // A host that ignores the status then passes on a null generator, not a wild one.
  required(generator) = nullptr;
  check(create(generator, type));
  if (passes_through()) return Status::kSuccess;
  const bool is_quasi = type >= generator_type::kFirstQuasiRandom;
  try {
    // The set is made here in any case, so that destroying a generator needs no memory.
    with_quasi_random_ones([generator, is_quasi](auto& all) {
      if (is_quasi) all.insert(*generator);
    });
    if (!is_quasi) check(native::SetGeneratorOrdering(*generator, ordering::kLegacy));
  } catch (const std::exception&) {
    native::DestroyGenerator(std::exchange(*generator, nullptr));
    throw;
  }
  return Status::kSuccess;
}

}  // namespace

bool is_quasi_random(Generator generator) {
  return with_quasi_random_ones([generator](const auto& all) { return all.contains(generator); });
}

Status answer::create_generator(Generator* generator, int type) {
  required(generator) = nullptr;
  backend_for_handle();
  return create_by(native::CreateGenerator, generator, type);
}

Status upgrade::create_host_generator(Generator* generator, int type) {
  return create_by(native::CreateGeneratorHost, generator, type);
}

Status upgrade::destroy_generator(Generator generator) {
  with_quasi_random_ones([generator](auto& all) { all.erase(generator); });
  return native::DestroyGenerator(generator);
}

Status upgrade::set_ordering(Generator generator, int order) {
  require(order != ordering::kLegacy && order != ordering::kDynamic);
  const bool has_changed = order == ordering::kBest || order == ordering::kDefault;
  return native::SetGeneratorOrdering(generator, has_changed ? ordering::kLegacy : order);
}

}  // namespace cudnn_shim::curand
