// Shields the calling thread from a host object's constructors and destructors.

#ifndef DRIVERS_CPU_LOADER_GUARD_H_
#define DRIVERS_CPU_LOADER_GUARD_H_

#include <sched.h>

#include <clocale>
#include <csignal>

#include "halyard/driver/process.h"

namespace halyard::cpu {

// Surrounds a call of the system's loader. While the guard lives, the thread has the default
// floating-point mode, and other threads' forks wait. The destructor restores the thread's mode,
// signal mask, signal stack, affinity and locale.
//
// Guards do not exclude each other. If they did, a guard in a library's constructor, under the
// loader's lock, would deadlock with one whose thread waits for that lock.
class LoaderGuard {
 public:
  LoaderGuard();
  LoaderGuard(const LoaderGuard&) = delete;
  LoaderGuard& operator=(const LoaderGuard&) = delete;
  ~LoaderGuard();

 private:
  const driver::ForkDelay fork_delay_;
  const driver::DefaultFloatMode float_mode_;
  const locale_t locale_ = uselocale(nullptr);
  sigset_t mask_;
  stack_t signal_stack_;
  cpu_set_t processors_[8192 / CPU_SETSIZE] = {};  // The most that Linux can be built for.
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LOADER_GUARD_H_
