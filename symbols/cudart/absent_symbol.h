// What to say when a program uses a symbol that it registered, and that its GPU code lacks.
#pragma once

#include "support/text.h"

namespace cudnn_shim {

inline std::string absence_of(std::string_view kind, std::string_view name) {
  return concat("the program uses the ", kind, " ", name,
                ", which is not in its code for this GPU. If it was built only "
                "for some architectures, name an older one with --report-cc, or rebuild it");
}

}  // namespace cudnn_shim
