// How a request to the kernel or a packet fails. None of these leaves the simulator.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ERROR_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ERROR_H_

#include <stdexcept>

#include "tools/sim/amdgpu/control.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu {

// An ioctl fails with this errno.
struct Refusal {
  int error;
};

// The packet processor stops its queue.
class BadPacket : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit BadPacket(QueueError error, const Parts&... parts)
      : std::runtime_error(Text(parts...)), error_(error) {}

  QueueError error() const { return error_; }

 private:
  QueueError error_;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ERROR_H_
