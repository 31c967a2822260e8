// How a kernel from Linux 6.5 on tells ROCr of a queue's errors. An older one, or an older ROCr,
// leaves that to the packet processor, and ROCr then takes other paths through its handlers.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_EXCEPTIONS_H_
#define HALYARD_TOOLS_SIM_AMDGPU_EXCEPTIONS_H_

#include <linux/kfd_ioctl.h>

#include <cstdint>

#include "tools/sim/amdgpu/control.h"
#include "tools/sim/amdgpu/events.h"

namespace halyard::sim::amdgpu {

// One queue's. Needs the machine's lock.
class Exceptions {
 public:
  Exceptions(Events& events, const kfd_ioctl_create_queue_args& args);

  // Whether ROCr has asked for them.
  bool enabled() const { return mask_ != nullptr; }

  void Raise(QueueError error) const;

  // It comes on top of the card's memory event. Does nothing unless `enabled()`.
  void RaiseMemoryViolation() const;

 private:
  void Raise(int code) const;

  Events& events_;
  uint64_t* mask_ = nullptr;  // The value of one of ROCr's signals.
  uint32_t event_ = 0;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_EXCEPTIONS_H_
