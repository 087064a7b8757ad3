// The GPU code that a program has registered, as it lies in memory.
#pragma once

#include <optional>

#include "code/fat_binary.h"

namespace cudnn_shim {

// False for anything that is not plainly what nvcc embeds.
bool is_dead_on(const fat_binary::Wrapper& wrapper, Version capability);

// A fat binary of these statements, which any GPU from Maxwell on can load.
std::string module_of_ptx(std::string_view statements);
// The text in such a module.
std::string text_of_ptx(std::string_view statements);

// With the header that it needs inside a module.
std::string image_of_cubin(std::string cubin, Version architecture);
// The module's size changes last and in one step, so a reader finds it whole at any time.
void append_image(std::string& module, std::string_view image);

// A fat binary's module, or a text as one, if it holds PTX that is marked for one GPU. Else empty.
std::string copy_if_marked(const char* code);

// Code that the driver will have to compile for a GPU.
class EmbeddedCode {
 public:
  // Nothing if it has machine code for the GPU or no PTX for it, or is not what nvcc embeds.
  static std::optional<EmbeddedCode> needing_compilation(const void* wrapper, Version capability);
  // Nothing unless all that keeps its PTX from the GPU is a mark, which its texts then lack.
  static std::optional<EmbeddedCode> retargeted(const fat_binary::Wrapper* wrapper,
                                                Version capability);
  // The same for the marked PTX of that architecture, whatever else it holds.
  static std::optional<EmbeddedCode> of_marked_image(const fat_binary::Wrapper* wrapper,
                                                     Version architecture);

  bool is_retargeted() const { return is_retargeted_; }
  const fat_binary::Wrapper* wrapper() const { return wrapper_; }
  // The PTX of each object. Throws ptx::NotUnderstood.
  std::vector<std::string> texts() const;

  // The same code with other texts, for the driver to load. The compiler's options stay.
  class Rewritten {
   public:
    Rewritten(const EmbeddedCode& original, const std::vector<std::string>& texts);
    Rewritten(const Rewritten&) = delete;
    Rewritten& operator=(const Rewritten&) = delete;

    const fat_binary::Wrapper* wrapper() const { return &wrapper_; }

   private:
    std::vector<std::string> modules_;
    std::vector<const char*> objects_;
    fat_binary::Wrapper wrapper_;
  };

 private:
  explicit EmbeddedCode(const fat_binary::Wrapper* wrapper) : wrapper_(wrapper) {}

  const fat_binary::Wrapper* wrapper_;
  // Of each object, the image that the driver would take. Null if it has none.
  std::vector<const char*> images_;
  bool is_retargeted_ = false;
};

}  // namespace cudnn_shim
