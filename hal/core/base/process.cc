#include "halyard/driver/process.h"

#include <pthread.h>

#include <ctime>

namespace halyard::driver {
namespace {

constexpr time_t kLongestForkDelaySeconds = 5;

// Each thread with a `ForkDelay` holds `fork_lock` as a reader, and a fork takes it as the writer.
// The lock prefers writers, since busy threads could otherwise starve the fork.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t fork_lock = kUnlocked;
constinit thread_local int delays_of_thread = 0;
constinit thread_local bool fork_has_lock = false;

void AwaitDelays() {
  timespec deadline = {};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kLongestForkDelaySeconds;
  // A vendor may fork within a call of ours, to run a helper program.
  fork_has_lock = delays_of_thread == 0 && pthread_rwlock_timedwrlock(&fork_lock, &deadline) == 0;
}

void ResumeInParent() {
  if (fork_has_lock) pthread_rwlock_unlock(&fork_lock);
}

void ResumeInChild() {
  ++fork_history.depth;
  fork_history.interrupted_a_delay |= !fork_has_lock;
  // The child reinitializes the lock, which knows its writer by a thread id that the fork changed.
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
  pthread_rwlock_init(&fork_lock, &attributes);
  if (delays_of_thread != 0) pthread_rwlock_rdlock(&fork_lock);
}

[[gnu::constructor]] void DelayForks() {
  pthread_atfork(AwaitDelays, ResumeInParent, ResumeInChild);
}

}  // namespace

constinit ForkHistory fork_history;

ForkDelay::ForkDelay() {
  if (delays_of_thread++ == 0) pthread_rwlock_rdlock(&fork_lock);
}

ForkDelay::~ForkDelay() {
  if (--delays_of_thread == 0) pthread_rwlock_unlock(&fork_lock);
}

}  // namespace halyard::driver
