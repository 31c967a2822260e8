// Shields the process from a host object's constructors and destructors.

#ifndef DRIVERS_CPU_LOADER_GUARD_H_
#define DRIVERS_CPU_LOADER_GUARD_H_

#include <csignal>

#include "drivers/cpu/elf_file.h"
#include "halyard/driver/process.h"

namespace halyard::cpu {

// Whether the object imports anything through which it could set a signal's handler.
bool MaySetSignalHandlers(const ElfFile& file);

// Surrounds a call of the system's loader. Meanwhile the thread has the default floating-point mode
// and other threads' forks wait. Afterwards the thread has its mode, signal mask and signal stack
// back.
//
// Guards do not exclude each other. If they did, one that is made in a library's constructor, under
// the loader's lock, would deadlock with one that waits for that lock.
class LoaderGuard {
 public:
  // `restores_handlers` also puts back the process's signal handlers. That undoes what other
  // threads set meanwhile too, so it is only for objects that may set some.
  explicit LoaderGuard(bool restores_handlers);
  LoaderGuard(const LoaderGuard&) = delete;
  LoaderGuard& operator=(const LoaderGuard&) = delete;
  ~LoaderGuard();

 private:
  const driver::ForkDelay fork_delay_;
  const driver::DefaultFloatMode float_mode_;
  const bool restores_handlers_;
  sigset_t mask_;
  stack_t signal_stack_;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_LOADER_GUARD_H_
