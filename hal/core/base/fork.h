// Keeps the child of a fork away from its parent's objects. The child has none of the threads that
// serve them, and their locks may be held for good, so there they refuse every call and are never
// destroyed.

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
  // Whether it was constructed before a fork that made this process.
  bool inherited() const { return depth_ != driver::fork_history.depth; }

  // FailedPrecondition if it is inherited. `what` names the object that it is a member of.
  absl::Status Check(const char* what) const {
    if (!inherited()) [[likely]] {
      return absl::OkStatus();
    }
    return Error(absl::StatusCode::kFailedPrecondition, what,
                 " was made before a fork, and works only in the parent");
  }

  // Whether a fork has made this process.
  static bool IsInChild() { return driver::fork_history.depth != 0; }

  friend bool operator==(ProcessStamp, ProcessStamp) = default;

 private:
  uint32_t depth_ = driver::fork_history.depth;
};

// An allocator that leaks what it has inherited.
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

// As `std::make_shared`, for the state behind a handle. The child of a fork never destroys it.
template <typename T, typename... Arguments>
std::shared_ptr<T> MakeState(Arguments&&... arguments) {
  return std::allocate_shared<T>(ProcessAllocator<T>(), std::forward<Arguments>(arguments)...);
}

// Keeps an object for as long as the process lasts, where a leak checker still finds it.
void Leak(std::shared_ptr<const void> object);

// Guards the process's small lists. No other lock is taken under it, and a fork holds it, so that a
// child finds the lists whole.
constinit inline driver::Mutex process_mutex;

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_FORK_H_
