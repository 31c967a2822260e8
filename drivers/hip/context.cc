#include "drivers/hip/context.h"

#include <array>

#include "drivers/amd/halted_gpus.h"
#include "halyard/status_macros.h"

namespace halyard::hip {
namespace {

dim3 AsDim3(const std::array<uint32_t, 3>& size) { return {size[0], size[1], size[2]}; }

}  // namespace

// The results are ignored: these calls cannot fail, though they return an earlier fault's error.
Context::Scope::Scope(const Context& context)
    : context_(context),
      pass_(context.gate_->Enter()),
      outer_blocked_reason_(std::exchange(
          Api::blocked_reason,
          pass_ == nullptr ? "the process is exiting" : amd::WhyHalted(context.pci_address_))),
      outer_device_(context.device_) {
  if (pass_ == nullptr) return;
  const Library& hip = context.api_;
  static_cast<void>(hip.get_device(&outer_device_));
  if (outer_device_ != context.device_) static_cast<void>(hip.set_device(context.device_));
  // In the default mode, an allocation would invalidate another thread's stream capture.
  static_cast<void>(hip.exchange_capture_mode(&capture_mode_));
}

Context::Scope::~Scope() {
  Api::blocked_reason = outer_blocked_reason_;
  if (pass_ == nullptr) return;
  const Library& hip = context_.api_;
  static_cast<void>(hip.exchange_capture_mode(&capture_mode_));
  if (outer_device_ != context_.device_) static_cast<void>(hip.set_device(outer_device_));
}

absl::StatusOr<std::shared_ptr<const Context>> Context::Open(const Library& hip, int device,
                                                             const DeviceInfo& info,
                                                             stream::Switches switches) {
  const auto drain = [hip, device, pci_address = info.pci_address] {
    if (amd::WhyHalted(pci_address) != nullptr) return;
    const int outer_device = hip.Get(hip.get_device).value_or(device);
    hip.Call(hip.set_device, device).IgnoreError();
    hip.Call(hip.device_synchronize).IgnoreError();  // A lost device is idle too.
    hip.Call(hip.set_device, outer_device).IgnoreError();
  };
  HALYARD_ASSIGN_OR_RETURN(auto gate, common::ExitGate::Create(drain));
  return std::make_shared<const Context>(hip, device, info, switches, std::move(gate));
}

absl::StatusOr<bool> Context::OwnsAddress(uint64_t address) const {
  const absl::StatusOr<hipPointerAttribute_t> attributes =
      api_.Get(api_.pointer_get_attributes, reinterpret_cast<void*>(address));
  // Version 5 returns this error for an address that it does not know.
  if (absl::IsInvalidArgument(attributes.status())) return false;
  HALYARD_RETURN_IF_ERROR(attributes.status());
  return api_.abi.IsDeviceMemory(*attributes) && attributes->device == device_;
}

// Callback streams get their own priority. The streams of one priority share four hardware queues,
// in which a callback's wait would block other streams' work.
absl::StatusOr<Context::Owned<hipStream_t>> Context::CreateStream(
    stream::StreamPurpose purpose) const {
  constexpr int kHighPriority = -1;
  constexpr int kLowPriority = 1;
  int priority = purpose == stream::StreamPurpose::kHighPriorityWork ? kHighPriority : 0;
  if (purpose == stream::StreamPurpose::kCallback) priority = kLowPriority;
  return Make<Stream>(api_.stream_create, hipStreamNonBlocking, priority);
}

hipKernelNodeParams Context::NodeParameters(const Launch& launch) {
  return {.blockDim = AsDim3(launch.shape.size),
          .extra = nullptr,
          .func = launch.function,
          .gridDim = AsDim3(launch.workgroups),
          .kernelParams = launch.arguments,
          .sharedMemBytes = launch.shape.shared_memory_bytes};
}

}  // namespace halyard::hip
