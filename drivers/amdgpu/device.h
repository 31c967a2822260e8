// One open GPU.

#ifndef HALYARD_DRIVERS_AMDGPU_DEVICE_H_
#define HALYARD_DRIVERS_AMDGPU_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "drivers/amdgpu/agent.h"
#include "drivers/amdgpu/library.h"
#include "halyard/driver/device.h"

namespace halyard::amdgpu {

absl::StatusOr<std::unique_ptr<driver::Device>> OpenAgent(const std::shared_ptr<const Library>& hsa,
                                                          const Agent& agent);

}  // namespace halyard::amdgpu

#endif  // HALYARD_DRIVERS_AMDGPU_DEVICE_H_
