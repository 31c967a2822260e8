#include "hal/core/queue/pipeline.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "hal/core/base/access.h"
#include "hal/core/memory/storage.h"
#include "hal/core/scheduling/scheduler.h"
#include "halyard/queue.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

std::byte* Mapping(const Buffer& buffer) {
  std::byte* start = Access::state(buffer)->location().data;
  return start != nullptr ? start + buffer.offset_bytes() : nullptr;
}

class Ring {
 public:
  // Large enough to hide the cost of a copy command, and small enough that a tensor of a few
  // megabytes already overlaps.
  static constexpr uint64_t kPieceBytes = 1 << 20;
  static constexpr uint64_t kDepth = 4;

  explicit Ring(Buffer buffer) : buffer_(std::move(buffer)) {}
  ~Ring() { Finish().IgnoreError(); }

  absl::Status Open() {
    const std::shared_ptr<PhysicalDevice>& device = Access::state(buffer_)->device();
    HALYARD_ASSIGN_OR_RETURN(const auto scheduler, Scheduler::Of(device));
    HALYARD_ASSIGN_OR_RETURN(auto queue, scheduler->CreateQueue({.role = QueueRole::kTransfer},
                                                                LogicalQueue::Owner::kHostStep));
    queue_ = Access::Wrap<Queue>(std::move(queue));
    const uint64_t size_bytes = std::min(buffer_.size_bytes(), kDepth * kPieceBytes);
    HALYARD_ASSIGN_OR_RETURN(staging_, AllocateBuffer(device, size_bytes, Memory::kHost));
    return absl::OkStatus();
  }

  uint64_t piece_count() const { return (buffer_.size_bytes() + kPieceBytes - 1) / kPieceBytes; }

  // Starts the next piece on its way to the device. After the last, waits for them all.
  absl::Status Push(PieceFunction produce) {
    const uint64_t i = started_;
    if (i >= kDepth) HALYARD_RETURN_IF_ERROR(copied_.Wait(i + 1 - kDepth));
    const Buffer staged = Staged(i);
    HALYARD_RETURN_IF_ERROR(produce({staged.data(), staged.size_bytes()}, i * kPieceBytes));
    HALYARD_RETURN_IF_ERROR(queue_.Copy(Piece(i), staged, {.signal = {copied_.At(i + 1)}}));
    return ++started_ == piece_count() ? Finish() : absl::OkStatus();
  }

  absl::Status PullAll(PieceFunction consume) {
    for (uint64_t i = 0; i < piece_count(); ++i) {
      for (; started_ < std::min(i + kDepth, piece_count()); ++started_) {
        HALYARD_RETURN_IF_ERROR(
            queue_.Copy(Staged(started_), Piece(started_), {.signal = {copied_.At(started_ + 1)}}));
      }
      HALYARD_RETURN_IF_ERROR(copied_.Wait(i + 1));
      const Buffer staged = Staged(i);
      HALYARD_RETURN_IF_ERROR(consume({staged.data(), staged.size_bytes()}, i * kPieceBytes));
    }
    return absl::OkStatus();
  }

 private:
  // A copy that the vendor refuses ends only after those before it have retired. Waiting for it
  // alone would leave that to a watcher, which the device may no longer have.
  absl::Status Finish() const {
    for (uint64_t i = started_ - std::min(started_, kDepth); i < started_; ++i) {
      copied_.Wait(i + 1).IgnoreError();
    }
    return queue_.Finish();
  }

  Buffer Part(const Buffer& whole, uint64_t place, uint64_t i) const {
    return Access::View(Access::state(whole), whole.offset_bytes() + place * kPieceBytes,
                        std::min(kPieceBytes, buffer_.size_bytes() - i * kPieceBytes));
  }
  Buffer Piece(uint64_t i) const { return Part(buffer_, i, i); }
  Buffer Staged(uint64_t i) const { return Part(staging_, i % kDepth, i); }

  const Buffer buffer_;
  Buffer staging_;
  Queue queue_;
  const Semaphore copied_;  // Counts pieces.
  uint64_t started_ = 0;
};

}  // namespace

absl::Status StreamIn(const Buffer& to, PieceFunction produce) {
  if (std::byte* mapping = Mapping(to)) return produce({mapping, to.size_bytes()}, 0);
  Ring ring(to);
  HALYARD_RETURN_IF_ERROR(ring.Open());
  for (uint64_t i = 0; i < ring.piece_count(); ++i) HALYARD_RETURN_IF_ERROR(ring.Push(produce));
  return absl::OkStatus();
}

absl::Status StreamOut(const Buffer& from, PieceFunction consume) {
  if (std::byte* mapping = Mapping(from)) return consume({mapping, from.size_bytes()}, 0);
  Ring ring(from);
  HALYARD_RETURN_IF_ERROR(ring.Open());
  return ring.PullAll(consume);
}

absl::Status StreamIn(const Buffer& to, const std::byte* from) {
  return StreamIn(to, [from](std::span<std::byte> piece, uint64_t offset) {
    std::memmove(piece.data(), from + offset, piece.size());
    return absl::OkStatus();
  });
}

absl::Status StreamOut(const Buffer& from, std::byte* to) {
  return StreamOut(from, [to](std::span<std::byte> piece, uint64_t offset) {
    std::memmove(to + offset, piece.data(), piece.size());
    return absl::OkStatus();
  });
}

absl::Status StreamAcross(const Buffer& to, const Buffer& from) {
  if (const std::byte* mapping = Mapping(from)) return StreamIn(to, mapping);
  if (std::byte* mapping = Mapping(to)) return StreamOut(from, mapping);
  Ring ring(to);
  HALYARD_RETURN_IF_ERROR(ring.Open());
  return StreamOut(from, [&ring](std::span<std::byte> arrived, uint64_t /*offset*/) {
    return ring.Push([arrived](std::span<std::byte> leaving, uint64_t /*offset*/) {
      std::memcpy(leaving.data(), arrived.data(), arrived.size());
      return absl::OkStatus();
    });
  });
}

}  // namespace halyard::internal
