#include "drivers/common/fork.h"

#include <pthread.h>

#include <ctime>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace halyard::common {
namespace {

constexpr absl::Duration kLongestForkDelay = absl::Seconds(5);

// Each thread with a `ForkDelay` reads it, and a fork writes it. It prefers the fork, which busy
// threads would otherwise keep out.
constexpr pthread_rwlock_t kUnlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t fork_lock = kUnlocked;
constinit thread_local int delays_of_thread = 0;
constinit thread_local bool fork_has_lock = false;

// These change only in a new child, which has one thread.
constinit uint32_t fork_depth = 0;
constinit bool fork_interrupted_a_call = false;

void AwaitDelays() {
  const timespec deadline = absl::ToTimespec(absl::Now() + kLongestForkDelay);
  // A vendor may fork within a call of ours, to run a helper program.
  fork_has_lock = delays_of_thread == 0 && pthread_rwlock_timedwrlock(&fork_lock, &deadline) == 0;
}

void ResumeInParent() {
  if (fork_has_lock) pthread_rwlock_unlock(&fork_lock);
}

void ResumeInChild() {
  ++fork_depth;
  fork_interrupted_a_call |= !fork_has_lock;
  // Unlocking would not do: the lock knows its writer by an id that the fork has changed.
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

ForkDelay::ForkDelay() {
  if (delays_of_thread++ == 0) pthread_rwlock_rdlock(&fork_lock);
}

ForkDelay::~ForkDelay() {
  if (--delays_of_thread == 0) pthread_rwlock_unlock(&fork_lock);
}

absl::StatusOr<VendorUsers::User> VendorUsers::Join(const char* vendor) {
  if (fork_interrupted_a_call) {
    return absl::UnavailableError(
        "the fork that made this process interrupted a call into a GPU vendor's library");
  }
  if (!empty() && fork_depth_ != fork_depth) return StartedBeforeFork(vendor);
  fork_depth_ = fork_depth;
  ++count_;
  return User(this);
}

absl::Status StartedBeforeFork(const char* vendor) {
  return absl::UnavailableError(
      absl::StrCat(vendor, " was started before a fork, and works only in the parent; fork before ",
                   "listing or opening devices, or run a new program in the child"));
}

}  // namespace halyard::common
