#include "drivers/vulkan/device.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "drivers/vulkan/buffer.h"
#include "drivers/vulkan/builtins.h"
#include "drivers/vulkan/commands.h"
#include "drivers/vulkan/context.h"
#include "drivers/vulkan/copy_engines.h"
#include "drivers/vulkan/executable.h"
#include "drivers/vulkan/queue.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

class Device final : public driver::Device {
 public:
  Device(std::unique_ptr<Context> context, bool unified)
      : context_(std::move(context)),
        unified_(unified),
        builtins_(*context_),
        copy_engines_(*context_) {}

  // A vendor's thread may still be busy with a submission whose semaphore it has signalled.
  ~Device() override { Queue::Stop(queues_, absl::CancelledError("the device is closed")); }

  absl::Status CreateQueues() {
    for (uint32_t i = 0; i < std::min(context_->physical().queue_count, kMaxQueues); ++i) {
      HALYARD_RETURN_IF_ERROR(Queue::Create(*context_, builtins_, copy_engines_, queues_));
    }
    return absl::OkStatus();
  }

  std::vector<driver::Queue*> queues() override {
    std::vector<driver::Queue*> all;
    all.reserve(queues_.size());
    for (const std::unique_ptr<Queue>& queue : queues_) all.push_back(queue.get());
    return all;
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Allocate(uint64_t size_bytes,
                                                           Memory memory) override {
    const Placement local = unified_ ? Placement::kUnified : Placement::kDevice;
    return Buffer::Allocate(*context_, size_bytes,
                            memory == Memory::kHost ? Placement::kHost : local);
  }

  std::optional<uint64_t> FreeBytes() override {
    const absl::StatusOr<Context::Pass> pass = context_->Enter();
    if (!pass.ok()) return std::nullopt;
    return context_->physical().FreeBytes(context_->vk());
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> Import(std::span<std::byte> memory) override {
    return Buffer::Import(*context_, memory);
  }

  absl::StatusOr<std::unique_ptr<driver::Buffer>> ImportNative(
      const NativeBuffer& memory) override {
    return Buffer::Import(*context_, memory);
  }

  NativeDevice native() const override {
    return {.device = reinterpret_cast<uintptr_t>(context_->device()),
            .context = context_->instance(),
            .physical_device = context_->physical().handle,
            .queue_family = context_->physical().queue_family};
  }

  absl::StatusOr<std::unique_ptr<driver::Executable>> Load(
      const driver::Variant& variant) override {
    return Executable::Load(*context_, variant, unified_);
  }

  bool estimates_work() const override {
    return context_->physical().workarounds.max_job_work != 0;
  }

  absl::StatusOr<std::unique_ptr<driver::CompiledCommands>> Compile(
      const driver::CommandList& list) override {
    return std::make_unique<CompiledCommands>(*context_, list, queues_);
  }

 private:
  const std::unique_ptr<Context> context_;
  const bool unified_;
  Builtins builtins_;
  CopyEngines copy_engines_;
  Queue::All queues_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<driver::Device>> OpenDevice(Library& library,
                                                           const PhysicalDevice& physical,
                                                           bool unified) {
  HALYARD_ASSIGN_OR_RETURN(std::unique_ptr<Context> context, Context::Open(library, physical));
  // A discrete card's mapped memory is across a bus, whatever its memory types say.
  auto device = std::make_unique<Device>(std::move(context),
                                         unified && physical.info.kind != DeviceKind::kDiscreteGpu);
  HALYARD_RETURN_IF_ERROR(device->CreateQueues());
  return device;
}

}  // namespace halyard::vulkan
