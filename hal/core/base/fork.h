// Keeps a forked child away from its parent's objects. The child lacks their threads, and their
// locks may be held forever, so in the child they refuse every call and are never destroyed.

#ifndef HAL_CORE_BASE_FORK_H_
#define HAL_CORE_BASE_FORK_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "hal/core/base/errors.h"
#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"

namespace halyard::internal {

// Remembers the process in which it was constructed.
class ProcessStamp {
 public:
  // Returns true if an ancestor of this process constructed the stamp, before a fork.
  bool inherited() const { return depth_ != driver::fork_history.depth; }

  // Returns FailedPrecondition if the stamp is inherited. `what` names the object that holds it.
  absl::Status Check(const char* what) const {
    if (!inherited()) [[likely]] {
      return absl::OkStatus();
    }
    return Error(absl::StatusCode::kFailedPrecondition, what,
                 " was made before a fork, and works only in the parent");
  }

  // Returns true if this process is a forked child.
  static bool IsInChild() { return driver::fork_history.depth != 0; }

  friend bool operator==(ProcessStamp, ProcessStamp) = default;

 private:
  uint32_t depth_ = driver::fork_history.depth;
};

// An allocator that neither destroys nor frees objects that were allocated before a fork.
template <typename T>
struct ProcessAllocator {
  using value_type = T;

  ProcessAllocator() = default;
  template <typename U>
  ProcessAllocator(const ProcessAllocator<U>& other) : stamp(other.stamp) {}

  T* allocate(size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* items, size_t count) {
    if (!stamp.inherited()) std::allocator<T>().deallocate(items, count);
  }
  template <typename U>
  void destroy(U* item) {
    if (!stamp.inherited()) item->~U();
  }

  friend bool operator==(ProcessAllocator, ProcessAllocator) = default;

  ProcessStamp stamp;
};

// Like `std::make_shared`, for the state behind a handle. A forked child never destroys the state.
template <typename T, typename... Arguments>
std::shared_ptr<T> MakeState(Arguments&&... arguments) {
  return std::allocate_shared<T>(ProcessAllocator<T>(), std::forward<Arguments>(arguments)...);
}

// Keeps `object` alive until the process ends, and reachable, so that leak checkers accept it.
void Leak(std::shared_ptr<const void> object);

// Guards the small process-wide lists. No other lock is taken under it. A fork holds it, so that
// the child finds the lists consistent.
constinit inline driver::Mutex process_mutex;

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_FORK_H_
