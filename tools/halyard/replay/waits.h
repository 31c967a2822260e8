// How a replay waits for work, whose kernels may in turn be polling memory for the host's writes.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_WAITS_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_WAITS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "halyard/buffer.h"
#include "halyard/semaphore.h"

namespace halyard::tools {

// What a range of mapped memory held when an operation of the captured run had ended.
struct FinalBytes {
  Buffer range;
  std::vector<std::byte> bytes;
};

class Waits {
 public:
  // A wait is DeadlineExceeded once no operation before its point has ended for `timeout`.
  explicit Waits(absl::Duration timeout) : timeout_(timeout) {}

  // Waits for the operation that signals `end`. If that is slow, it is given `host_writes`, which
  // are in ranges that it only reads. If it still does not end, the wait is left overdue.
  absl::Status Begin(const Point& end, std::vector<FinalBytes> host_writes);

  bool is_overdue() const { return !overdue_.empty(); }

  // Completes the overdue waits. A few bytes of `results` may be a flag that the host set and a
  // kernel polls, so they are shown to the kernel. Gives the number taken for the host's.
  absl::StatusOr<uint64_t> Complete(const std::vector<FinalBytes>& results);

 private:
  absl::Status Await(const Point& point) const;
  void UndoHostWrites();

  const absl::Duration timeout_;
  std::vector<Point> overdue_;
  std::vector<FinalBytes> replaced_;  // What the host's writes have replaced, oldest first.
};

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_WAITS_H_
