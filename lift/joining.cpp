#include "lift/joining.h"

#include "lift/emit.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr std::uint8_t kTextureSymbol = 10;
constexpr std::uint8_t kSurfaceSymbol = 11;

std::string with_own_names(std::string text, std::size_t number) {
  for (const std::string_view name : {"lifted_shared", "lifted_literals", "lifted_routine"}) {
    std::string renamed;
    std::size_t done = 0;
    for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, done)) {
      renamed.append(text, done, at - done).append(concat(name, number, "_"));
      done = at + name.size();
    }
    text = renamed.append(text, done);
  }
  return text;
}

}  // namespace

std::vector<std::uint32_t> kernels_with_references(const SourceModule& module) {
  std::vector<std::uint32_t> kernels = module.kernels();
  std::erase_if(kernels, [&cubin = module.cubin()](std::uint32_t kernel) {
    return cubin.relocations_of(concat(".nv.constant0.", cubin.symbols()[kernel].name)).empty();
  });
  return kernels;
}

std::string joined(const SourceModule& module, const std::vector<std::string>& kernels) {
  const std::string head = head_of_module(module.cubin().architecture());
  std::set<std::string> declarations;
  for (const Cubin::Symbol& symbol : module.cubin().symbols()) {
    if ((symbol.type == kTextureSymbol || symbol.type == kSurfaceSymbol) &&
        is_identifier(symbol.name))
      declarations.insert(concat(".visible .global ",
                                 symbol.type == kTextureSymbol ? ".texref " : ".surfref ",
                                 symbol.name, ";"));
  }
  std::string functions;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    // An empty line ends its declarations.
    const std::string text = with_own_names(kernels[i], i);
    const std::size_t end = text.find("\n\n", head.size() - 1);
    for (std::string& line : split(text.substr(head.size(), end + 1 - head.size()), "\n"))
      declarations.insert(std::move(line));
    functions.append(text, end);
  }
  return head + join({declarations.begin(), declarations.end()}, "\n") + functions;
}

}  // namespace cudnn_shim::lift
