// How a decoder that stays in memory is reached. nvdisasm needs a third of a second to start, which
// is several times what lifting and compiling a usual kernel take.
//
// It is started with libpreload-decoder.so, and with the name of an abstract socket in place of its
// file. A client sends instruction words, and gets their text and then kEndOfText.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

namespace cudnn_shim::resident_decoder {

inline constexpr char kStartOfName[] = "cudnn-shim-decoder-";
inline constexpr char kEndOfText = '\0';
// It ends when nobody has asked for this long.
inline constexpr int kIdleSeconds = 3;

// Any decoder that takes longer is stuck. It needs a fiftieth of a millisecond for a word.
inline unsigned most_seconds_for(size_t input_bytes) { return 60 + input_bytes / 16'000; }

// `call` is bind or connect. Returns whether it succeeded.
inline bool with_address(int (*call)(int, const sockaddr*, socklen_t), int socket,
                         const char* name) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::memcpy(address.sun_path + 1, name, strnlen(name, sizeof(address.sun_path) - 1));
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

// Anyone can see such a name. A process of another container has no number here.
inline bool leads_to_own_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() &&
         peer.pid != 0;
}

}  // namespace cudnn_shim::resident_decoder
