// The names of our own files, and of the symbols that mark them.
#pragma once

namespace cudnn_shim {

// Exported by every file of ours, so that none is ever mistaken for a backend or a host.
inline constexpr const char* kShimMarker = "cudnn_shim_marker";
// Exported by the CPU stand-in of the tests, which is only ever used when named.
inline constexpr const char* kStandInMarker = "cudnn_shim_stand_in";

// These lie beside the generations' folders.
inline constexpr const char* kOpenLibrary = "libpreload-open.so";
inline constexpr const char* kMaskLibrary = "libpreload-mask.so";
inline constexpr const char* kJitLibrary = "libpreload-jit.so";
inline constexpr const char* kExecLibrary = "libpreload-exec.so";
inline constexpr const char* kVariablesLibrary = "libpreload-variables.so";
inline constexpr const char* kDecoderLibrary = "libpreload-decoder.so";
inline constexpr const char* kCoreLibrary = "libshim-core.so";
// Its libraries only let a program start, so it is searched last.
inline constexpr const char* kLastResortFolder = "cupti";

// It names the folder below which `run` has mounted its files into a container: `cache`, and the
// numbered entries of `data` and `settings`.
inline constexpr const char* kMountedVariable = "SHIMCHECK_MOUNTED";
// The first program in a container. It lies beside the hooks.
inline constexpr const char* kEnteringProgram = "enter";

// Where `bundle` keeps all those inside an application.
inline constexpr const char* kBundleFolder = ".cudnn-shim";

}  // namespace cudnn_shim
