// Plays a static cuSOLVER whose version function the linker has left out.
extern "C" [[gnu::visibility("default")]] int cusolverDnCreate(void** /*handle*/) { return 1234; }
