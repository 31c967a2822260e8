// The operations of `Queue` that move bytes between a buffer and the host's memory or a file.
//
// A small upload or download is one copy command on staging memory. Any other transfer is a host
// step, which keeps its place in the queue while it moves the bytes.

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>
#include <optional>
#include <utility>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/device/device_state.h"
#include "hal/src/layers/stack.h"
#include "hal/src/queue/file.h"
#include "hal/src/queue/pipeline.h"
#include "hal/src/queue/through_host.h"
#include "hal/src/scheduling/wait.h"
#include "halyard/queue.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// A checked transfer between the host and the start of a buffer.
class Transfer {
 public:
  enum class Direction : uint8_t { kToBuffer, kFromBuffer };

  static absl::StatusOr<Transfer> Create(const char* name, LogicalQueue* queue, const Ref& ref,
                                         Direction direction, uint64_t size_bytes) {
    HALYARD_RETURN_IF_ERROR(CheckQueue(queue));
    const Use use = {
        .writes = direction == Direction::kToBuffer, .copies = true, .min_bytes = size_bytes};
    const PhysicalDevice& device = *queue->scheduler->device();
    HALYARD_RETURN_IF_ERROR(queue->Refusal(name, CheckBuffer(device, ref, use)));
    HALYARD_ASSIGN_OR_RETURN(Buffer buffer, Access::buffer(ref).Slice(0, size_bytes));
    Storage& storage = *Access::state(buffer);
    HALYARD_RETURN_IF_ERROR(
        queue->Refusal(name, device.CheckSibling(*storage.device(), "the buffer")));
    if (const OrderedStorage* ordered = storage.ordered()) {
      HALYARD_RETURN_IF_ERROR(queue->Refusal(name, ordered->CheckUsable(queue)));
    }
    return Transfer(*queue, direction, std::move(buffer));
  }

  const Buffer& buffer() const { return buffer_; }

  // The body of a host step. `host` is a pointer or a `PieceFunction`.
  template <typename Host>
  absl::Status Run(Host host) const {
    if (buffer_.size_bytes() == 0) return absl::OkStatus();
    HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pin(buffer_));
    if constexpr (!std::is_same_v<Host, const std::byte*>) {
      if (direction_ == Direction::kFromBuffer) return StreamOut(pinned, host);
    }
    return StreamIn(pinned, host);
  }

  // Runs `step` in its turn, on one of a bounded number of threads.
  absl::Status Submit(absl::AnyInvocable<absl::Status()> step, const Order& order) const {
    const Storage& storage = *Access::state(buffer_);
    const bool is_mapped = storage.memory() == Memory::kHost || storage.location().data != nullptr;
    const Lane lane = is_mapped ? Lane::kHostOnly : Lane::kWithDevice;
    return Submit(std::move(step), order, lane, Scheduler::Admission::kAny).status();
  }

  // Runs `step` in its turn and waits for it. False if `admission` kept it out.
  absl::StatusOr<bool> RunAndWait(absl::AnyInvocable<absl::Status()> step, const Order& order,
                                  Scheduler::Admission admission) const {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t sequence,
                             Submit(std::move(step), order, Lane::kOwnThread, admission));
    if (sequence == 0) return false;
    HALYARD_RETURN_IF_ERROR(WaitForOperation(queue_, sequence));
    return true;
  }

 private:
  Transfer(LogicalQueue& queue, Direction direction, Buffer buffer)
      : queue_(queue), direction_(direction), buffer_(std::move(buffer)) {}

  absl::StatusOr<uint64_t> Submit(absl::AnyInvocable<absl::Status()> step, const Order& order,
                                  Lane lane, Scheduler::Admission admission) const {
    Scheduler::Draft draft = queue_.scheduler->NewOperation();
    if (direction_ == Direction::kToBuffer) {
      HALYARD_RETURN_IF_ERROR(draft->work.single.Declare(buffer_, {.copies = true}));
      HALYARD_RETURN_IF_ERROR(draft->work.BindSingle(queue_));
    }
    draft->work.host_step = std::move(step);
    draft->work.lane = lane;
    return queue_.scheduler->Submit(queue_, std::move(draft), order, admission);
  }

  LogicalQueue& queue_;
  const Direction direction_;
  const Buffer buffer_;
};

// Submits a copy into staging, and gives its place in the queue.
absl::StatusOr<uint64_t> SubmitCopy(LogicalQueue& queue, const Buffer& to, const Buffer& from,
                                    const Order& order) {
  Scheduler::Draft draft = queue.scheduler->NewOperation();
  HALYARD_RETURN_IF_ERROR(draft->work.single.Copy(to, from));
  HALYARD_RETURN_IF_ERROR(draft->work.BindSingle(queue));
  InvolveHostIfNeeded(*queue.scheduler, draft->work);
  return queue.scheduler->Submit(queue, std::move(draft), order);
}

std::optional<Buffer> TakeStaging(DeviceState& device, const LogicalQueue& queue,
                                  const Order& order, uint64_t size_bytes) {
  bool is_unheld = false;
  {
    driver::MutexLock lock(scheduling_mutex);
    is_unheld = Scheduler::IsUnheld(queue, order);
  }
  const auto& staging = is_unheld ? device.staging : device.held_staging;
  return staging[queue.scheduler->device()->index()]->Take(size_bytes);
}

absl::Status SubmitFileTransfer(DeviceState* device, LogicalQueue* queue, File::Access access,
                                const Ref& ref, int descriptor, uint64_t start,
                                const Order& order) {
  const bool reads = access == File::Access::kRead;
  const char* name = reads ? "Read" : "Write";
  const auto direction = reads ? Transfer::Direction::kToBuffer : Transfer::Direction::kFromBuffer;
  const uint64_t size_bytes = Access::buffer(ref).size_bytes();
  HALYARD_ASSIGN_OR_RETURN(const Transfer transfer,
                           Transfer::Create(name, queue, ref, direction, size_bytes));
  if (start > std::numeric_limits<int64_t>::max() - size_bytes) {
    return OutOfRange(name, ": no file holds ", size_bytes, " bytes at offset ", start);
  }
  absl::StatusOr<std::shared_ptr<const File>> opened = device->files.Duplicate(descriptor, access);
  HALYARD_RETURN_IF_ERROR(queue->Refusal(name, opened.status()));

  auto step = [=, file = *std::move(opened)] {
    absl::Status status = transfer.Run([&](std::span<std::byte> piece, uint64_t offset) {
      return reads ? file->Read(piece, start + offset) : file->Write(piece, start + offset);
    });
    if (status.ok()) return status;
    return Within(WithLabel(status, "buffer", transfer.buffer().label()), name, " of ", size_bytes,
                  " bytes at offset ", start, " of ", file->name());
  };
  return transfer.Submit(std::move(step), order);
}

}  // namespace
}  // namespace internal

using internal::Scheduler;
using internal::Transfer;
namespace call = internal::call;

absl::Status Queue::Upload(const Ref& to, std::span<const std::byte> from,
                           const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Upload{to, from}, order);
  HALYARD_ASSIGN_OR_RETURN(
      const Transfer transfer,
      Transfer::Create("Upload", state_.get(), to, Transfer::Direction::kToBuffer, from.size()));
  if (from.empty()) return Barrier(order);
  if (const std::optional<Buffer> staged =
          internal::TakeStaging(*device_, *state_, order, from.size())) {
    std::memcpy(staged->data(), from.data(), from.size());
    return Copy(transfer.buffer(), *staged, order);
  }

  HALYARD_ASSIGN_OR_RETURN(const bool streamed,
                           transfer.RunAndWait([&] { return transfer.Run(from.data()); }, order,
                                               Scheduler::Admission::kOnlyIssuedWork));
  if (streamed) return absl::OkStatus();

  // The caller may be the very thread that is to release the queue, so it cannot be kept waiting.
  std::unique_ptr<std::byte[]> snapshot(new (std::nothrow) std::byte[from.size()]);
  if (!snapshot) {
    return internal::Error(absl::StatusCode::kResourceExhausted, "Upload: no host memory to keep ",
                           from.size(), " bytes while the queue is held");
  }
  std::memcpy(snapshot.get(), from.data(), from.size());
  auto step = [transfer, snapshot = std::move(snapshot)] { return transfer.Run(snapshot.get()); };
  return transfer.Submit(std::move(step), order);
}

absl::Status Queue::Download(std::span<std::byte> to, const Ref& from, const Order& order) const {
  if (layers_) return layers_->Submit(*this, call::Download{to, from}, order);
  HALYARD_ASSIGN_OR_RETURN(const Transfer transfer,
                           Transfer::Create("Download", state_.get(), from,
                                            Transfer::Direction::kFromBuffer, to.size()));
  HALYARD_RETURN_IF_ERROR(Scheduler::CheckMayBlock(*state_, "Download"));

  // A signal has to come after the bytes are in `to`, which only a host step can promise.
  const std::optional<Buffer> staged =
      order.signal.empty() ? internal::TakeStaging(*device_, *state_, order, to.size())
                           : std::nullopt;
  if (staged) {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t sequence,
                             internal::SubmitCopy(*state_, *staged, transfer.buffer(), order));
    HALYARD_RETURN_IF_ERROR(internal::WaitForOperation(*state_, sequence));
    std::copy_n(staged->data(), to.size(), to.data());
    return absl::OkStatus();
  }
  const auto step = [&] { return transfer.Run(to.data()); };
  return transfer.RunAndWait(step, order, Scheduler::Admission::kAny).status();
}

absl::Status Queue::Read(const Ref& to, int file_descriptor, uint64_t file_offset_bytes,
                         const Order& order) const {
  if (layers_)
    return layers_->Submit(*this, call::Read{to, file_descriptor, file_offset_bytes}, order);
  return internal::SubmitFileTransfer(device_.get(), state_.get(), internal::File::Access::kRead,
                                      to, file_descriptor, file_offset_bytes, order);
}

absl::Status Queue::Write(int file_descriptor, uint64_t file_offset_bytes, const Ref& from,
                          const Order& order) const {
  if (layers_)
    return layers_->Submit(*this, call::Write{file_descriptor, file_offset_bytes, from}, order);
  return internal::SubmitFileTransfer(device_.get(), state_.get(), internal::File::Access::kWrite,
                                      from, file_descriptor, file_offset_bytes, order);
}

}  // namespace halyard
