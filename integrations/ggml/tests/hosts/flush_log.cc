// llama.cpp's programs log on a thread, and exit without waiting for it. Preloaded into one, this
// keeps the last lines, which tests read, from being lost on a busy machine.

// NOLINTBEGIN(readability-identifier-naming): the names are llama.cpp's.
struct common_log;
[[gnu::weak, gnu::visibility("default")]] common_log* common_log_main();
[[gnu::weak, gnu::visibility("default")]] void common_log_pause(common_log* log);
// NOLINTEND(readability-identifier-naming)

namespace {

// Pausing the log waits for its thread to write what is queued.
[[gnu::destructor]] void FlushLog() {
  if (common_log_pause != nullptr) common_log_pause(common_log_main());
}

}  // namespace
