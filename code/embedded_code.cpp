#include "code/embedded_code.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "code/payload.h"
#include "code/ptx/marks.h"
#include "code/ptx/statements.h"
#include "code/walker.h"

namespace cudnn_shim {
namespace {

using namespace fat_binary;

constexpr std::uint16_t kImageVersion = 0x101;
constexpr std::uint64_t kFlagsOf64BitLinux = 0x11;

template <class T>
T header_at(const void* place) {
  T header;
  std::memcpy(&header, place, sizeof(header));
  return header;
}

template <class T>
std::string bytes_of(const T& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

// Null if it has none for this GPU.
const char* image_for(const char* module, Version capability) {
  const std::optional<Module> choices = module_at(module);
  const DeviceImage* best = choices ? choices->image_for(capability) : nullptr;
  return best != nullptr ? module + choices->image_offsets[best - choices->images.data()] : nullptr;
}

bool is_ptx(const char* image) {
  return image != nullptr && header_at<ImageHeader>(image).kind == kPtxKind &&
         header_at<ImageHeader>(image).header_size >= sizeof(LongImageHeader);
}

std::string text_in(const char* image) {
  if (!is_ptx(image)) throw ptx::NotUnderstood("a part of it is not PTX");
  std::optional<std::string> text = payload_of(image, UINT64_MAX);
  if (!text) throw ptx::NotUnderstood("it does not decompress");
  text->resize(std::strlen(text->c_str()));
  return std::move(*text);
}

std::string module_with(const char* image, std::string text, std::uint64_t dropped_flags = 0) {
  // At least one null ends the text.
  text.resize((text.size() / 8 + 1) * 8);
  auto header = header_at<LongImageHeader>(image);
  header.payload_size = text.size();
  header.flags &= ~(kLz4Flag | kZstdFlag | dropped_flags);
  header.compressed_size = 0;
  header.plain_size = 0;
  const ModuleHeader module{kModuleMagic, 1, sizeof(ModuleHeader),
                            header.header_size + text.size()};
  return bytes_of(module) + bytes_of(header) +
         std::string(image + sizeof(header), image + header.header_size) + text;
}

std::string module_of_text(std::string text, DeviceImage target) {
  // The header ends in an empty list of the compiler's options.
  struct Header : LongImageHeader {
    std::uint64_t no_options;
  } header{};
  header.kind = kPtxKind;
  header.version = kImageVersion;
  header.header_size = sizeof(header);
  header.options = sizeof(LongImageHeader);
  header.code_major = target.scope == DeviceImage::Scope::kPlain ? 6 : 8;
  header.architecture = number_of_target(target.architecture);
  header.flags = kFlagsOf64BitLinux;
  if (target.scope == DeviceImage::Scope::kExact) header.flags |= kExactFlag;
  if (target.scope == DeviceImage::Scope::kFamily) header.flags |= kFamilyFlag;
  return module_with(reinterpret_cast<const char*>(&header), std::move(text));
}

}  // namespace

bool is_dead_on(const Wrapper& wrapper, Version capability) {
  const auto is_dead = [capability](const char* address) {
    const std::optional<Module> module = module_at(address);
    return module && !module->images.empty() && module->fate_on(capability) == Fate::kDead;
  };
  if (wrapper.magic != kWrapperMagic || !is_dead(wrapper.module)) return false;
  if (wrapper.version != kRelocatableVersion) return wrapper.version == 1;
  // The driver links relocatable code anew, if every object allows that.
  const char* const* object = wrapper.objects;
  while (object != nullptr && *object != nullptr && !is_dead(*object)) ++object;
  return object != nullptr && *object != nullptr;
}

std::string module_of_ptx(std::string_view statements) {
  return module_of_text(text_of_ptx(statements), {DeviceImage::Kind::kPtx, {5}});
}

std::string text_of_ptx(std::string_view statements) {
  return std::string(".version 6.0\n.target sm_50\n.address_size 64\n").append(statements);
}

std::string image_of_cubin(std::string cubin, Version architecture) {
  cubin.resize((cubin.size() + 7) / 8 * 8);
  LongImageHeader header{};
  header.kind = kMachineCodeKind;
  header.version = kImageVersion;
  header.header_size = sizeof(header);
  header.payload_size = cubin.size();
  header.code_major = 1;
  header.code_minor = 7;
  header.architecture = number_of_target(architecture);
  header.flags = kFlagsOf64BitLinux;
  return bytes_of(header) + cubin;
}

void append_image(std::string& module, std::string_view image) {
  module += image;
  std::atomic_ref(reinterpret_cast<ModuleHeader*>(module.data())->payload_size) += image.size();
}

std::string copy_if_marked(const char* code) {
  if (const std::optional<Module> module = module_at(code)) {
    const bool is_marked = std::ranges::any_of(module->images, &DeviceImage::is_marked_ptx);
    const auto header = header_at<ModuleHeader>(code);
    return is_marked ? std::string(code, header.header_size + header.payload_size) : "";
  }
  const std::optional<DeviceImage> target = ptx::marked_target_of(code);
  return target ? module_of_text(code, *target) : "";
}

std::optional<EmbeddedCode> EmbeddedCode::retargeted(const Wrapper* wrapper, Version capability) {
  if (wrapper->magic != kWrapperMagic || wrapper->version != 1) return std::nullopt;
  const std::optional<Module> module = module_at(wrapper->module);
  const DeviceImage* marked = module ? ptx_to_retarget(module->images, capability) : nullptr;
  return marked != nullptr ? of_marked_image(wrapper, marked->architecture) : std::nullopt;
}

std::optional<EmbeddedCode> EmbeddedCode::of_marked_image(const Wrapper* wrapper,
                                                          Version architecture) {
  const Module module = module_at(wrapper->module).value_or(Module());
  for (std::size_t i = 0; i < module.images.size(); ++i) {
    if (!module.images[i].is_marked_ptx() || module.images[i].architecture != architecture)
      continue;
    EmbeddedCode code(wrapper);
    code.images_ = {wrapper->module + module.image_offsets[i]};
    code.is_retargeted_ = true;
    return code;
  }
  return std::nullopt;
}

std::optional<EmbeddedCode> EmbeddedCode::needing_compilation(const void* wrapper,
                                                              Version capability) {
  if (wrapper == nullptr || header_at<std::uint32_t>(wrapper) != kWrapperMagic) return std::nullopt;
  EmbeddedCode code(static_cast<const Wrapper*>(wrapper));
  const auto& [magic, version, module, objects] = *code.wrapper_;
  const char* own = image_for(module, capability);
  if (version == 1) {
    code.images_ = {own};
  } else if (version == kRelocatableVersion && own == nullptr && objects != nullptr) {
    for (const auto* object = objects; *object != nullptr; ++object)
      code.images_.push_back(image_for(*object, capability));
  }
  if (std::none_of(code.images_.begin(), code.images_.end(), is_ptx)) return std::nullopt;
  return code;
}

std::vector<std::string> EmbeddedCode::texts() const {
  std::vector<std::string> texts(images_.size());
  std::transform(images_.begin(), images_.end(), texts.begin(), text_in);
  if (is_retargeted_) ptx::remove_mark(texts.front());
  return texts;
}

EmbeddedCode::Rewritten::Rewritten(const EmbeddedCode& original,
                                   const std::vector<std::string>& texts)
    : wrapper_(*original.wrapper_) {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!texts[i].empty())
      modules_.push_back(module_with(original.images_[i], texts[i],
                                     original.is_retargeted_ ? kExactFlag | kFamilyFlag : 0));
  }
  for (const std::string& module : modules_) objects_.push_back(module.data());
  objects_.push_back(nullptr);
  if (wrapper_.version == kRelocatableVersion) {
    wrapper_.objects = objects_.data();
  } else {
    wrapper_.module = objects_.front();
  }
}

}  // namespace cudnn_shim
