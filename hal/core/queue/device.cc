// `Device`, which ties together the physical devices, their schedulers and their staging.

#include "halyard/device.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "hal/core/base/access.h"
#include "hal/core/base/affinity.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/core/device/registry.h"
#include "hal/core/executables/executable_state.h"
#include "hal/core/memory/storage.h"
#include "hal/core/queue/device_state.h"
#include "halyard/registry.h"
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

absl::StatusOr<Device> OpenUri(std::string_view uri) {
  HALYARD_ASSIGN_OR_RETURN(const OpenedDevices opened, OpenPhysicalDevices(uri));
  const auto state = MakeState<DeviceState>();
  state->physical = opened.physical;
  for (const std::shared_ptr<PhysicalDevice>& physical : opened.physical) {
    state->schedulers.push_back(Scheduler::Create(physical, opened.wait));
    state->members.push_back(std::make_unique<DeviceState::Member>(physical));
  }
  HALYARD_RETURN_IF_ERROR(FinishWorkAtExit());
  Device device = Access::Wrap<Device>(state);
  HALYARD_ASSIGN_OR_RETURN(state->layers, LayerStack::Create(device, opened.layer_options));
  return device;
}

template <typename Range>
absl::StatusOr<Buffer> ImportTo(const std::shared_ptr<DeviceState>& device, const Range& memory,
                                ImportOptions& options) {
  HALYARD_ASSIGN_OR_RETURN(const size_t index, SelectOf(device, options.affinity));
  return Intercept(device->layers, call::Import{memory, options}, [&] {
    return ImportBuffer(device->physical[index], memory, std::move(options));
  });
}

void Trim(DeviceState& device) {
  for (const auto& scheduler : device.schedulers) scheduler->Poll();
  for (const auto& member : device.members) {
    member->staging.Trim();
    member->held_staging.Trim();
  }
  for (const auto& physical : device.physical) {
    for (Memory memory : {Memory::kDevice, Memory::kHost}) physical->pool(memory).Trim();
  }
}

}  // namespace
}  // namespace internal

using internal::EmptyHandle;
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
  HALYARD_ASSIGN_OR_RETURN(const size_t index, internal::SelectOf(state_, options.affinity));
  return Intercept(state_->layers, call::Allocate(), [&]() -> absl::StatusOr<Buffer> {
    const std::shared_ptr<internal::PhysicalDevice>& physical = state_->physical[index];
    HALYARD_RETURN_IF_ERROR(physical->status());
    const auto allocate = [&] {
      return internal::AllocateBuffer(physical, size_bytes, options.memory, options.label);
    };
    absl::StatusOr<Buffer> buffer = allocate();
    if (absl::IsResourceExhausted(buffer.status())) {
      internal::Trim(*state_);  // Finished work, staging and the other pools may all hold memory.
      buffer = allocate();
    }
    if (buffer.ok()) return buffer;
    return internal::WithLabel(buffer.status(), "buffer", options.label);
  });
}

absl::StatusOr<Buffer> Device::Import(std::span<std::byte> memory, ImportOptions options) const {
  return internal::ImportTo(state_, memory, options);
}

absl::StatusOr<Buffer> Device::ImportNative(const NativeBuffer& memory,
                                            ImportOptions options) const {
  return internal::ImportTo(state_, memory, options);
}

void Device::Trim() const {
  if (!state_ || !state_->physical.front()->CheckProcess().ok()) return;
  Intercept(state_->layers, call::Trim(), [this] {
    internal::Trim(*state_);
    return absl::OkStatus();
  }).IgnoreError();
}

absl::StatusOr<Executable> Device::LoadExecutable(std::span<const std::byte> bytes) const {
  if (!state_) return EmptyHandle("Device");
  return Intercept(state_->layers, call::LoadExecutable{bytes}, [&] {
    absl::StatusOr<Executable> executable =
        internal::ExecutableState::Load(state_->physical, bytes);
    if (executable.ok()) internal::Access::state(*executable)->layers = state_->layers;
    return executable;
  });
}

absl::StatusOr<Queue> Device::CreateQueue(const QueueOptions& options) const {
  HALYARD_ASSIGN_OR_RETURN(const size_t index, internal::SelectOf(state_, options.affinity));
  return Intercept(state_->layers, call::CreateQueue{options}, [&]() -> absl::StatusOr<Queue> {
    HALYARD_RETURN_IF_ERROR(state_->physical[index]->status());
    auto created =
        state_->schedulers[index]->CreateQueue(options, internal::LogicalQueue::Owner::kUser);
    HALYARD_RETURN_IF_ERROR(internal::WithLabel(created.status(), "queue", options.label));
    Queue queue;
    queue.state_ = *std::move(created);
    queue.state_->label = options.label;
    queue.state_->layers = state_->layers;
    queue.device_ = state_;
    return queue;
  });
}

Recorder Device::Record(const RecordOptions& options) const {
  Recorder recorder;
  const absl::StatusOr<size_t> index = internal::SelectOf(state_, options.affinity);
  recorder.status_ = index.ok() ? state_->physical[*index]->CheckProcess() : index.status();
  if (recorder.status_.ok()) {
    recorder.state_ = internal::MakeState<internal::CommandBufferState>(
        state_->physical[*index], options, state_->members[*index]->spare_list);
    recorder.state_->layers = state_->layers;
  }
  return recorder;
}

absl::Status Device::Close() const {
  if (!state_) return EmptyHandle("Device");
  return Intercept(state_->layers, call::Close(),
                   [this] { return internal::Close(state_->schedulers); });
}

absl::StatusOr<Device> OpenDevice(std::string_view uri) {
  absl::StatusOr<Device> device = internal::OpenUri(uri);
  if (device.ok()) return device;
  return internal::Within(device.status(), "cannot open ", internal::Quoted(uri));
}

}  // namespace halyard
