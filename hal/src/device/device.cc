#include "halyard/device.h"

#include <utility>

#include "hal/src/base/access.h"
#include "hal/src/base/errors.h"
#include "hal/src/commands/command_buffer_state.h"
#include "hal/src/device/device_state.h"
#include "hal/src/executables/executable_state.h"
#include "hal/src/memory/storage.h"
#include "halyard/status_macros.h"

namespace halyard {

using internal::EmptyHandle;

const DeviceInfo& Device::info() const {
  return state_ ? state_->physical->info() : internal::EmptyInfo<DeviceInfo>();
}

MemoryUse Device::memory() const {
  if (!state_) return {};
  const internal::Pool& pool = state_->physical->pool(Memory::kDevice);
  const internal::Pool::Usage device = pool.usage();
  const internal::Pool::Usage host = state_->physical->pool(Memory::kHost).usage();
  return {.budget_bytes = pool.budget_bytes(),
          .live_bytes = device.live_bytes,
          .reserved_bytes = device.reserved_bytes,
          .host_live_bytes = host.live_bytes,
          .host_reserved_bytes = host.reserved_bytes};
}

absl::StatusOr<Buffer> Device::Allocate(uint64_t size_bytes, const AllocateOptions& options) const {
  if (!state_) return EmptyHandle("Device");
  HALYARD_RETURN_IF_ERROR(state_->physical->status());
  auto buffer = internal::AllocateBuffer(state_->physical, size_bytes, options.memory);
  if (!absl::IsResourceExhausted(buffer.status())) return buffer;
  Trim();  // Finished work, staging and the other pool may all be sitting on memory.
  return internal::AllocateBuffer(state_->physical, size_bytes, options.memory);
}

absl::StatusOr<Buffer> Device::Import(std::span<std::byte> memory, ImportOptions options) const {
  if (!state_) return EmptyHandle("Device");
  return internal::ImportBuffer(state_->physical, memory, std::move(options));
}

void Device::Trim() const {
  if (!state_) return;
  state_->scheduler->Poll();
  state_->staging.Trim();
  for (Memory memory : {Memory::kDevice, Memory::kHost}) state_->physical->pool(memory).Trim();
}

absl::StatusOr<Executable> Device::LoadExecutable(std::span<const std::byte> bytes) const {
  if (!state_) return EmptyHandle("Device");
  return internal::ExecutableState::Load(state_->physical, bytes);
}

absl::StatusOr<Queue> Device::CreateQueue() const {
  if (!state_) return EmptyHandle("Device");
  HALYARD_RETURN_IF_ERROR(state_->physical->status());
  Queue queue;
  queue.state_ = state_->scheduler->CreateQueue(internal::LogicalQueue::Owner::kUser);
  queue.device_ = state_;
  return queue;
}

Recorder Device::Record(const RecordOptions& options) const {
  Recorder recorder;
  if (state_) {
    recorder.state_ =
        std::make_shared<internal::CommandBufferState>(state_->physical, options.one_shot);
  } else {
    recorder.status_ = EmptyHandle("Device");
  }
  return recorder;
}

absl::Status Device::Close() const {
  if (!state_) return EmptyHandle("Device");
  return state_->scheduler->Close();
}

}  // namespace halyard
