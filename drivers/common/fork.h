// What the GPU drivers need so that a forked child neither hangs nor crashes. The core keeps the
// child away from its parent's objects; this is about the state of vendors' libraries.

#ifndef HALYARD_DRIVERS_COMMON_FORK_H_
#define HALYARD_DRIVERS_COMMON_FORK_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace halyard::common {

// While one lives, a fork on another thread waits. It covers calls that load or unload libraries,
// register exit handlers or take a vendor's process-wide locks: a child that inherits one of those
// half done crashes or hangs, even if it only exits. They may be nested.
//
// The wait ends after five seconds, since the call may itself need a lock that another library has
// taken for the fork. That child is then refused every vendor.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

// Counts the users of a vendor's library that does not survive a fork. Each is a static variable.
class VendorUsers {
 public:
  struct Leave {
    void operator()(VendorUsers* users) const { --users->count_; }
  };
  using User = std::unique_ptr<VendorUsers, Leave>;

  // Call it before starting the vendor. Unavailable if the vendor had a user at a fork that made
  // this process.
  absl::StatusOr<User> Join(const char* vendor);

  // Keeps the user for as long as the process lasts.
  static void Keep(User user) { ++user->count_; }

  bool empty() const { return count_ == 0; }

 private:
  std::atomic<uint64_t> count_ = 0;
  std::atomic<uint32_t> fork_depth_ = 0;  // Of the process that the users belong to.
};

// The Unavailable error for a vendor that was started before a fork.
absl::Status StartedBeforeFork(const char* vendor);

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_FORK_H_
