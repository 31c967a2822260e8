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

#include "hal/core/base/access.h"
#include "hal/core/base/errors.h"
#include "hal/core/queue/device_state.h"
#include "hal/core/queue/file.h"
#include "hal/core/queue/pipeline.h"
#include "hal/core/queue/submit.h"
#include "hal/core/scheduling/wait.h"
#include "halyard/queue.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

// A checked transfer between the host and the start of a buffer.
class Transfer {
 public:
  enum class Direction : uint8_t { kToBuffer, kFromBuffer };

  // Checks a transfer of `size_bytes`. Errors are prefixed with the call's `name`.
  static absl::StatusOr<Transfer> Create(const char* name, const LogicalQueue& queue,
                                         const Ref& ref, Direction direction, uint64_t size_bytes) {
    const Use use = {
        .writes = direction == Direction::kToBuffer, .copies = true, .min_bytes = size_bytes};
    const PhysicalDevice& device = *queue.scheduler->device();
    HALYARD_RETURN_IF_ERROR(queue.Refusal(name, CheckBuffer(device, ref, use)));
    HALYARD_ASSIGN_OR_RETURN(Buffer buffer, Access::buffer(ref).Slice(0, size_bytes));
    Storage& storage = *Access::state(buffer);
    HALYARD_RETURN_IF_ERROR(
        queue.Refusal(name, device.CheckSibling(*storage.device(), "the buffer")));
    if (const OrderedStorage* ordered = storage.ordered()) {
      HALYARD_RETURN_IF_ERROR(queue.Refusal(name, ordered->CheckUsable(&queue)));
    }
    return Transfer(name, direction, std::move(buffer));
  }

  const Buffer& buffer() const { return buffer_; }

  // Has `Buffer::WaitForWrites` wait for the transfer, if a buffer has the memory at `to`.
  void SetDestination(const std::byte* to) {
    const auto address = reinterpret_cast<uint64_t>(to);
    host_destination_ = {nullptr, address, address, buffer_.size_bytes()};
  }

  // Moves the bytes, inside a host step. `host` is a pointer or a `PieceFunction`.
  template <typename Host>
  absl::Status Run(Host host) const {
    if (buffer_.size_bytes() == 0) return absl::OkStatus();
    HALYARD_ASSIGN_OR_RETURN(const Buffer pinned, Pin(buffer_));
    if constexpr (!std::is_same_v<Host, const std::byte*>) {
      if (direction_ == Direction::kFromBuffer) return StreamOut(pinned, host);
    }
    return StreamIn(pinned, host);
  }

  // Submits one copy between the buffer and staging, and gives its sequence number.
  absl::StatusOr<uint64_t> SubmitCopy(const Request& request, const Buffer& staged) const {
    return SubmitWork(request, name_, [&](Work& work) {
      return direction_ == Direction::kToBuffer ? work.single.Copy(buffer_, staged)
                                                : work.single.Copy(staged, buffer_);
    });
  }

  // Submits `step` as a host step on one of a bounded number of threads.
  absl::Status Submit(const Request& request, absl::AnyInvocable<absl::Status()> step) const {
    const Storage& storage = *Access::state(buffer_);
    const bool is_mapped = storage.memory() == Memory::kHost || storage.location().data != nullptr;
    const WorkerPool pool = is_mapped ? WorkerPool::kHostOnly : WorkerPool::kWithDevice;
    return Submit(request, std::move(step), pool, Scheduler::Admission::kAny).status();
  }

  // Submits `step` as a host step and waits for it. Returns false if `admission` kept it out.
  absl::StatusOr<bool> RunAndWait(const Request& request, absl::AnyInvocable<absl::Status()> step,
                                  Scheduler::Admission admission) const {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t sequence,
                             Submit(request, std::move(step), WorkerPool::kOwnThread, admission));
    if (sequence == 0) return false;
    HALYARD_RETURN_IF_ERROR(WaitForOperation(request.queue, sequence));
    return true;
  }

 private:
  Transfer(const char* name, Direction direction, Buffer buffer)
      : name_(name), direction_(direction), buffer_(std::move(buffer)) {}

  absl::StatusOr<uint64_t> Submit(const Request& request, absl::AnyInvocable<absl::Status()> step,
                                  WorkerPool pool, Scheduler::Admission admission) const {
    const auto describe = [&](Work& work) {
      work.host_step = std::move(step);
      work.pool = pool;
      work.also_written = host_destination_;
      const bool writes = direction_ == Direction::kToBuffer;
      return work.single.Declare(buffer_, {.copies = true},
                                 writes ? AccessMode::kWrite : AccessMode::kRead);
    };
    return SubmitWork(request, name_, describe, admission);
  }

  const char* const name_;
  const Direction direction_;
  const Buffer buffer_;
  Region host_destination_;
};

std::optional<Buffer> TakeStaging(DeviceState& device, const Request& request,
                                  uint64_t size_bytes) {
  bool is_unheld = false;
  {
    driver::MutexLock lock(scheduling_mutex);
    is_unheld = Scheduler::IsUnheld(request.queue, request.order);
  }
  DeviceState::Member& member = *device.members[request.queue.scheduler->device()->index()];
  return (is_unheld ? member.staging : member.held_staging).Take(size_bytes);
}

absl::Status Upload(DeviceState& device, const Request& request, const Ref& to,
                    std::span<const std::byte> from) {
  HALYARD_ASSIGN_OR_RETURN(
      const Transfer transfer,
      Transfer::Create("Upload", request.queue, to, Transfer::Direction::kToBuffer, from.size()));
  if (from.empty()) {
    return SubmitWork(request, "Upload", [](Work&) { return absl::OkStatus(); }).status();
  }
  if (const std::optional<Buffer> staged = TakeStaging(device, request, from.size())) {
    std::memcpy(staged->data(), from.data(), from.size());
    return transfer.SubmitCopy(request, *staged).status();
  }

  HALYARD_ASSIGN_OR_RETURN(const bool streamed,
                           transfer.RunAndWait(
                               request, [&] { return transfer.Run(from.data()); },
                               Scheduler::Admission::kOnlyIssuedWork));
  if (streamed) return absl::OkStatus();

  // The caller may be the very thread that is to release the queue, so it cannot be kept waiting.
  std::unique_ptr<std::byte[]> snapshot(new (std::nothrow) std::byte[from.size()]);
  if (!snapshot) {
    return Error(absl::StatusCode::kResourceExhausted, "Upload: no host memory to keep ",
                 from.size(), " bytes while the queue is held");
  }
  std::memcpy(snapshot.get(), from.data(), from.size());
  return transfer.Submit(
      request, [transfer, snapshot = std::move(snapshot)] { return transfer.Run(snapshot.get()); });
}

absl::Status Download(DeviceState& device, const Request& request, std::span<std::byte> to,
                      const Ref& from) {
  HALYARD_ASSIGN_OR_RETURN(const Transfer transfer,
                           Transfer::Create("Download", request.queue, from,
                                            Transfer::Direction::kFromBuffer, to.size()));
  HALYARD_RETURN_IF_ERROR(Scheduler::CheckMayBlock(request.queue, "Download"));

  // A signal has to come after the bytes are in `to`, which only a host step can promise.
  const std::optional<Buffer> staged =
      request.order.signal.empty() ? TakeStaging(device, request, to.size()) : std::nullopt;
  if (staged) {
    HALYARD_ASSIGN_OR_RETURN(const uint64_t sequence, transfer.SubmitCopy(request, *staged));
    HALYARD_RETURN_IF_ERROR(WaitForOperation(request.queue, sequence));
    std::copy_n(staged->data(), to.size(), to.data());
    return absl::OkStatus();
  }
  const auto step = [&] { return transfer.Run(to.data()); };
  return transfer.RunAndWait(request, step, Scheduler::Admission::kAny).status();
}

absl::Status SubmitFileTransfer(DeviceState& device, const Request& request, File::Access access,
                                const Ref& ref, int descriptor, uint64_t start) {
  const bool reads = access == File::Access::kRead;
  const char* name = reads ? "Read" : "Write";
  const auto direction = reads ? Transfer::Direction::kToBuffer : Transfer::Direction::kFromBuffer;
  const uint64_t size_bytes = Access::buffer(ref).size_bytes();
  HALYARD_ASSIGN_OR_RETURN(const Transfer transfer,
                           Transfer::Create(name, request.queue, ref, direction, size_bytes));
  if (start > std::numeric_limits<int64_t>::max() - size_bytes) {
    return OutOfRange(name, ": no file holds ", size_bytes, " bytes at offset ", start);
  }
  absl::StatusOr<std::shared_ptr<const File>> opened = device.files.Duplicate(descriptor, access);
  HALYARD_RETURN_IF_ERROR(request.queue.Refusal(name, opened.status()));

  auto step = [=, file = *std::move(opened)] {
    absl::Status status = transfer.Run([&](std::span<std::byte> piece, uint64_t offset) {
      return reads ? file->Read(piece, start + offset) : file->Write(piece, start + offset);
    });
    if (status.ok()) return status;
    return Within(WithLabel(status, "buffer", transfer.buffer().label()), name, " of ", size_bytes,
                  " bytes at offset ", start, " of ", file->name());
  };
  return transfer.Submit(request, std::move(step));
}

}  // namespace
}  // namespace internal

using internal::File;
using internal::InterceptSubmit;
using internal::Request;
using internal::Transfer;
namespace call = internal::call;

absl::Status Queue::Upload(const Ref& to, std::span<const std::byte> from,
                           const Order& order) const {
  return InterceptSubmit(*this, call::Upload{to, from}, order, [&](const Request& request) {
    return internal::Upload(*device_, request, to, from);
  });
}

absl::Status Queue::Download(std::span<std::byte> to, const Ref& from, const Order& order) const {
  return InterceptSubmit(*this, call::Download{to, from}, order, [&](const Request& request) {
    return internal::Download(*device_, request, to, from);
  });
}

// The download is always a host step, so that later work finds the bytes in `to` even if `to` is
// mapped device memory.
absl::Status Queue::DownloadAsync(std::span<std::byte> to, const Ref& from, const Order& order,
                                  std::shared_ptr<const void> owner) const {
  return InterceptSubmit(*this, call::DownloadAsync{to, from}, order, [&](const Request& request) {
    HALYARD_ASSIGN_OR_RETURN(Transfer transfer,
                             Transfer::Create("DownloadAsync", request.queue, from,
                                              Transfer::Direction::kFromBuffer, to.size()));
    transfer.SetDestination(to.data());
    return transfer.Submit(
        request, [transfer, to, owner = std::move(owner)] { return transfer.Run(to.data()); });
  });
}

absl::Status Queue::Read(const Ref& to, int file_descriptor, uint64_t file_offset_bytes,
                         const Order& order) const {
  return InterceptSubmit(*this, call::Read{to}, order, [&](const Request& request) {
    return internal::SubmitFileTransfer(*device_, request, File::Access::kRead, to, file_descriptor,
                                        file_offset_bytes);
  });
}

absl::Status Queue::Write(int file_descriptor, uint64_t file_offset_bytes, const Ref& from,
                          const Order& order) const {
  return InterceptSubmit(*this, call::Write{from}, order, [&](const Request& request) {
    return internal::SubmitFileTransfer(*device_, request, File::Access::kWrite, from,
                                        file_descriptor, file_offset_bytes);
  });
}

}  // namespace halyard
