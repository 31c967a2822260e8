#include "halyard/device.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "hal/src/base/access.h"
#include "hal/src/base/affinity.h"
#include "hal/src/base/errors.h"
#include "hal/src/base/fork.h"
#include "hal/src/commands/command_buffer_state.h"
#include "hal/src/device/device_state.h"
#include "hal/src/executables/executable_state.h"
#include "hal/src/memory/storage.h"
#include "halyard/status_macros.h"

namespace halyard {
namespace internal {
namespace {

absl::StatusOr<size_t> SelectOf(const std::shared_ptr<DeviceState>& device,
                                QueueAffinity affinity) {
  if (!device) return EmptyHandle("Device");
  return Select(affinity, device->physical.size());
}

void AddMemoryUse(PhysicalDevice& device, MemoryUse& sum) {
  const Pool& pool = device.pool(Memory::kDevice);
  const Pool::Usage usage = pool.usage();
  const Pool::Usage host = device.pool(Memory::kHost).usage();
  sum.budget_bytes += pool.budget_bytes();
  sum.live_bytes += usage.live_bytes;
  sum.peak_bytes += usage.peak_bytes;
  sum.reserved_bytes += usage.reserved_bytes;
  sum.host_live_bytes += host.live_bytes;
  sum.host_reserved_bytes += host.reserved_bytes;
}

}  // namespace
}  // namespace internal

using internal::EmptyHandle;
using internal::ResultOf;
namespace call = internal::call;

uint32_t Device::physical_device_count() const {
  return state_ ? static_cast<uint32_t>(state_->physical.size()) : 0;
}

const DeviceInfo& Device::info(QueueAffinity affinity) const {
  const absl::StatusOr<size_t> index = internal::SelectOf(state_, affinity);
  return index.ok() ? state_->physical[*index]->info() : internal::EmptyInfo<DeviceInfo>();
}

QueueAffinity Device::peers(QueueAffinity affinity) const {
  const absl::StatusOr<size_t> index = internal::SelectOf(state_, affinity);
  return index.ok() ? state_->physical[*index]->peers() : 0;
}

NativeDevice Device::native(QueueAffinity affinity) const {
  const absl::StatusOr<size_t> index = internal::SelectOf(state_, affinity);
  return index.ok() ? state_->physical[*index]->vendor().native() : NativeDevice();
}

MemoryUse Device::memory(QueueAffinity affinity) const {
  MemoryUse sum;
  absl::flat_hash_set<uint32_t> cards;  // A URI may list one twice.
  for (uint32_t i = 0; i < physical_device_count(); ++i) {
    internal::PhysicalDevice& physical = *state_->physical[i];
    if ((affinity & AffinityOf(i)) == 0 || !physical.CheckProcess().ok()) continue;
    internal::AddMemoryUse(physical, sum);
    if (!cards.insert(physical.info().ordinal).second) continue;
    if (const std::optional<uint64_t> free_bytes = physical.vendor().FreeBytes()) {
      sum.vendor_free_bytes = sum.vendor_free_bytes.value_or(0) + *free_bytes;
    }
  }
  return sum;
}

absl::StatusOr<Buffer> Device::Allocate(uint64_t size_bytes, const AllocateOptions& options) const {
  if (layers_) {
    return ResultOf<Buffer>(
        [&](Buffer& result) { return layers_->Run(call::Allocate{size_bytes, options, result}); });
  }
  HALYARD_ASSIGN_OR_RETURN(const size_t index, internal::SelectOf(state_, options.affinity));
  const std::shared_ptr<internal::PhysicalDevice>& physical = state_->physical[index];
  HALYARD_RETURN_IF_ERROR(physical->status());
  const auto allocate = [&] {
    return internal::AllocateBuffer(physical, size_bytes, options.memory, options.label);
  };
  absl::StatusOr<Buffer> buffer = allocate();
  if (absl::IsResourceExhausted(buffer.status())) {
    Trim();  // Finished work, staging and the other pools may all be sitting on memory.
    buffer = allocate();
  }
  if (buffer.ok()) return buffer;
  return internal::WithLabel(buffer.status(), "buffer", options.label);
}

absl::StatusOr<Buffer> Device::Import(std::span<std::byte> memory, ImportOptions options) const {
  if (layers_) {
    return ResultOf<Buffer>(
        [&](Buffer& result) { return layers_->Run(call::Import{memory, options, result}); });
  }
  HALYARD_ASSIGN_OR_RETURN(const size_t index, internal::SelectOf(state_, options.affinity));
  return internal::ImportBuffer(state_->physical[index], memory, std::move(options));
}

absl::StatusOr<Buffer> Device::ImportNative(const NativeBuffer& memory,
                                            ImportOptions options) const {
  if (layers_) {
    return ResultOf<Buffer>(
        [&](Buffer& result) { return layers_->Run(call::Import{memory, options, result}); });
  }
  HALYARD_ASSIGN_OR_RETURN(const size_t index, internal::SelectOf(state_, options.affinity));
  return internal::ImportBuffer(state_->physical[index], memory, std::move(options));
}

void Device::Trim() const {
  if (layers_) return layers_->Run(call::Trim()).IgnoreError();
  if (!state_ || !state_->physical.front()->CheckProcess().ok()) return;
  for (const auto& scheduler : state_->schedulers) scheduler->Poll();
  for (const auto& staging : state_->staging) staging->Trim();
  for (const auto& staging : state_->held_staging) staging->Trim();
  for (const auto& physical : state_->physical) {
    for (Memory memory : {Memory::kDevice, Memory::kHost}) physical->pool(memory).Trim();
  }
}

absl::StatusOr<Executable> Device::LoadExecutable(std::span<const std::byte> bytes) const {
  if (!state_) return EmptyHandle("Device");
  if (!layers_) return internal::ExecutableState::Load(state_->physical, bytes);
  Executable executable;
  HALYARD_RETURN_IF_ERROR(layers_->Run(call::LoadExecutable{bytes, executable}));
  internal::Access::state(executable)->layers = state_->layers;
  return executable;
}

absl::StatusOr<Queue> Device::CreateQueue(const QueueOptions& options) const {
  Queue queue;
  if (layers_) {
    HALYARD_RETURN_IF_ERROR(layers_->Run(call::CreateQueue{options, queue}));
    queue.device_ = state_;
    queue.layers_ = layers_;
    return queue;
  }
  HALYARD_ASSIGN_OR_RETURN(const size_t index, internal::SelectOf(state_, options.affinity));
  HALYARD_RETURN_IF_ERROR(state_->physical[index]->status());
  queue.state_ = state_->schedulers[index]->CreateQueue(internal::LogicalQueue::Owner::kUser);
  queue.state_->label = options.label;
  queue.device_ = state_;
  return queue;
}

Recorder Device::Record(const RecordOptions& options) const {
  Recorder recorder;
  const absl::StatusOr<size_t> index = internal::SelectOf(state_, options.affinity);
  recorder.status_ = index.ok() ? state_->physical[*index]->CheckProcess() : index.status();
  if (recorder.status_.ok()) {
    recorder.state_ = internal::MakeState<internal::CommandBufferState>(state_->physical[*index],
                                                                        options.one_shot);
    recorder.state_->label = options.label;
    if (layers_) recorder.state_->layers = state_->layers;
  }
  return recorder;
}

absl::Status Device::Close() const {
  if (layers_) return layers_->Run(call::Close());
  if (!state_) return EmptyHandle("Device");
  return internal::Close(state_->schedulers);
}

}  // namespace halyard
