#include "drivers/cpu/loader_guard.h"

#include <pthread.h>

namespace halyard::cpu {

LoaderGuard::LoaderGuard() {
  pthread_sigmask(SIG_BLOCK, nullptr, &mask_);
  sigaltstack(nullptr, &signal_stack_);
  sched_getaffinity(0, sizeof(processors_), processors_);
}

LoaderGuard::~LoaderGuard() {
  // Set the affinity only if it changed, or the thread would stop following its cpuset as it grows.
  decltype(processors_) now = {};
  sched_getaffinity(0, sizeof(now), now);
  if (!CPU_EQUAL_S(sizeof(now), now, processors_))
    sched_setaffinity(0, sizeof(processors_), processors_);
  uselocale(locale_);
  sigaltstack(&signal_stack_, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

}  // namespace halyard::cpu
