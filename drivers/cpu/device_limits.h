// The fixed limits of the CPU device.

#ifndef DRIVERS_CPU_DEVICE_LIMITS_H_
#define DRIVERS_CPU_DEVICE_LIMITS_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace halyard::cpu {

// At least what any GPU allows, so that a launch that works on one works here.
inline constexpr std::array<uint32_t, 3> kMaxWorkgroups = {0x7fffffff, 0xffff, 0xffff};
inline constexpr uint32_t kMaxInvocations = 1024;
inline constexpr uint32_t kMaxSharedMemoryBytes = 256 << 10;

// An object whose large frames add up to more is refused, so none can step over a worker's guard.
inline constexpr size_t kMaxLocalsBytes = 32 << 20;
inline constexpr size_t kWorkerStackBytes = kMaxLocalsBytes + (8 << 20);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_DEVICE_LIMITS_H_
