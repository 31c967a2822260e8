// Threads and locks for the core and the drivers.

#ifndef HALYARD_DRIVER_THREAD_H_
#define HALYARD_DRIVER_THREAD_H_

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"

namespace halyard::driver {

using Clock = std::chrono::steady_clock;

// std::mutex with lock annotations. ThreadSanitizer cannot see into a packaged absl::Mutex.
class ABSL_LOCKABLE Mutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  bool TryLock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  friend class Condition;

  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex.Lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  Mutex& mutex_;
};

class Condition {
 public:
  // Waits for a notification, and may wake spuriously. Returns false once `deadline` has passed.
  bool Wait(Mutex& mutex, Clock::time_point deadline = Clock::time_point::max())
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);
  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

// A named thread that blocks the process's asynchronous signals. The destructor joins the thread,
// or detaches it if called on the thread itself.
class Thread {
 public:
  struct Stack {
    size_t size_bytes;
    size_t guard_bytes;  // The size of the inaccessible range below the stack.
  };

  // Runs `body` on a new thread. `name` has at most 15 characters, and the default stack follows
  // RLIMIT_STACK. Returns ResourceExhausted if the system cannot create the thread.
  static absl::StatusOr<Thread> Start(const char* name, absl::AnyInvocable<void()> body,
                                      std::optional<Stack> stack = std::nullopt);

  Thread() = default;
  Thread(Thread&& other) noexcept : id_(std::exchange(other.id_, std::nullopt)) {}
  Thread& operator=(Thread&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Thread();

  // Leaves the thread to end by itself.
  void Detach();

 private:
  std::optional<pthread_t> id_;
};

// Returns how many processors the calling thread's affinity mask allows.
uint32_t AvailableProcessors();

// Paces a polling loop: it pauses at first, and then lets other threads have the processor.
class Spinner {
 public:
  // Gives up after `limit`; `Clock::duration::max()` means never.
  explicit Spinner(Clock::duration limit) : limit_(limit) {}

  // Pauses or yields once. Returns false once the limit has passed.
  bool Spin();

 private:
  Clock::duration limit_;
  Clock::time_point start_;
  uint32_t rounds_ = 0;
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_THREAD_H_
