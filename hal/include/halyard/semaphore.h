// Timelines that order work and carry failure.

#ifndef HALYARD_SEMAPHORE_H_
#define HALYARD_SEMAPHORE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "halyard/fwd.h"

namespace halyard {

struct Point;

struct SemaphoreOptions {
  std::string label = {};
};

// A 64-bit value that starts at 0 and only rises. Any queue of any device can wait for it or signal
// it. Once the last handle is gone, work that waits for a value that no other work can bring about
// fails with Cancelled.
class Semaphore {
 public:
  Semaphore();
  explicit Semaphore(const SemaphoreOptions& options);
  // There is no move, so that a semaphore is never empty.
  Semaphore(const Semaphore&) = default;
  Semaphore& operator=(const Semaphore&) = default;

  Point At(uint64_t value) const;
  const std::string& label() const;

  // Raises the value, and issues the work that this releases before it returns. InvalidArgument
  // if `value` is not above the current one; the semaphore's own error if it has failed.
  absl::Status Signal(uint64_t value) const;

  // Fails every value not reached yet, for good. The first failure stands. InvalidArgument if
  // `error` is OK.
  absl::Status Fail(const absl::Status& error) const;

  // The highest value signalled so far, or the error if the semaphore has failed. Never blocks.
  absl::StatusOr<uint64_t> Query() const;

  // Blocks until the value is at least `value`, which is OK even after a later failure. Otherwise
  // gives the semaphore's error, or DeadlineExceeded, which cancels nothing.
  absl::Status Wait(uint64_t value, absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  friend struct internal::Access;

  std::shared_ptr<internal::SemaphoreState> state_;
};

// A value on a timeline.
struct Point {
  Semaphore semaphore;
  uint64_t value = 0;
};

inline Point Semaphore::At(uint64_t value) const { return {*this, value}; }

// Blocks until every point is reached, or gives the error of one that has failed, or
// DeadlineExceeded.
absl::Status WaitAll(absl::Span<const Point> points,
                     absl::Duration timeout = absl::InfiniteDuration());

// Blocks until a point is reached, and gives the lowest index of those that are. While none is,
// the failure of any one is the result. InvalidArgument for an empty list.
absl::StatusOr<size_t> WaitAny(absl::Span<const Point> points,
                               absl::Duration timeout = absl::InfiniteDuration());

}  // namespace halyard

#endif  // HALYARD_SEMAPHORE_H_
