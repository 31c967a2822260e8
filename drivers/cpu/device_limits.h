// The fixed limits of the CPU device.

#ifndef DRIVERS_CPU_DEVICE_LIMITS_H_
#define DRIVERS_CPU_DEVICE_LIMITS_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace halyard::cpu {

// These limits are at least those of any GPU, so that a launch that works on one works here.
inline constexpr std::array<uint32_t, 3> kMaxWorkgroups = {0x7fffffff, 0xffff, 0xffff};
inline constexpr uint32_t kMaxInvocations = 1024;
inline constexpr uint32_t kMaxSharedMemoryBytes = 256 << 10;

// An object whose large frames add up to more than this is rejected, so that no frame can step over
// the guard below a worker's stack.
inline constexpr size_t kMaxLocalsBytes = 32 << 20;
inline constexpr size_t kWorkerStackBytes = kMaxLocalsBytes + (8 << 20);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_DEVICE_LIMITS_H_
