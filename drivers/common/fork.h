// Keeps a forked child from hanging or crashing in a vendor's library. The core separately keeps
// the child away from its parent's Halyard objects.

#ifndef HALYARD_DRIVERS_COMMON_FORK_H_
#define HALYARD_DRIVERS_COMMON_FORK_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace halyard::common {

// Counts the users of a vendor's library that does not survive a fork. Instances are static.
class VendorUsers {
 public:
  struct Leave {
    void operator()(VendorUsers* users) const { --users->count_; }
  };
  using User = std::unique_ptr<VendorUsers, Leave>;

  // Registers a user; call it before starting the vendor. Returns Unavailable if the vendor had a
  // user at a fork that led to this process.
  absl::StatusOr<User> Join(const char* vendor);

  // Keeps `user` registered for as long as the process lasts.
  static void Keep(User user) { ++user->count_; }

  bool empty() const { return count_ == 0; }

 private:
  std::atomic<uint64_t> count_ = 0;
  std::atomic<uint32_t> fork_depth_ = 0;  // The depth of the process that the users are in.
};

// Returns the Unavailable error for a vendor that was started before a fork.
absl::Status StartedBeforeFork(const char* vendor);

}  // namespace halyard::common

#endif  // HALYARD_DRIVERS_COMMON_FORK_H_
