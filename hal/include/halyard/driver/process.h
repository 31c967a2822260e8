// Helpers for coexisting with the application's forks, exit and floating-point mode.

#ifndef HALYARD_DRIVER_PROCESS_H_
#define HALYARD_DRIVER_PROCESS_H_

#include <atomic>
#include <cfenv>
#include <cstdint>

namespace halyard::driver {

// Describes the forks that led to this process. Only a new, single-threaded child changes it.
struct ForkHistory {
  uint32_t depth = 0;
  bool interrupted_a_delay = false;  // True if a fork did not wait for a `ForkDelay`.
};
[[gnu::visibility("hidden")]] extern constinit ForkHistory fork_history;

// While a `ForkDelay` exists, a fork on another thread waits. Use one around calls that load or
// unload libraries, register exit handlers or take process-wide locks: a child that inherits such a
// call half done crashes or hangs, even if it only exits. Delays may be nested.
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

// A scope guard that sets the thread's floating-point mode to the default. Use one around calls
// that load a library, which may switch denormals off; that compile, which may trap; or that start
// a thread, which inherits the mode.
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
// has opened. If a built-in driver's own handler may be registered later, that handler must call
// this one first.
inline constinit std::atomic<void (*)()> finish_work_at_exit = nullptr;

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_PROCESS_H_
