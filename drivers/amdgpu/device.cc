#include "drivers/amdgpu/device.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "drivers/amdgpu/buffer.h"
#include "drivers/amdgpu/commands.h"
#include "drivers/amdgpu/context.h"
#include "drivers/amdgpu/queue.h"
#include "drivers/amdgpu/queue_pool.h"
#include "halyard/driver/process.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

class Device final : public driver::Device {
 public:
  Device(const Library& hsa, const Agent& agent, Faults::Handle faults, Builtins builtins)
      : context_{hsa, agent, std::move(faults), std::move(builtins)},
        users_{agent.handle},
        queues_(context_) {}

  absl::Status Start() { return queues_.Create(); }

  void AmendInfo(DeviceInfo& info) const override {
    if (queues_.AreIntercepted()) info.capabilities.device_indirect_dispatch = false;
  }

  std::vector<driver::Queue*> queues() override { return queues_.all(); }

  // Device memory is never mapped, even where the BAR would allow it: the host reads it slowly.
  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           Memory memory) override {
    const bool on_host = memory == Memory::kHost;
    return AllocateBuffer(context_.hsa, on_host ? agent().host_pool : agent().device_pool,
                          size_bytes, users_, /*mapped=*/on_host);
  }

  std::optional<uint64_t> FreeBytes() override { return FreeDeviceBytes(context_.hsa, agent()); }

  bool GrantAccess(driver::Device& peer) override {
    const Agent& user = static_cast<Device&>(peer).agent();
    if (!CanReach(context_.hsa, user, agent().device_pool) ||
        !CanReach(context_.hsa, user, agent().host_pool)) {
      return false;
    }
    if (std::ranges::count(users_, user.handle.handle, &hsa_agent_t::handle) == 0) {
      users_.push_back(user.handle);
    }
    return true;
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(std::span<std::byte> memory) override {
    return ImportBuffer(context_.hsa, agent(), memory);
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportNative(
      const NativeBuffer& memory) override {
    return ImportDeviceBuffer(context_.hsa, agent(), memory);
  }

  NativeDevice native() const override { return {.device = agent().handle.handle}; }

  // Loading runs on ROCr's own queues, and would hang on a halted GPU.
  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(
      const driver::Variant& variant) override {
    if (context_.faults->halted()) return context_.faults->cause();
    const driver::DefaultFloatMode float_mode;
    return Executable::Load(context_.hsa, agent().handle, variant.images.front());
  }

  absl::StatusOr<std::unique_ptr<driver::CompiledCommands>> Compile(
      const driver::CommandList& list) override {
    auto commands = std::make_unique<Commands>(context_);
    HALYARD_RETURN_IF_ERROR(commands->Assign(list));
    commands->MoveToDevice();
    return commands;
  }

 private:
  const Agent& agent() const { return context_.agent; }

  const Context context_;
  std::vector<hsa_agent_t> users_;  // The agents that may use allocations: this one and its peers.
  Queues queues_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Device>> OpenAgent(const std::shared_ptr<const Library>& hsa,
                                                          const Agent& agent) {
  const driver::DefaultFloatMode float_mode;
  driver::MutexLock lock(opening_mutex);
  HALYARD_ASSIGN_OR_RETURN(Faults::Handle faults,
                           Faults::Watch(hsa, agent.handle, agent.info.pci_address));
  HALYARD_ASSIGN_OR_RETURN(Builtins builtins,
                           Builtins::Load(*hsa, agent.handle, agent.info.targets));
  auto device = std::make_unique<Device>(*hsa, agent, std::move(faults), std::move(builtins));
  HALYARD_RETURN_IF_ERROR(device->Start());
  return device;
}

}  // namespace halyard::amdgpu
