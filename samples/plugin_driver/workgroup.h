// Stands in for the hardware: runs a workgroup of a kernel that was built for the host.

#ifndef SAMPLES_PLUGIN_DRIVER_WORKGROUP_H_
#define SAMPLES_PLUGIN_DRIVER_WORKGROUP_H_

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "halyard/kernel/host_abi.h"

namespace serial {

using KernelEntry = halyard::kernel::host_abi::Entry;
using halyard::kernel::Uint3;

inline constexpr uint32_t kMaxInvocations = 256;
inline constexpr uint32_t kMaxSharedMemoryBytes = 64 << 10;

class WorkgroupRunner {
 public:
  void Run(KernelEntry entry, const void* arguments, Uint3 id, Uint3 count, Uint3 size);

 private:
  // Runs it to its next barrier or its end.
  void Resume(boost::context::fiber fiber);

  alignas(64) std::array<std::byte, kMaxSharedMemoryBytes> shared_memory_;
  boost::context::pooled_fixedsize_stack stacks_;
  std::deque<boost::context::fiber> paused_;
};

}  // namespace serial

#endif  // SAMPLES_PLUGIN_DRIVER_WORKGROUP_H_
