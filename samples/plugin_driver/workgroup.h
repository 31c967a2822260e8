// Stands in for the hardware: runs a workgroup of a kernel that was built for the host.

#ifndef SAMPLES_PLUGIN_DRIVER_WORKGROUP_H_
#define SAMPLES_PLUGIN_DRIVER_WORKGROUP_H_

#include <array>
#include <boost/context/fiber.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "absl/status/status.h"
#include "halyard/kernel/host_abi.h"

namespace serial {

using KernelEntry = halyard::kernel::host_abi::Entry;
using halyard::kernel::Uint3;

inline constexpr uint32_t kMaxInvocations = 256;
inline constexpr uint32_t kMaxSharedMemoryBytes = 64 << 10;
inline constexpr size_t kMaxLocalsBytes = 1 << 20;

class WorkgroupRunner {
 public:
  WorkgroupRunner() = default;
  WorkgroupRunner(const WorkgroupRunner&) = delete;
  WorkgroupRunner& operator=(const WorkgroupRunner&) = delete;
  ~WorkgroupRunner();

  // Maps a stack for each invocation.
  absl::Status Reserve();

  void Run(KernelEntry entry, const void* arguments, Uint3 id, Uint3 count, Uint3 size);

 private:
  // Runs it to its next barrier or its end.
  void Resume(boost::context::fiber fiber);

  alignas(64) std::array<std::byte, kMaxSharedMemoryBytes> shared_memory_;
  std::byte* stacks_ = nullptr;
  std::deque<boost::context::fiber> paused_;
};

}  // namespace serial

#endif  // SAMPLES_PLUGIN_DRIVER_WORKGROUP_H_
