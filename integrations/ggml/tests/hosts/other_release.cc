// Preloaded into a host, this makes it report a release of ggml that no backend is built for.

// NOLINTNEXTLINE(readability-identifier-naming): the name is ggml's.
extern "C" [[gnu::visibility("default")]] const char* ggml_version() { return "0.1.2"; }
