// `Queue::Upload` and `Queue::Download`.
//
// A small transfer is one copy command on staging memory. Any other is a host step, which keeps its
// place in the queue while it moves the bytes: directly where the memory is mapped, and otherwise
// piece by piece on a queue of its own.

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <optional>
#include <utility>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/device/device_state.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/queue.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// Two pieces of staging, so that the host fills or empties one while the device copies the other.
class Pipeline {
 public:
  static constexpr uint64_t kPieceBytes = 4 << 20;

  Pipeline(Scheduler& scheduler, const Buffer& buffer)
      : device_(scheduler.device()),
        queue_(Access::Wrap<Queue>(scheduler.CreateQueue(LogicalQueue::Owner::kHostStep))),
        buffer_(buffer),
        piece_count_((buffer.size_bytes() + kPieceBytes - 1) / kPieceBytes) {}

  // Whatever went wrong, the buffer is left alone from here on.
  ~Pipeline() { queue_.Finish().IgnoreError(); }

  absl::Status Upload(const std::byte* from) {
    for (uint64_t i = 0; i < piece_count_; ++i) {
      if (i >= 2) HALYARD_RETURN_IF_ERROR(copied_.Wait(i - 1));
      HALYARD_ASSIGN_OR_RETURN(const Buffer staged, Staged(i));
      std::memcpy(staged.data(), from + i * kPieceBytes, staged.size_bytes());
      HALYARD_RETURN_IF_ERROR(queue_.Copy(Piece(i), staged, {.signal = {copied_.At(i + 1)}}));
    }
    return queue_.Finish();
  }

  absl::Status Download(std::byte* to) {
    for (uint64_t i = 0, started = 0; i < piece_count_; ++i) {
      for (; started < std::min(i + 2, piece_count_); ++started) {
        HALYARD_RETURN_IF_ERROR(
            queue_.Copy(Staged(started), Piece(started), {.signal = {copied_.At(started + 1)}}));
      }
      HALYARD_RETURN_IF_ERROR(copied_.Wait(i + 1));
      HALYARD_ASSIGN_OR_RETURN(const Buffer staged, Staged(i));
      std::memcpy(to + i * kPieceBytes, staged.data(), staged.size_bytes());
    }
    return absl::OkStatus();
  }

 private:
  uint64_t PieceSize(uint64_t i) const {
    return std::min(kPieceBytes, buffer_.size_bytes() - i * kPieceBytes);
  }

  absl::StatusOr<Buffer> Piece(uint64_t i) const {
    return buffer_.Slice(i * kPieceBytes, PieceSize(i));
  }

  absl::StatusOr<Buffer> Staged(uint64_t i) {
    Buffer& staging = staging_[i % 2];
    if (staging.size_bytes() == 0) {
      HALYARD_ASSIGN_OR_RETURN(staging, AllocateBuffer(device_, PieceSize(i), Memory::kHost));
    }
    return staging.Slice(0, PieceSize(i));
  }

  const std::shared_ptr<PhysicalDevice> device_;
  const Queue queue_;
  const Buffer buffer_;
  const uint64_t piece_count_;
  const Semaphore copied_;  // Counts pieces.
  std::array<Buffer, 2> staging_;
};

// A checked transfer between the host and the start of a buffer.
class Transfer {
 public:
  static absl::StatusOr<Transfer> Create(const char* name, LogicalQueue* queue, const Ref& ref,
                                         const Use& use) {
    if (queue == nullptr) return EmptyHandle("Queue");
    HALYARD_RETURN_IF_ERROR(Within(CheckBuffer(*queue->scheduler->device(), ref, use), name));
    HALYARD_ASSIGN_OR_RETURN(Buffer buffer, Access::buffer(ref).Slice(0, use.min_bytes));
    if (const OrderedStorage* ordered = Access::state(buffer)->ordered()) {
      HALYARD_RETURN_IF_ERROR(Within(ordered->CheckUsable(queue), name));
    }
    return Transfer(*queue, std::move(buffer));
  }

  const Buffer& buffer() const { return buffer_; }

  // These two are the bodies of host steps.
  absl::Status Upload(const std::byte* from) const {
    HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pinned());
    std::byte* mapping = Mapping(pinned);
    if (mapping == nullptr) return Pipeline(*queue_.scheduler, pinned).Upload(from);
    std::memmove(mapping, from, pinned.size_bytes());
    return absl::OkStatus();
  }

  absl::Status Download(std::byte* to) const {
    HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pinned());
    const std::byte* mapping = Mapping(pinned);
    if (mapping == nullptr) return Pipeline(*queue_.scheduler, pinned).Download(to);
    std::memmove(to, mapping, pinned.size_bytes());
    return absl::OkStatus();
  }

  absl::StatusOr<uint64_t> Submit(absl::AnyInvocable<absl::Status()> step, const Order& order,
                                  Scheduler::Admission admission) const {
    Scheduler::Draft draft = queue_.scheduler->NewOperation();
    draft->work.host_step = std::move(step);
    return queue_.scheduler->Submit(queue_, std::move(draft), order, admission);
  }

  // Runs `step` in its turn and waits for it. False if `admission` kept it out.
  absl::StatusOr<bool> RunAndWait(absl::AnyInvocable<absl::Status()> step, const Order& order,
                                  Scheduler::Admission admission) const {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t sequence, Submit(std::move(step), order, admission));
    if (sequence == 0) return false;
    HALYARD_RETURN_IF_ERROR(WaitForOperation(queue_, sequence));
    return true;
  }

 private:
  Transfer(LogicalQueue& queue, Buffer buffer) : queue_(queue), buffer_(std::move(buffer)) {}

  absl::StatusOr<Buffer> Pinned() const {
    HALYARD_ASSIGN_OR_RETURN(auto storage, Pin(Access::state(buffer_)));
    return Access::View(std::move(storage), buffer_.offset_bytes(), buffer_.size_bytes());
  }

  static std::byte* Mapping(const Buffer& pinned) {
    std::byte* start = Access::state(pinned)->location().data;
    return start != nullptr ? start + pinned.offset_bytes() : nullptr;
  }

  LogicalQueue& queue_;
  const Buffer buffer_;
};

// Submits a copy into staging, and gives its place in the queue.
absl::StatusOr<uint64_t> SubmitCopy(LogicalQueue& queue, const Buffer& to, const Buffer& from,
                                    const Order& order) {
  Scheduler::Draft draft = queue.scheduler->NewOperation();
  HALYARD_RETURN_IF_ERROR(draft->work.single.Copy(to, from));
  HALYARD_RETURN_IF_ERROR(draft->work.BindSingle(queue));
  return queue.scheduler->Submit(queue, std::move(draft), order);
}

}  // namespace
}  // namespace internal

using internal::Scheduler;
using internal::Transfer;

absl::Status Queue::Upload(const Ref& to, std::span<const std::byte> from,
                           const Order& order) const {
  HALYARD_ASSIGN_OR_RETURN(
      const Transfer transfer,
      Transfer::Create("Upload", state_.get(), to, {.writes = true, .min_bytes = from.size()}));
  if (from.empty()) return Barrier(order);
  if (const std::optional<Buffer> staged = device_->staging.Take(from.size())) {
    std::memcpy(staged->data(), from.data(), from.size());
    return Copy(transfer.buffer(), *staged, order);
  }

  HALYARD_ASSIGN_OR_RETURN(const bool streamed,
                           transfer.RunAndWait([&] { return transfer.Upload(from.data()); }, order,
                                               Scheduler::Admission::kOnlyIssuedWork));
  if (streamed) return absl::OkStatus();

  // The caller may be the very thread that is to release the queue, so it cannot be kept waiting.
  std::unique_ptr<std::byte[]> snapshot(new (std::nothrow) std::byte[from.size()]);
  if (!snapshot) {
    return internal::Error(absl::StatusCode::kResourceExhausted, "Upload: no host memory to keep ",
                           from.size(), " bytes while the queue is held");
  }
  std::memcpy(snapshot.get(), from.data(), from.size());
  auto step = [transfer, snapshot = std::move(snapshot)] {
    return transfer.Upload(snapshot.get());
  };
  return transfer.Submit(std::move(step), order, Scheduler::Admission::kAny).status();
}

absl::Status Queue::Download(std::span<std::byte> to, const Ref& from, const Order& order) const {
  HALYARD_ASSIGN_OR_RETURN(const Transfer transfer, Transfer::Create("Download", state_.get(), from,
                                                                     {.min_bytes = to.size()}));
  HALYARD_RETURN_IF_ERROR(Scheduler::CheckMayBlock(*state_, "Download"));

  // A signal has to come after the bytes are in `to`, which only a host step can promise.
  const std::optional<Buffer> staged =
      order.signal.empty() ? device_->staging.Take(to.size()) : std::nullopt;
  if (staged) {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t sequence,
                             internal::SubmitCopy(*state_, *staged, transfer.buffer(), order));
    HALYARD_RETURN_IF_ERROR(internal::WaitForOperation(*state_, sequence));
    std::copy_n(staged->data(), to.size(), to.data());
    return absl::OkStatus();
  }
  const auto step = [&] { return to.empty() ? absl::OkStatus() : transfer.Download(to.data()); };
  return transfer.RunAndWait(step, order, Scheduler::Admission::kAny).status();
}

}  // namespace halyard
