#include "tools/halyard/replay/waits.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "halyard/registry.h"
#include "halyard/status_macros.h"

namespace halyard::tools {
namespace {

// A kernel that polls memory sees a write within this time.
constexpr absl::Duration kPollingTime = absl::Milliseconds(100);
// An operation that runs for longer may be polling memory that it is free to write.
constexpr absl::Duration kOverdueTime = absl::Seconds(2);
// A result that lacks more bytes than this is the kernel's own.
constexpr size_t kMaxFlagBytes = 64;

bool EndsWithin(const Point& point, absl::Duration time) {
  return !absl::IsDeadlineExceeded(point.semaphore.Wait(point.value, time));
}

void Swap(FinalBytes& other) {
  if (std::byte* data = other.range.data()) {
    std::swap_ranges(other.bytes.begin(), other.bytes.end(), data);
  }
}

// A byte of mapped memory that differs from the captured one. A kernel may be writing it.
struct FlagByte {
  bool Set() const { return Replace(old, captured); }
  bool Clear() const { return Replace(captured, old); }
  bool Replace(std::byte from, std::byte to) const {
    return std::atomic_ref(*address).compare_exchange_strong(from, to);
  }

  std::byte* address;
  std::byte old;
  std::byte captured;
};

std::vector<FlagByte> FindFlags(const std::vector<FinalBytes>& results) {
  std::vector<FlagByte> flags;
  for (const auto& [range, bytes] : results) {
    std::byte* data = range.data();
    std::vector<FlagByte> own;
    for (size_t i = 0; data != nullptr && i < bytes.size() && own.size() <= kMaxFlagBytes; ++i) {
      const std::byte now = std::atomic_ref(data[i]).load();
      if (now != bytes[i]) own.push_back({data + i, now, bytes[i]});
    }
    if (own.size() <= kMaxFlagBytes) flags.insert(flags.end(), own.begin(), own.end());
  }
  return flags;
}

}  // namespace

absl::Status Waits::Begin(const Point& end, std::vector<FinalBytes> host_writes) {
  // Work that ends without the host's bytes may be meant to read the earlier ones.
  if (EndsWithin(end, kPollingTime)) return end.semaphore.Wait(end.value);
  if (!is_overdue()) HALYARD_RETURN_IF_ERROR(Await(end.semaphore.At(end.value - 1)));
  for (FinalBytes& write : host_writes) Swap(replaced_.emplace_back(std::move(write)));
  if (is_overdue() || !EndsWithin(end, std::min(kOverdueTime, timeout_))) {
    overdue_.push_back(end);
    return absl::OkStatus();
  }
  UndoHostWrites();
  return end.semaphore.Wait(end.value);
}

absl::StatusOr<uint64_t> Waits::Complete(const std::vector<FinalBytes>& results) {
  const std::vector<FlagByte> flags = FindFlags(results);
  for (const FlagByte& flag : flags) flag.Set();
  // A kernel that goes on may only be slow, and yet to read or write these bytes itself.
  const bool has_ended = EndsWithin(overdue_.front(), kPollingTime);
  if (!has_ended) {
    for (const FlagByte& flag : flags) flag.Clear();
  }
  for (const Point& point : std::exchange(overdue_, {})) HALYARD_RETURN_IF_ERROR(Await(point));
  UndoHostWrites();
  uint64_t host_bytes = 0;
  for (const FlagByte& flag : flags) host_bytes += has_ended || flag.Set() ? 1 : 0;
  return host_bytes;
}

absl::Status Waits::Await(const Point& point) const {
  const Semaphore& semaphore = point.semaphore;
  if (EndsWithin(point, kPollingTime)) return semaphore.Wait(point.value);
  // Nothing is submitted while the replay waits. So a point that is not reached once all work has
  // run as far as it can will never be. The queues keep the failures that `FinishAll` reports.
  std::packaged_task<absl::Status()> finish(FinishAll);
  const std::future<absl::Status> finished = finish.get_future();
  std::thread(std::move(finish)).detach();
  uint64_t reached = 0;
  for (absl::Time deadline = absl::Now() + timeout_; absl::Now() < deadline;) {
    const bool is_stalled = finished.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    absl::Status status = semaphore.Wait(point.value, kPollingTime);
    if (!absl::IsDeadlineExceeded(status)) return status;
    if (is_stalled) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the replay cannot go on, since it waits for held work: ", status.message()));
    }
    const uint64_t now = semaphore.Query().value_or(reached);
    if (std::exchange(reached, now) != now) deadline = absl::Now() + timeout_;
  }
  return absl::DeadlineExceededError(absl::StrCat(
      "an operation has not ended in ", absl::FormatDuration(timeout_),
      ". Raise --timeout if it is only slow; a kernel that waits for the host to answer it cannot "
      "be replayed"));
}

// The capture stores the host's bytes again for any later work that names them.
void Waits::UndoHostWrites() {
  for (; !replaced_.empty(); replaced_.pop_back()) Swap(replaced_.back());
}

}  // namespace halyard::tools
