#include "drivers/cpu/loader_guard.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {
namespace {

bool IsSameAction(const struct sigaction& a, const struct sigaction& b) {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&a.sa_mask, signal) != sigismember(&b.sa_mask, signal)) return false;
  }
  return a.sa_handler == b.sa_handler && a.sa_flags == b.sa_flags;
}

// The signal handlers from before the guards that restore them. Guards that overlap share one copy,
// or the second would take what the first one's object has set for the process's own.
class SavedHandlers {
 public:
  void Acquire() {
    const driver::MutexLock lock(mutex_);
    if (users_ == 0) {
      for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, nullptr, &actions_[signal]);
    }
    ++users_;
  }

  void Release() {
    const driver::MutexLock lock(mutex_);
    Restore();
    --users_;
  }

  // In the child of a fork, where only `own_users` are left.
  void DropOtherThreads(int own_users) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    std::construct_at(&mutex_);
    if (users_.exchange(own_users) != own_users) Restore();
  }

 private:
  // Leaves the unchanged ones alone, since setting a signal to be ignored discards a pending one.
  void Restore() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (int signal = 1; signal < NSIG; ++signal) {
      struct sigaction now = {};
      if (sigaction(signal, nullptr, &now) == 0 && !IsSameAction(now, actions_[signal])) {
        sigaction(signal, &actions_[signal], nullptr);
      }
    }
  }

  driver::Mutex mutex_;
  std::atomic<int> users_ = 0;
  std::array<struct sigaction, NSIG> actions_ ABSL_GUARDED_BY(mutex_) = {};
};

constinit SavedHandlers saved_handlers;

// A thread has several guards if a constructor itself loads an object.
constinit thread_local int own_handler_guards = 0;

[[gnu::constructor]] void RestoreHandlersInChildren() {
  pthread_atfork(nullptr, nullptr, [] { saved_handlers.DropOtherThreads(own_handler_guards); });
}

}  // namespace

bool MaySetSignalHandlers(const ElfFile& file) {
  const auto is_suspect = [](const ElfFile::Symbol& symbol) {
    const std::string_view name = symbol.name;
    return !symbol.is_defined() &&
           (name.starts_with("sig") || name.ends_with("signal") || name.ends_with("sigaction") ||
            name == "syscall" || name.starts_with("dl"));
  };
  return std::ranges::any_of(file.symbols(), is_suspect) || !file.ExtraLibraries().empty();
}

LoaderGuard::LoaderGuard(bool restores_handlers) : restores_handlers_(restores_handlers) {
  if (restores_handlers_) {
    saved_handlers.Acquire();
    ++own_handler_guards;
  }
  pthread_sigmask(SIG_BLOCK, nullptr, &mask_);
  sigaltstack(nullptr, &signal_stack_);
}

LoaderGuard::~LoaderGuard() {
  if (restores_handlers_) {
    --own_handler_guards;
    saved_handlers.Release();
  }
  sigaltstack(&signal_stack_, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

}  // namespace halyard::cpu
