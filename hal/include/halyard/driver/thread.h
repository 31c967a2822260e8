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
  // May wake for no reason. False once the deadline has passed.
  bool Wait(Mutex& mutex, Clock::time_point deadline = Clock::time_point::max())
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);
  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

// A named thread that takes none of the process's asynchronous signals. The destructor joins it,
// unless it runs on that very thread, which is then left to end by itself.
class Thread {
 public:
  struct Stack {
    size_t size_bytes;
    size_t guard_bytes;  // Of addresses below the stack, any access to which faults.
  };

  // `name` has at most 15 characters. The default stack follows RLIMIT_STACK. ResourceExhausted if
  // the system has no thread to give.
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

// How many processors the calling thread's affinity mask allows.
uint32_t AvailableProcessors();

// Paces a polling loop: it pauses at first, and then lets other threads have the processor.
class Spinner {
 public:
  // Gives up after `limit`; `Clock::duration::max()` means never.
  explicit Spinner(Clock::duration limit) : limit_(limit) {}

  // Lets a moment pass. False once the time is up.
  bool Spin();

 private:
  Clock::duration limit_;
  Clock::time_point start_;
  uint32_t rounds_ = 0;
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_THREAD_H_
