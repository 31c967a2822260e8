#include "halyard/driver/thread.h"

#include <sched.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <memory>
#include <system_error>
#include <thread>

#include "absl/strings/str_cat.h"

namespace halyard::driver {
namespace {

struct Launch {
  const char* name;
  absl::AnyInvocable<void()> body;
};

void* RunThread(void* argument) {
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  pthread_setname_np(pthread_self(), launch->name);
  // Results must not depend on the rounding and flushing modes of the creating thread.
  std::fesetenv(FE_DFL_ENV);
  launch->body();
  return nullptr;
}

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

bool Condition::Wait(Mutex& mutex, Clock::time_point deadline) {
  std::unique_lock lock(mutex.mutex_, std::adopt_lock);
  bool in_time = true;
  if (deadline == Clock::time_point::max()) {
    condition_.wait(lock);
  } else {
    in_time = condition_.wait_until(lock, deadline) == std::cv_status::no_timeout;
  }
  (void)lock.release();
  return in_time;
}

absl::StatusOr<Thread> Thread::Start(const char* name, absl::AnyInvocable<void()> body,
                                     std::optional<Stack> stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack) {
    pthread_attr_setstacksize(&attributes, stack->size_bytes);
    pthread_attr_setguardsize(&attributes, stack->guard_bytes);
  }
  // A thread inherits its creator's signal mask. Faults stay unblocked for the crash handler.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPROF}) {
    sigdelset(&blocked, signal);
  }
  auto* launch = new Launch{name, std::move(body)};
  pthread_t id;
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const int error = pthread_create(&id, &attributes, RunThread, launch);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    delete launch;
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start the thread ", name,
                     " or map its stack: ", std::generic_category().message(error)));
  }
  Thread thread;
  thread.id_ = id;
  return thread;
}

Thread::~Thread() {
  if (id_ && pthread_equal(*id_, pthread_self()) != 0) Detach();
  if (id_) pthread_join(*id_, nullptr);
}

void Thread::Detach() {
  if (id_) pthread_detach(*std::exchange(id_, std::nullopt));
}

uint32_t AvailableProcessors() {
  cpu_set_t sets[8192 / CPU_SETSIZE];  // The most processors that Linux can be built for.
  if (sched_getaffinity(0, sizeof(sets), sets) != 0) return 1;
  return std::max(1, CPU_COUNT_S(sizeof(sets), sets));
}

bool Spinner::Spin() {
  // Most hand-offs take a few microseconds, so the first rounds do not read the clock.
  constexpr uint32_t kPauses = 128;
  if (limit_ == Clock::duration::zero()) return false;
  if (++rounds_ % kPauses != 0) {
    Pause();
    return true;
  }
  const Clock::time_point now = Clock::now();
  if (start_ == Clock::time_point()) start_ = now;
  if (now - start_ >= limit_) return false;
  std::this_thread::yield();
  return true;
}

}  // namespace halyard::driver
