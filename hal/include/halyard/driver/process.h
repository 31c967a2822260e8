// Being a guest in someone else's process: its forks, its exit and its floating-point mode.

#ifndef HALYARD_DRIVER_PROCESS_H_
#define HALYARD_DRIVER_PROCESS_H_

#include <atomic>
#include <cfenv>
#include <cstdint>

namespace halyard::driver {

// What the forks that led to this process have left. It changes only in a new child, which has one
// thread.
struct ForkHistory {
  uint32_t depth = 0;
  bool interrupted_a_delay = false;  // One of them went ahead of a `ForkDelay`.
};
[[gnu::visibility("hidden")]] extern constinit ForkHistory fork_history;

// While one lives, a fork on another thread waits. It covers calls that load or unload libraries,
// register exit handlers or take process-wide locks: a child that inherits one of those half done
// crashes or hangs, even if it only exits. They may be nested.
//
// The wait ends after five seconds, since the call may itself be waiting for the thread that forks,
// or for a lock that another library has taken for the fork.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

// Gives the thread the default floating-point mode while it lives, and then restores the caller's.
// It covers calls that load a library, which may switch denormals off; that compile, which may
// trap; or that start a thread, which inherits the mode.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_ = {};
};

// The core's exit handler, which finishes all work that can run. It is registered after each device
// has opened. A built-in driver whose own handler may be registered later than that calls it first.
inline constinit std::atomic<void (*)()> finish_work_at_exit = nullptr;

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_PROCESS_H_
