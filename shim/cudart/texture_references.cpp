// The textures and surfaces that a program declares at file scope.
#include "shim/cudart/texture_references.h"

#include <algorithm>
#include <cstring>

#include "shim/cudart/formats.h"
#include "shim/cudart/modules.h"

namespace cudnn_shim::cudart {
namespace {

constexpr int kTextureAlignment = 14;
constexpr int kTexturePitchAlignment = 51;

int dimensions_of(int type) {
  constexpr int kCubemapType = 0x0C;
  return (type & kCubemapType) == kCubemapType ? 3 : type & 3;
}

void apply(const TextureReference& reference, const TextureBinding& binding) {
  const bool reads_integers = !holds_floats(binding.format) && !binding.symbol.reads_normalized;
  require(reads_integers || holds_floats(binding.format) || can_normalize(binding.format),
          Status::kInvalidNormSetting);
  require(!reads_integers || reference.filter == 0, Status::kInvalidFilterSetting);
  const DriverApi& api = driver();
  void* texture = binding.symbol.handle;
  const MipmapSampling& mipmaps = reference.mipmaps;
  checked(api.cuTexRefSetFlags(texture, texture_flags(reference, reads_integers)));
  checked(api.cuTexRefSetFilterMode(texture, reference.filter));
  checked(api.cuTexRefSetMipmapFilterMode(texture, mipmaps.filter));
  checked(api.cuTexRefSetMipmapLevelBias(texture, mipmaps.bias));
  checked(api.cuTexRefSetMipmapLevelClamp(texture, mipmaps.lowest_level, mipmaps.highest_level));
  checked(api.cuTexRefSetMaxAnisotropy(texture, mipmaps.most_anisotropy));
  for (int i = 0; i < dimensions_of(binding.symbol.type); ++i)
    checked(api.cuTexRefSetAddressMode(texture, i, reference.address_modes[i]));
}

bool is_applied(const TextureReference& reference, const TextureBinding& binding) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it has no padding, and any change counts
  return binding.applied && std::memcmp(&*binding.applied, &reference, sizeof(reference)) == 0;
}

// Halves are read through a texture of floats.
void require_readable_as(ElementFormat held, ElementFormat declared) {
  require(held.channels == declared.channels &&
          (held.type == declared.type ||
           (held.type == ElementFormat::kHalf && declared.type == ElementFormat::kFloat)));
}

// One call that binds or unbinds a texture.
class Binder {
 public:
  explicit Binder(const TextureReference* reference)
      : reference_(reference), symbol_(loaded_symbol(state_, reference, SymbolKind::kTexture)) {}

  int device() const { return state_.device; }

  // How far the address lies past one that a texture can start at. The program has to add that.
  size_t misalignment(const void* address, size_t* offset) const {
    const size_t bytes =
        reinterpret_cast<std::uintptr_t>(address) % attribute_of(device(), kTextureAlignment);
    require(bytes == 0 || offset != nullptr);
    store(offset, bytes);
    return bytes;
  }

  template <class Attach>
  Status bind(ElementFormat format, size_t offset, Attach attach) const {
    require_readable_as(format, element_format(reference_->format));
    unbind();
    checked(
        driver().cuTexRefSetFormat(symbol_.handle, format.type, static_cast<int>(format.channels)));
    checked(attach(symbol_.handle));
    const LockedRegistry lock;
    state_.textures.insert_or_assign(reference_, TextureBinding{symbol_, format, offset});
    return Status::kSuccess;
  }

  Status unbind() const {
    size_t offset = 0;
    driver().cuTexRefSetAddress_v2(&offset, symbol_.handle, nullptr, 0);
    const LockedRegistry lock;
    state_.textures.erase(reference_);
    return Status::kSuccess;
  }

  size_t offset() const {
    const LockedRegistry lock;
    const auto binding = state_.textures.find(reference_);
    require(binding != state_.textures.end(), Status::kInvalidTextureBinding);
    return binding->second.offset;
  }

 private:
  ContextState& state_ = current_state();
  const TextureReference* reference_;
  LoadedSymbol symbol_;
};

ElementFormat format_of(Array array, const ChannelFormat* stated) {
  const ElementFormat held = description_of(array).format;
  require_readable_as(held, element_format(required(stated)));
  return held;
}

// A reference is its own symbol. The real runtime leaves the thread's last error alone here.
template <class Reference>
Status find_reference(const Reference** found, const void* symbol, SymbolKind kind,
                      Status otherwise) {
  try {
    loaded_symbol(symbol, kind);
  } catch (const Refusal<Status>& refusal) {
    if (refusal.status != otherwise) throw;
    return otherwise;
  }
  required(found) = static_cast<const Reference*>(symbol);
  return Status::kSuccess;
}

}  // namespace

void update_textures(ContextState& state, const Binary* binary) {
  std::vector<std::pair<const TextureReference*, TextureBinding>> changed;
  {
    const LockedRegistry lock;
    for (const auto& [reference, binding] : state.textures) {
      if (binding.symbol.binary == binary && !is_applied(*reference, binding))
        changed.emplace_back(reference, binding);
    }
  }
  for (const auto& [reference, binding] : changed) {
    const TextureReference fields = *reference;
    apply(fields, binding);
    const LockedRegistry lock;
    const auto entry = state.textures.find(reference);
    if (entry != state.textures.end() && entry->second.format == binding.format)
      entry->second.applied = fields;
  }
}

// The C++ wrapper passes the largest unsigned as the size, to mean the whole allocation.
Status answer::BindTexture(size_t* offset, const TextureReference* texture, const void* address,
                           const ChannelFormat* format, size_t bytes) {
  const Binder binder(texture);
  void* start = nullptr;
  size_t allocated = 0;
  checked(driver().cuMemGetAddressRange_v2(&start, &allocated, address));
  const auto* first = static_cast<const char*>(address);
  bytes = std::min<size_t>(bytes, static_cast<char*>(start) + allocated - first);
  const size_t skipped = binder.misalignment(address, offset);
  return binder.bind(element_format(required(format)), skipped, [&](void* handle) {
    size_t none = 0;
    return driver().cuTexRefSetAddress_v2(&none, handle, first - skipped, bytes + skipped);
  });
}

Status answer::BindTexture2D(size_t* offset, const TextureReference* texture, const void* address,
                             const ChannelFormat* format, size_t width, size_t height,
                             size_t pitch) {
  const Binder binder(texture);
  require(width != 0 && height != 0);
  const ElementFormat element = element_format(required(format));
  const size_t skipped = binder.misalignment(address, offset);
  require(height == 1 || pitch % attribute_of(binder.device(), kTexturePitchAlignment) == 0);
  const DriverArray2d description{width, height, element};
  return binder.bind(element, skipped, [&](void* handle) {
    return driver().cuTexRefSetAddress2D_v3(handle, &description,
                                            static_cast<const char*>(address) - skipped, pitch);
  });
}

Status answer::BindTextureToArray(const TextureReference* texture, Array array,
                                  const ChannelFormat* format) {
  const Binder binder(texture);
  return binder.bind(format_of(array, format), 0,
                     [array](void* handle) { return driver().cuTexRefSetArray(handle, array, 0); });
}

Status answer::BindTextureToMipmappedArray(const TextureReference* texture, MipmappedArray array,
                                           const ChannelFormat* format) {
  const Binder binder(texture);
  return binder.bind(format_of(first_level(array), format), 0, [array](void* handle) {
    return driver().cuTexRefSetMipmappedArray(handle, array, 0);
  });
}

Status answer::UnbindTexture(const TextureReference* texture) { return Binder(texture).unbind(); }

Status answer::GetTextureAlignmentOffset(size_t* offset, const TextureReference* texture) {
  required(offset) = Binder(texture).offset();
  return Status::kSuccess;
}

Status answer::GetTextureReference(const TextureReference** texture, const void* symbol) {
  return find_reference(texture, symbol, SymbolKind::kTexture, Status::kInvalidTexture);
}

Status answer::BindSurfaceToArray(const SurfaceReference* surface, Array array,
                                  const ChannelFormat* /*format*/) {
  return checked(
      driver().cuSurfRefSetArray(loaded_symbol(surface, SymbolKind::kSurface).handle, array, 0));
}

Status answer::GetSurfaceReference(const SurfaceReference** surface, const void* symbol) {
  return find_reference(surface, symbol, SymbolKind::kSurface, Status::kInvalidSurface);
}

}  // namespace cudnn_shim::cudart
