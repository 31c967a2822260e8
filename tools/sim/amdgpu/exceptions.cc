#include "tools/sim/amdgpu/exceptions.h"

#include <atomic>

namespace halyard::sim::amdgpu {
namespace {

// These are from the kfd_ioctl.h of Linux 6.5.
struct SaveAreaHeader {
  uint32_t unused[6];
  uint64_t* error_mask;
  uint32_t error_event;
};

constexpr int kMemoryViolation = 5;

int CodeOf(QueueError error) {
  switch (error) {
    case QueueError::kTrap:
      return 2;
    case QueueError::kIllegalInstruction:
      return 4;
    case QueueError::kDimensions:
      return 16;
    case QueueError::kGroupMemory:
      return 17;
    case QueueError::kCode:
      return 18;
    case QueueError::kFormat:
      return 20;
    case QueueError::kWorkgroupSize:
      return 21;
    case QueueError::kVendorFormat:
      break;
  }
  return 23;
}

}  // namespace

Exceptions::Exceptions(Events& events, const kfd_ioctl_create_queue_args& args) : events_(events) {
  if (const auto* header = reinterpret_cast<SaveAreaHeader*>(args.ctx_save_restore_address)) {
    mask_ = header->error_mask;
    event_ = header->error_event;
  }
}

void Exceptions::Raise(QueueError error) const { Raise(CodeOf(error)); }

void Exceptions::RaiseMemoryViolation() const {
  if (enabled()) Raise(kMemoryViolation);
}

void Exceptions::Raise(int code) const {
  std::atomic_ref(*mask_) |= uint64_t{1} << (code - 1);
  events_.Set(event_);
}

}  // namespace halyard::sim::amdgpu
